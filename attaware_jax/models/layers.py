"""Frozen transformer parts, each built straight from its tensors in a checkpoint."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from attaware_jax.models import kernels, products
from attaware_jax.models.cache import MASKED, Prefixes
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.choices import Precision
from attaware_jax.models.families import ACTIVATIONS, Config, Stack
from attaware_jax.models.keys_values import KeysValues, Stored
from attaware_jax.models.precision import quantize

Module = TypeVar("Module", bound=nnx.Module)

# These always meet many rows, which go on the left. So with VNNI they stay signed.
_READS_THE_SOURCE = re.compile(r"encoder\.layers|.*encoder_attn\.[kv]_proj")


@dataclass(frozen=True)
class Weights:
    """The tensors under one prefix of a checkpoint: `weights / "fc1"` goes a level down."""

    checkpoint: Checkpoint
    config: Config
    precision: Precision
    weight_dtype: DTypeLike
    key_value_dtype: Precision
    fused_attention: kernels.Fused | None
    is_cpu: bool
    prefix: str = ""
    names: dict[int, str] = field(default_factory=dict)  # The checkpoint's, by a variable's id.

    @property
    def cache_bytes(self) -> DTypeLike | None:
        """The type of a search's keys and values, where the device multiplies bytes well."""
        if not jnp.issubdtype(self.weight_dtype, jnp.integer):
            return None
        return "uint8" if self.is_cpu else "int8"

    def __truediv__(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __contains__(self, name: str) -> bool:
        return self.config.stored_name(self.prefix + name) in self.checkpoint

    def read(self, name: str, *shape: int) -> Array:
        stored = self.config.stored_name(self.prefix + name)
        return jax.device_put(self.checkpoint.read(stored, *shape))

    def param(self, name: str, *shape: int) -> nnx.Param:
        return self.named(name, nnx.Param(self.read(name, *shape)))

    def named(self, name: str, variable: Any) -> Any:
        self.names[id(variable)] = self.config.stored_name(self.prefix + name)
        return variable


class Matrix(nnx.Module):
    """A weight matrix `[out, in]` in the chosen precision; also an embedding table."""

    def __init__(self, weights: Weights, inputs: int, outputs: int) -> None:
        weight, sums = weights.read("weight", outputs, inputs), None
        if weights.precision == "int8":
            weight, scale = quantize(weight)
            if weights.weight_dtype == jnp.uint8 and _READS_THE_SOURCE.match(weights.prefix):
                sums = products.row_sums(weight)
            else:
                weight = products.store_integers(weight, weights.weight_dtype)
        else:
            weight, scale = weight.astype(weights.weight_dtype), None
        self.weight = weights.named("weight", nnx.Param(weight))
        self.scale = None if scale is None else nnx.Param(scale)
        self.sums = None if sums is None else nnx.Variable(sums)
        self.live: products.LiveRows | None = nnx.data(None)

    def __call__(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
        rows, weight = x.reshape(-1, x.shape[-1]), self.weight[...]
        if self.scale is None:
            product = products.project(rows.astype(weight.dtype), weight, self.live)
        else:
            rows, row_scale = quantize(rows)
            if self.sums is None:
                product = products.project(rows, weight, self.live)
            else:
                product = products.unsigned_times_signed(rows, weight, self.sums[...])
            product = product * row_scale[:, None] * self.scale[...]
        return product.reshape(*x.shape[:-1], -1)

    def lookup(self, tokens: Int[Array, "*batch"]) -> Float[Array, "*batch in"]:
        if self.scale is None:
            return self.weight[tokens].astype(jnp.float32)
        return products.read_integers(self.weight[tokens]) * self.scale[tokens][..., None]


def only_for(module: Module, is_live: Bool[Array, " row"]) -> Module:
    """A copy whose matrices may skip the other rows of their inputs."""
    copied, live = jax.tree.map(lambda leaf: leaf, module), products.LiveRows.of(is_live)
    for each in jax.tree.leaves(copied, is_leaf=lambda node: isinstance(node, Matrix)):
        if isinstance(each, Matrix):
            each.live = live
    return copied


class Linear(nnx.Module):
    def __init__(self, weights: Weights, inputs: int, outputs: int) -> None:
        self.matrix = Matrix(weights, inputs, outputs)
        self.in_features, self.out_features = inputs, outputs
        has_bias = weights.config.has_biases or "bias" in weights
        self.bias = weights.param("bias", outputs) if has_bias else None

    def __call__(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
        return self.matrix(x) if self.bias is None else self.matrix(x) + self.bias[...]


class LayerNorm(nnx.Module):
    def __init__(self, weights: Weights, width: int | None = None) -> None:
        config = weights.config
        self.scale = weights.param("weight", width or config.width)
        self.bias = weights.param("bias", config.width) if config.has_biases else None
        self.epsilon, self.is_rms = config.norm_epsilon, config.has_rms_norm

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        if not self.is_rms:
            x -= x.mean(axis=-1, keepdims=True)
        variance = jnp.square(x).mean(axis=-1, keepdims=True)
        x = x * jax.lax.rsqrt(variance + self.epsilon) * self.scale[...]
        return x if self.bias is None else x + self.bias[...]


class Residual(nnx.Module):
    """The connection around a sublayer, with its norm either before or after."""

    def __init__(self, weights: Weights) -> None:
        self.norm = LayerNorm(weights)
        self.norm_first = weights.config.norm_first

    def read(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return self.norm(x) if self.norm_first else x

    def add(
        self, x: Float[Array, "*batch width"], update: Float[Array, "*batch width"]
    ) -> Float[Array, "*batch width"]:
        return x + update if self.norm_first else self.norm(x + update)


class FeedForward(nnx.Module):
    """With its residual connection."""

    def __init__(self, weights: Weights, stack: Stack) -> None:
        config, hidden = weights.config, stack.feed_forward
        self.residual = Residual(weights / "final_layer_norm")
        self.expand = Linear(weights / "fc1", config.width, hidden)
        self.gate = Linear(weights / "gate", config.width, hidden) if config.is_gated else None
        self.shrink = Linear(weights / "fc2", hidden, config.width)
        self.activation, self.dtype = config.activation, weights.key_value_dtype
        self.may_overflow = self.shrink.bias is None and weights.precision == "float16"

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        inputs = copy = self.residual.read(x)
        if self.gate:
            inputs, copy = kernels.apart(inputs, 2, self.dtype)
        activate = ACTIVATIONS[self.activation]
        hidden = self.expand(inputs)
        hidden = activate(self.gate(copy)) * hidden if self.gate else activate(hidden)
        if not self.may_overflow:
            return self.residual.add(x, self.shrink(hidden))
        # T5's activations pass float16's largest number. With no bias, a scale passes through.
        scale = jnp.maximum(jnp.abs(hidden).max(axis=-1, keepdims=True) / 2**14, 1)
        return self.residual.add(x, self.shrink(hidden / scale) * scale)


class Attention(nnx.Module):
    """Multi-head attention whose keys and values are made apart, so that they can be kept."""

    def __init__(self, weights: Weights, stack: Stack) -> None:
        width, inner = weights.config.width, stack.heads * stack.head_width
        self.query = Linear(weights / "q_proj", width, inner)
        self.key = Linear(weights / "k_proj", width, inner)
        self.value = Linear(weights / "v_proj", width, inner)
        self.output = Linear(weights / "out_proj", inner, width)
        self.heads = stack.heads
        self.query_scale = stack.head_width**-0.5 if weights.config.scales_queries else 1.0
        self.fused = weights.fused_attention
        self.key_value_dtype = jnp.dtype(weights.key_value_dtype)

    def keys_values(
        self, x: Float[Array, "document position width"], copy: Array | None = None
    ) -> KeysValues:
        keys = self._split_heads(self.key(x)).swapaxes(2, 3)
        values = self._split_heads(self.value(x if copy is None else copy))
        return KeysValues(keys.astype(self.key_value_dtype), values.astype(self.key_value_dtype))

    def __call__(
        self,
        x: Float[Array, "document query width"],
        context: Stored,
        bias: Float[Array, "#document #head #query position"],
    ) -> tuple[Float[Array, "document query width"], Float[Array, "document head query position"]]:
        attended, probabilities = kernels.attend(self._queries(x), context, bias)
        return self._merge_heads(attended), probabilities

    def over_prefixes(
        self,
        x: Float[Array, "document beam width"],
        prefixes: Prefixes,
        bias: Float[Array, " document #head beam slot"],
    ) -> Float[Array, "document beam width"]:
        return self._merge_heads(kernels.attend_to_prefixes(self._queries(x), prefixes, bias)[0])

    def bidirectional(
        self,
        x: Float[Array, "document position width"],
        bias: Float[Array, "document position"],
        relative: Float[Array, "head position position"] | None,
    ) -> Float[Array, "document position width"]:
        if self.fused:
            queries, keys, values = (
                project(x).reshape(*x.shape[:2], self.heads, -1).astype(self.key_value_dtype)
                for project in (self.query, self.key, self.value)
            )
            is_visible = bias[:, None] > MASKED
            attended = kernels.attend_fused(queries, keys, values, is_visible, self.fused)
            return self.output(attended.reshape(x.shape))
        queries, context = self._queries(x), self.keys_values(x)
        attended = kernels.attend_without_probabilities(queries, context, bias[:, None], relative)
        return self._merge_heads(attended)

    def _queries(self, x: Array) -> Float[Array, "document head query dim"]:
        return self._split_heads(self.query(x)) * self.query_scale

    def _split_heads(self, x: Array) -> Float[Array, "document head position dim"]:
        return x.reshape(*x.shape[:2], self.heads, -1).swapaxes(1, 2)

    def _merge_heads(self, x: Array) -> Float[Array, "document position width"]:
        return self.output(x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1))
