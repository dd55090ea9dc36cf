"""Loading a model with everything that was saved beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

from attaware_jax.files import read_json
from attaware_jax.hub import Repository
from attaware_jax.models import kernels
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.families import Config, parse_config
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.layers import Weights
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import key_value_dtype, resolve_precision
from attaware_jax.models.protocol import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.models.transformer import Transformer
from attaware_jax.options import Precision


@dataclass(frozen=True, eq=False)
class Pretrained:
    name: str
    fingerprint: str
    precision: Precision
    config: Config
    generation: GenerationConfig
    tokenizer: Tokenizer
    placement: Placement
    model: Model

    @property
    def positions(self) -> int:
        """The most tokens that the encoder, or the decoder, can take."""
        return self.config.positions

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
    """Load by hub name or folder. `params`, a Flax model's tree, replaces the saved weights."""
    precision = resolve_precision(precision)
    repository = Repository(name, "model", "config.json")
    settings = read_json(repository.marker)
    config = parse_config(settings, repository.name)
    path = repository.find("generation_config.json")
    generation = GenerationConfig.parse(settings, read_json(path) if path else None)
    tokenizer = Tokenizer.from_repository(repository, config.vocab_size, generation.prefix)
    checkpoint = (
        Checkpoint.from_repository(repository) if params is None else Checkpoint.from_flax(params)
    )
    placement = Placement(devices or jax.local_devices())
    fused, stack = None, config.encoder
    if config.position_kind != "relative":
        dtype = key_value_dtype(precision)
        fused = kernels.find_fused(dtype, stack.heads, stack.head_width, placement)
    with jax.default_device(placement.devices[0]):
        model = placement.replicate(Transformer(Weights(checkpoint, config, precision, fused)))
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
