"""Loading a model with everything that was saved beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from attaware_jax.errors import AttawareError
from attaware_jax.files import read_json
from attaware_jax.hub import Repository
from attaware_jax.models import kernels
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.models.families import parse_config
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.layers import Weights
from attaware_jax.models.model import Model
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import key_value_dtype, resolve_precision
from attaware_jax.models.products import fastest_integer_type
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.models.tokenizer_files import read_backend, tidies_spaces
from attaware_jax.models.transformer import Transformer
from attaware_jax.validation import listed


def load(
    name: str | Path = DEFAULT_MODEL,
    *,
    revision: str | None = None,
    precision: Precision | None = None,
    params: Mapping[str, Any] | None = None,
    devices: Sequence[Any] | None = None,
) -> tuple[Model, Tokenizer]:
    """Load a transformers checkpoint for use in your own JAX code.

    Args:
        name: A hub name or a folder.
        revision: A branch, tag or commit on the hub.
        precision: By default float32 on a CPU, and half precision on an accelerator.
        params: The parameters of a Flax model from transformers 4, in place of the saved ones.
        devices: Put a copy of the weights on each of these. By default they go to JAX's default
            device, uncommitted, for you to place. Cards that are absent, from
            `jax.experimental.topologies`, get shapes to compile with.

    Example:
        >>> model, tokenizer = aa.load("facebook/bart-large-cnn")
        >>> model.generation.num_beams
        4
    """
    devices = [] if devices is None else listed("devices", devices)
    if not all(hasattr(each, "platform") for each in devices):
        raise AttawareError("devices holds something else. Give some of `jax.devices()`.")
    placement = Placement(devices) if devices else Placement.of(jax.device_put(0))
    device = placement.devices[0]
    precision = resolve_precision(precision, device)
    repository = Repository(name, "model", "config.json", revision)
    settings = read_json(repository.marker)
    config = parse_config(settings, repository.name)
    path = repository.find("generation_config.json")
    generation = GenerationConfig.parse(settings, read_json(path) if path else None)
    backend = read_backend(repository)
    sizes = config.vocab_size, config.positions
    tokenizer = Tokenizer(backend, *sizes, generation, tidies_spaces(repository, backend))
    checkpoint = (
        Checkpoint.from_repository(repository) if params is None else Checkpoint.from_flax(params)
    )
    fused, stack, dtype = None, config.encoder, key_value_dtype(precision, device)
    if config.position_kind != "relative":
        fused = kernels.find_fused(dtype, stack.heads, stack.head_width, placement)
    stored = fastest_integer_type(device) if precision == "int8" else precision
    weights = Weights(checkpoint, config, precision, stored, dtype, fused, placement.is_cpu)
    if placement.is_absent:
        network = placement.shapes(jax.eval_shape(lambda: Transformer(weights)), placement.whole)
    else:
        with jax.default_device(device):
            network = Transformer(weights)
        network = placement.replicate(network) if devices else network
    labels = repository.name, repository.commit, precision, checkpoint.fingerprint()
    return Model(network, generation, config, *labels), tokenizer
