"""Loading a model with everything that was saved beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import psutil
from flax import nnx

from attaware_jax.errors import AttawareError
from attaware_jax.files import read_json
from attaware_jax.forks import claim_jax
from attaware_jax.hub import Repository
from attaware_jax.models import kernels
from attaware_jax.models.chat_template import ChatTemplate, with_special_markers
from attaware_jax.models.chat_tokenizer import ChatTokenizer
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.models.copying_heads import copying_heads
from attaware_jax.models.decoder_only import DecoderOnly
from attaware_jax.models.families import Config, parse_config
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.layers import Weights
from attaware_jax.models.model import Model
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import key_value_dtype, resolve_precision
from attaware_jax.models.products import fastest_integer_type
from attaware_jax.models.provenance import Provenance, checksum
from attaware_jax.models.saving import SMALL_FILES
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.models.tokenizer_files import read_backend, tidies_spaces
from attaware_jax.models.transformer import Transformer
from attaware_jax.validation import Range, check_value, listed

_SHORTEST_WINDOW = 256
_T5_PREFIX = "summarize: "  # For a checkpoint that names none.


def load(
    name: str | Path | Model = DEFAULT_MODEL,
    *,
    revision: str | None = None,
    precision: Precision | None = None,
    params: Mapping[str, Any] | None = None,
    devices: Sequence[Any] | None = None,
    instruction: str | None = None,
    window: int | None = None,
) -> tuple[Model, Tokenizer]:
    """Load a transformers checkpoint for use in your own JAX code.

    Args:
        name: A hub name or a folder. A `Model` is given back with its tokenizer.
        revision: A branch, tag or commit on the hub.
        precision: By default float32 on a CPU, and half precision on an accelerator.
        params: The parameters of a Flax model from transformers 4, in place of the saved ones.
        devices: Put a copy of the weights on each of these. By default they go to JAX's default
            device, uncommitted, for you to place. Cards that are absent, from
            `jax.experimental.topologies`, get shapes to compile with.
        instruction: For `Tokenizer.with_instruction`.
        window: The most tokens that a chat model reads, with its prompt. By default 2,048.

    Example:
        >>> model, tokenizer = aa.load("facebook/bart-large-cnn")
        >>> model.generation.num_beams
        4
    """
    claim_jax()
    devices = [] if devices is None else listed("devices", devices)
    if not all(hasattr(each, "platform") for each in devices):
        raise AttawareError("devices holds something else. Give some of `jax.devices()`.")
    placement = Placement(devices) if devices else Placement.of(jax.device_put(0))
    if isinstance(name, Model):
        own = revision in (None, name.revision), precision in (None, name.precision), params is None
        if not all(own) or window not in (None, name.config.positions):
            raise AttawareError(
                "A Model has its revision, precision, params and window already. Leave them out."
            )
        tokenizer = name.provenance.tokenizer
        instructed = tokenizer if instruction is None else tokenizer.with_instruction(instruction)
        return placement.replicate(name) if devices else name, instructed
    device = placement.devices[0]
    precision = resolve_precision(precision, device)
    repository = Repository(name, "model", "config.json", revision)
    settings = read_json(repository.marker)
    config = parse_config(settings, repository.name)
    windowed = _with_window(config, window)
    if placement.is_cpu:
        _check_memory(repository.name, config, precision)
    generation, tokenizer = _text_side(repository, settings, windowed)
    instructed = tokenizer if instruction is None else tokenizer.with_instruction(instruction)
    checkpoint = (
        Checkpoint.from_repository(repository) if params is None else Checkpoint.from_flax(params)
    )
    fused, stack, dtype = None, config.encoder, key_value_dtype(precision, device)
    if config.position_kind != "relative":
        fused = kernels.find_fused(
            dtype, stack.heads, stack.head_width, placement, config.query_group
        )
    stored = fastest_integer_type(device) if precision == "int8" else precision
    weights = Weights(checkpoint, config, precision, stored, dtype, fused, placement.is_cpu)
    build = DecoderOnly if config.is_decoder_only else Transformer
    if placement.is_absent:
        network = placement.shapes(jax.eval_shape(lambda: build(weights)), placement.whole)
        names: dict[Any, str] = {}
    else:
        with jax.default_device(device):
            network = build(weights)
        names = {
            p: weights.names[id(n)] for p, n in nnx.iter_graph(network) if id(n) in weights.names
        }
        network = placement.replicate(network) if devices else network
    provenance = Provenance(
        fingerprint=checkpoint.fingerprint(),
        checksum=checksum(network),
        instruction=instructed.instruction,
        names=names,
        sampled=checkpoint.sampled,
        files=_small_files(repository),
        generation=generation,
        tokenizer=instructed,
    )
    labels = repository.name, repository.commit, precision, provenance
    model = Model(network, generation, windowed, *labels)
    if config.is_decoder_only and not placement.is_absent:
        model = model.with_pooling(copying_heads(model, tokenizer))
    return model.replace(default_pooling=model.pooling), instructed


def _small_files(repository: Repository) -> dict[str, bytes]:
    """Read now, as the folder may be gone by the time that the model is saved."""
    paths = (repository.folder / name for name in SMALL_FILES)
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _check_memory(name: str, config: Config, precision: Precision) -> None:
    """Before the download. The system would kill the process with no word."""
    needed = config.parameters * jnp.dtype(precision).itemsize
    if needed > (free := psutil.virtual_memory().available + psutil.swap_memory().free):
        raise AttawareError(
            f"{name} needs about {needed / 2**30:.0f} GiB in {precision}, and {free / 2**30:.0f} "
            "are free. Choose a narrower precision (bfloat16 or int8), or a smaller model."
        )


def _with_window(config: Config, window: int | None) -> Config:
    if check_value("window", window, int | None) in (None, config.positions):
        return config
    if config.longest_window is None:
        raise AttawareError(
            f"This model's window is fixed at {config.positions:,} tokens. Leave window out: "
            "all of a long document is read with windows=True, which is the default."
        )
    allowed = Range(_SHORTEST_WINDOW, config.longest_window)
    return replace(config, positions=check_value("window", window, int, allowed))


def _text_side(
    repository: Repository, settings: dict[str, Any], config: Config
) -> tuple[GenerationConfig, Tokenizer]:
    path = repository.find("generation_config.json")
    saved, sizes = read_json(path) if path else None, (config.vocab_size, config.positions)
    if not config.is_decoder_only:
        generation, backend = GenerationConfig.parse(settings, saved), read_backend(repository)
        is_t5 = config.position_kind == "relative"
        told = replace(generation, prefix=generation.prefix or _T5_PREFIX * is_t5)
        return generation, Tokenizer(backend, *sizes, told, tidies_spaces(repository, backend))
    backend = with_special_markers(read_backend(repository))
    template = ChatTemplate.read(repository, backend)
    tokens = template.start_token, template.end_token
    generation = GenerationConfig.for_chat(saved or settings, *tokens, config.positions)
    return generation, ChatTokenizer(backend, *sizes, generation, template)
