"""Loading a model with everything that was saved beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import jax

from attaware_jax.errors import AttawareError
from attaware_jax.files import read_json
from attaware_jax.hub import Repository
from attaware_jax.models import kernels
from attaware_jax.models.bart import Bart, BartConfig
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.layers import ACTIVATIONS, Weights
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import key_value_dtype, resolve_precision
from attaware_jax.models.protocol import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.options import Precision


@dataclass(frozen=True, eq=False)
class Pretrained:
    name: str
    fingerprint: str
    precision: Precision
    config: BartConfig
    generation: GenerationConfig
    tokenizer: Tokenizer
    placement: Placement
    model: Model

    @property
    def positions(self) -> int:
        """The most tokens that the encoder, or the decoder, can take."""
        return self.config.max_position_embeddings

    @property
    def identity(self) -> str:
        """Equal for two loads that compute the same numbers."""
        return f"{self.fingerprint}-{self.precision}"

    @property
    def weight_bytes(self) -> int:
        return sum(array.nbytes for array in jax.tree.leaves(self.model))


def load_pretrained(
    name: str | Path,
    precision: Precision | None = None,
    params: Any = None,
    devices: Sequence[Any] | None = None,
) -> Pretrained:
    """Load by hub name or folder. `params`, a FlaxBart tree, replaces the saved weights."""
    precision = resolve_precision(precision)
    repository = Repository(name, "model", "config.json")
    settings = read_json(repository.marker)
    config = _parse_config(settings, repository.name)
    if path := repository.find("generation_config.json"):
        settings = read_json(path)  # Older checkpoints keep these in config.json.
    generation = GenerationConfig.parse(settings)
    tokenizer = Tokenizer.from_repository(repository, config.vocab_size)
    checkpoint = (
        Checkpoint.from_repository(repository) if params is None else Checkpoint.from_flax(params)
    )
    placement = Placement(devices or jax.local_devices())
    heads = config.encoder_attention_heads
    fused = kernels.find_fused(
        key_value_dtype(precision), heads, config.d_model // heads, placement
    )
    with jax.default_device(placement.devices[0]):
        model = placement.replicate(Bart(Weights(checkpoint, precision, fused), config))
    return Pretrained(
        name=repository.name,
        fingerprint=checkpoint.fingerprint(),
        precision=precision,
        config=config,
        generation=generation,
        tokenizer=tokenizer,
        placement=placement,
        model=model,
    )


def _parse_config(settings: dict[str, Any], name: str) -> BartConfig:
    if settings.get("model_type") != "bart":
        raise AttawareError(
            f"{name} has model type {settings.get('model_type')!r}. Choose a supported one: bart."
        )
    if not settings.get("tie_word_embeddings", True):
        raise AttawareError(f"{name} has untied embeddings. Choose a BART with tied ones.")
    try:
        config = BartConfig(
            **{f.name: settings[f.name] for f in fields(BartConfig) if f.name in settings}
        )
    except TypeError as error:
        raise AttawareError(
            f"config.json of {name} is incomplete ({error}). Save it again."
        ) from error
    if config.activation_function not in ACTIVATIONS:
        raise AttawareError(
            f"{name} uses the activation {config.activation_function!r}. "
            f"Choose a model with one of {', '.join(ACTIVATIONS)}."
        )
    return config
