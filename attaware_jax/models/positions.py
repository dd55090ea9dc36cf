"""How each family tells its tokens where they stand."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from attaware_jax.models.layers import LayerNorm, Matrix, Weights

_LEARNED_OFFSET = 2  # BART's position tables begin with two unused rows.


class Embedder(nnx.Module):
    def __init__(self, weights: Weights) -> None:
        config, rows = weights.config, weights.config.positions + _LEARNED_OFFSET
        is_learned = config.position_kind == "learned"
        self.positions = (
            weights.param("embed_positions.weight", rows, config.width) if is_learned else None
        )
        self.sinusoids = config.positions if config.position_kind == "sinusoidal" else 0
        self.norm = None if config.norm_first else LayerNorm(weights / "layernorm_embedding")
        self.scale = config.embedding_scale

    @jax.jit
    def __call__(
        self, table: Matrix, tokens: Int[Array, "*batch"], positions: Int[Array, "*#batch"]
    ) -> Float[Array, "*batch width"]:
        x = table.lookup(tokens) * self.scale
        if self.positions is not None:
            x += self.positions[positions + _LEARNED_OFFSET]
        if self.sinusoids:
            x += jnp.asarray(_sinusoids(self.sinusoids, x.shape[-1]))[positions]
        return x if self.norm is None else self.norm(x)


class RelativeBias(nnx.Module):
    """T5's: each head's bias on self-attention, by the distance from the query to the key."""

    def __init__(self, weights: Weights, heads: int, is_causal: bool) -> None:
        config = weights.config
        self.table = weights.param("relative_bias.weight", config.relative_buckets, heads)
        self.reach, self.is_causal = config.relative_distance, is_causal

    @jax.jit
    def __call__(
        self, queries: Int[Array, "*batch query"], keys: Int[Array, "*batch key"]
    ) -> Float[Array, "*batch head query key"]:
        every = np.arange(-self.reach, self.reach + 1)
        by_offset = self.table[...][_buckets(every, len(self.table), self.reach, self.is_causal)].T
        offsets = jnp.clip(keys[..., None, :] - queries[..., None], -self.reach, self.reach)
        return jnp.moveaxis(by_offset[:, offsets + self.reach], 0, -3)


def _sinusoids(positions: int, width: int) -> Float[np.ndarray, "position width"]:
    """PEGASUS's: all the sines, then all the cosines."""
    angles = np.arange(positions)[:, None] / 10_000 ** (np.arange(0, width, 2) / width)
    return np.hstack([np.sin(angles), np.cos(angles[:, : width // 2])]).astype(np.float32)


def _buckets(
    offsets: Int[np.ndarray, " offset"], count: int, reach: int, is_causal: bool
) -> Int[np.ndarray, " offset"]:
    """Near distances get a bucket each, and far ones share buckets that widen geometrically."""
    count = count if is_causal else count // 2
    distance, exact = np.maximum(-offsets, 0) if is_causal else np.abs(offsets), count // 2
    # In float32, as the rounding decides some of the borders that the models were trained with.
    ratio = np.log(np.maximum(distance, 1).astype(np.float32) / exact) / float(
        np.log(reach / exact)
    )
    far = np.minimum(exact + (ratio * (count - exact)).astype(int), count - 1)
    return np.where(distance < exact, distance, far) + count * (offsets > 0) * (not is_causal)
