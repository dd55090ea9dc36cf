"""Each supported architecture as a configuration of the same modules."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import jax

from attaware_jax.errors import AttawareError
from attaware_jax.models import kernels
from attaware_jax.models.rotary import Rotary

Settings = dict[str, Any]

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "gelu": kernels.gelu,
    "gelu_new": jax.nn.gelu,
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
    "swish": jax.nn.silu,
}

# The modules ask for tensors by BART's names. Each rule is applied in turn.
_T5_NAMES = (
    (r"\.relative_bias", ".layers.0.self_attn.relative_attention_bias"),
    (r"coder\.layer_norm", "coder.final_norm"),
    (r"(encoder\.layers\.\d+)\.(fc|gate|final_layer_norm)", r"\1.layer.1.\2"),
    (r"(decoder\.layers\.\d+)\.(fc|gate|final_layer_norm)", r"\1.layer.2.\2"),
    (r"self_attn_layer_norm", "layer.0.layer_norm"),
    (r"encoder_attn_layer_norm", "layer.1.layer_norm"),
    (r"final_layer_norm", "layer_norm"),
    (r"final_norm", "final_layer_norm"),
    (r"self_attn", "layer.0.SelfAttention"),
    (r"encoder_attn", "layer.1.EncDecAttention"),
    (r"([qkvo])(ut)?_proj", r"\1"),
    (r"gate", "DenseReluDense.wi_0"),
    (r"fc2", "DenseReluDense.wo"),
    (r"\.layers\.", ".block."),
)
_LLAMA_NAMES = (
    ("final_layer_norm", "post_attention_layernorm"),
    ("gate", "mlp.gate_proj"),
    ("fc1", "mlp.up_proj"),
    ("fc2", "mlp.down_proj"),
)
_MT5 = {"scale_decoder_outputs": False}
_WINDOW = 2048  # Tokens.


@dataclass(frozen=True)
class Stack:
    layers: int
    heads: int
    head_width: int
    feed_forward: int


@dataclass(frozen=True)
class Config:
    """`positions` is the most tokens that the encoder, or the decoder, takes."""

    vocab_size: int
    width: int
    positions: int
    encoder: Stack
    decoder: Stack
    activation: str
    position_kind: Literal["learned", "sinusoidal", "relative", "rotary"]
    embedding_scale: float = 1.0
    norm_first: bool = False
    norm_epsilon: float = 1e-5
    has_biases: bool = True
    has_rms_norm: bool = False
    scales_queries: bool = True
    is_gated: bool = False
    may_have_own_head: bool = False
    output_scale: float = 1.0
    relative_buckets: int = 0
    relative_distance: int = 0
    rotary: Rotary = field(default=Rotary(), repr=False)
    query_group: int = 1  # How many heads share their keys and values.
    norms_heads: bool = False
    longest_window: int | None = None  # Only a decoder-only model's window can be chosen.
    renames: tuple[tuple[str, str], ...] = ()

    @property
    def is_decoder_only(self) -> bool:
        return self.longest_window is not None

    @property
    def parameters(self) -> int:
        """Roughly: those of its matrices."""

        def layers(stack: Stack, attentions: int) -> int:
            attention = (2 + 2 / self.query_group) * stack.heads * stack.head_width
            feed_forward = (2 + self.is_gated) * stack.feed_forward
            return int(stack.layers * self.width * (attentions * attention + feed_forward))

        tables = (1 + self.may_have_own_head) * self.vocab_size * self.width
        return (
            tables + layers(self.encoder, 1) + layers(self.decoder, 2) * (not self.is_decoder_only)
        )

    def stored_name(self, name: str) -> str:
        for pattern, replacement in self.renames:
            name = re.sub(pattern, replacement, name)
        return name


def parse_config(settings: Settings, name: str) -> Config:
    family = settings.get("model_type")
    if not isinstance(family, str) or family not in _FAMILIES:
        raise AttawareError(
            f"{name} has model type {family!r}. Choose a supported one: {', '.join(_FAMILIES)}."
        )
    if settings.get("quantization_config"):
        raise AttawareError(
            f"{name} has quantised weights, which are not read. Load the model that it was made "
            'from, with precision="int8" (--precision int8).'
        )
    if family in ("bart", "pegasus") and not settings.get("tie_word_embeddings", True):
        raise AttawareError(f"{name} has untied embeddings. Choose a model with tied ones.")
    try:
        config = _FAMILIES[family](settings)
    except KeyError as error:
        raise AttawareError(f"config.json of {name} lacks {error}. Save it again.") from error
    if config.activation not in ACTIVATIONS:
        raise AttawareError(
            f"{name} uses the activation {config.activation!r}. "
            f"Choose a model with one of {', '.join(ACTIVATIONS)}."
        )
    return config


def _bart(settings: Settings, is_pegasus: bool = False) -> Config:
    width = settings["d_model"]

    def stack(name: str) -> Stack:
        heads = settings[f"{name}_attention_heads"]
        return Stack(settings[f"{name}_layers"], heads, width // heads, settings[f"{name}_ffn_dim"])

    return Config(
        vocab_size=settings["vocab_size"],
        width=width,
        positions=settings["max_position_embeddings"],
        encoder=stack("encoder"),
        decoder=stack("decoder"),
        activation=settings.get("activation_function", "gelu"),
        position_kind="sinusoidal" if is_pegasus else "learned",
        embedding_scale=width**0.5 if settings.get("scale_embedding") else 1.0,
        norm_first=is_pegasus,
    )


def _t5(settings: Settings) -> Config:
    projection = settings.get("feed_forward_proj", "relu")
    is_gated = projection.startswith("gated-")
    # The first T5 ties its head and scales the output. transformers 5 records only the scaling.
    is_scaled = settings.get("scale_decoder_outputs", settings.get("tie_word_embeddings", True))
    sizes = settings["num_heads"], settings["d_kv"], settings["d_ff"]
    return Config(
        vocab_size=settings["vocab_size"],
        width=settings["d_model"],
        positions=settings.get("n_positions", 512),
        encoder=Stack(settings["num_layers"], *sizes),
        decoder=Stack(settings.get("num_decoder_layers") or settings["num_layers"], *sizes),
        activation="gelu_new" if projection == "gated-gelu" else projection.removeprefix("gated-"),
        position_kind="relative",
        norm_first=True,
        norm_epsilon=settings.get("layer_norm_epsilon", 1e-6),
        has_biases=False,
        has_rms_norm=True,
        scales_queries=False,
        is_gated=is_gated,
        may_have_own_head=not is_scaled,
        output_scale=settings["d_model"] ** -0.5 if is_scaled else 1.0,
        relative_buckets=settings.get("relative_attention_num_buckets", 32),
        relative_distance=settings.get("relative_attention_max_distance", 128),
        renames=(*_T5_NAMES, ("fc1", "DenseReluDense.wi_1" if is_gated else "DenseReluDense.wi")),
    )


def _llama(settings: Settings) -> Config:
    """One stack reads the prompt and writes the summary, so it is both encoder and decoder."""
    if settings.get("use_sliding_window"):
        raise AttawareError("config.json sets use_sliding_window. Choose a model without it.")
    width, heads = settings["hidden_size"], settings["num_attention_heads"]
    dim, most = settings.get("head_dim") or width // heads, settings["max_position_embeddings"]
    stack = Stack(settings["num_hidden_layers"], heads, dim, settings["intermediate_size"])
    longest = most - min(most // 4, 256)  # The summary needs positions too.
    return Config(
        vocab_size=settings["vocab_size"],
        width=width,
        positions=min(_WINDOW, longest),
        encoder=stack,
        decoder=stack,
        activation=settings.get("hidden_act", "silu"),
        position_kind="rotary",
        norm_first=True,
        norm_epsilon=settings.get("rms_norm_eps", 1e-6),
        has_biases=False,
        has_rms_norm=True,
        is_gated=True,
        may_have_own_head=not settings.get("tie_word_embeddings", False),
        rotary=Rotary.parse(settings, dim),
        query_group=heads // (settings.get("num_key_value_heads") or heads),
        norms_heads=settings["model_type"] == "qwen3",
        longest_window=longest,
        renames=_LLAMA_NAMES,
    )


def _mistral(settings: Settings) -> Config:
    if (window := settings.get("sliding_window", 4096)) and window < settings[
        "max_position_embeddings"
    ]:
        raise AttawareError("config.json has a sliding_window. Choose a model where it is null.")
    return _llama(settings)


_FAMILIES: dict[str, Callable[[Settings], Config]] = {
    "bart": _bart,
    "pegasus": lambda settings: _bart(settings, is_pegasus=True),
    "t5": _t5,
    "mt5": lambda settings: _t5({"feed_forward_proj": "gated-gelu"} | settings | _MT5),
    "mistral": _mistral,
    **dict.fromkeys(("llama", "qwen2", "qwen3"), _llama),
}
