"""Frozen transformer parts, each built straight from its tensors in a checkpoint."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from attaware_jax.models import kernels
from attaware_jax.models.cache import MASKED, KeysValues, Prefixes
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.precision import key_value_dtype, quantize
from attaware_jax.options import Precision


@dataclass(frozen=True)
class Weights:
    """The tensors under one prefix of a checkpoint: `weights / "fc1"` goes a level down."""

    checkpoint: Checkpoint
    precision: Precision
    fused_attention: kernels.Fused | None = None
    prefix: str = ""

    def __truediv__(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def read(self, name: str, *shape: int) -> Array:
        return jax.device_put(self.checkpoint.read(self.prefix + name, *shape))


class Matrix(nnx.Module):
    """A weight matrix `[out, in]` in the chosen precision; also an embedding table."""

    def __init__(self, weights: Weights, inputs: int, outputs: int) -> None:
        weight = weights.read("weight", outputs, inputs)
        if weights.precision == "int8":
            weight, scale = quantize(weight)
        else:
            weight, scale = weight.astype(weights.precision), None
        self.weight = nnx.Param(weight)
        self.scale = None if scale is None else nnx.Param(scale)

    def __call__(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
        rows, weight = x.reshape(-1, x.shape[-1]), self.weight[...]
        if self.scale is None:
            product = kernels.project(rows.astype(weight.dtype), weight)
        else:
            rows, row_scale = quantize(rows)
            product = kernels.project(rows, weight) * row_scale[:, None] * self.scale[...]
        return product.reshape(*x.shape[:-1], -1)

    def lookup(self, tokens: Int[Array, "*batch"]) -> Float[Array, "*batch in"]:
        rows = self.weight[tokens].astype(jnp.float32)
        return rows if self.scale is None else rows * self.scale[tokens][..., None]


class Linear(nnx.Module):
    def __init__(self, weights: Weights, inputs: int, outputs: int) -> None:
        self.matrix = Matrix(weights, inputs, outputs)
        self.bias = nnx.Param(weights.read("bias", outputs))

    def __call__(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
        return self.matrix(x) + self.bias[...]


class LayerNorm(nnx.Module):
    def __init__(self, weights: Weights, width: int) -> None:
        self.scale = nnx.Param(weights.read("weight", width))
        self.bias = nnx.Param(weights.read("bias", width))

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = jnp.square(centred).mean(axis=-1, keepdims=True)
        return centred * jax.lax.rsqrt(variance + 1e-5) * self.scale[...] + self.bias[...]


ACTIVATIONS = {
    "gelu": kernels.gelu,
    "gelu_new": jax.nn.gelu,
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
    "swish": jax.nn.silu,
}


class FeedForward(nnx.Module):
    def __init__(self, weights: Weights, width: int, hidden: int, activation: str) -> None:
        self.expand = Linear(weights / "fc1", width, hidden)
        self.shrink = Linear(weights / "fc2", hidden, width)
        self.activation = activation

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return self.shrink(ACTIVATIONS[self.activation](self.expand(x)))


class Attention(nnx.Module):
    """Multi-head attention whose keys and values are made apart, so that they can be kept."""

    def __init__(self, weights: Weights, width: int, heads: int) -> None:
        self.query = Linear(weights / "q_proj", width, width)
        self.key = Linear(weights / "k_proj", width, width)
        self.value = Linear(weights / "v_proj", width, width)
        self.output = Linear(weights / "out_proj", width, width)
        self.heads = heads
        self.fused = weights.fused_attention
        self.key_value_dtype = np.dtype(key_value_dtype(weights.precision))

    def keys_values(self, x: Float[Array, "document position width"]) -> KeysValues:
        keys = self._split_heads(self.key(x)).swapaxes(2, 3)
        values = self._split_heads(self.value(x))
        return KeysValues(keys.astype(self.key_value_dtype), values.astype(self.key_value_dtype))

    def __call__(
        self,
        x: Float[Array, "document query width"],
        context: KeysValues,
        bias: Float[Array, "document #query position"],
    ) -> tuple[Float[Array, "document query width"], Float[Array, "document query position"]]:
        attended, probabilities = kernels.attend(self._queries(x), *context, bias)
        return self._merge_heads(attended), probabilities

    def over_prefixes(
        self,
        x: Float[Array, "document beam width"],
        prefixes: Prefixes,
        ancestry: Bool[Array, "document beam slot"],
    ) -> Float[Array, "document beam width"]:
        return self._merge_heads(kernels.attend_to_prefixes(self._queries(x), prefixes, ancestry))

    def bidirectional(
        self, x: Float[Array, "document position width"], bias: Float[Array, "document position"]
    ) -> Float[Array, "document position width"]:
        if self.fused:
            queries, keys, values = (
                project(x).reshape(*x.shape[:2], self.heads, -1).astype(self.key_value_dtype)
                for project in (self.query, self.key, self.value)
            )
            attended = kernels.attend_fused(queries, keys, values, bias > MASKED, self.fused)
            return self.output(attended.reshape(x.shape))
        queries, context = self._queries(x), self.keys_values(x)
        return self._merge_heads(kernels.attend_without_probabilities(queries, *context, bias))

    def _queries(self, x: Array) -> Float[Array, "document head query dim"]:
        queries = self._split_heads(self.query(x))
        return queries * queries.shape[-1] ** -0.5

    def _split_heads(self, x: Array) -> Float[Array, "document head position dim"]:
        return x.reshape(*x.shape[:2], self.heads, -1).swapaxes(1, 2)

    def _merge_heads(self, x: Array) -> Float[Array, "document position width"]:
        return self.output(x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1))
