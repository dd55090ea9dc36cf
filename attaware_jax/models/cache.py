"""What a decoder keeps between steps. Every array leads with the document axis."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

MASKED = -1e9  # Finite, so that a wholly masked row gives no NaN.


def mask_bias(mask: Bool[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jnp.where(mask, 0, MASKED).astype(jnp.float32)


class KeysValues(NamedTuple):
    """Laid out so that neither attention product needs a transpose."""

    keys: Float[Array, "document head dim position"]
    values: Float[Array, "document head position dim"]

    def write(self, new: "KeysValues", start: Int[Array, " document"]) -> "KeysValues":
        update = jax.vmap(lax.dynamic_update_slice_in_dim, in_axes=(0, 0, 0, None))
        return KeysValues(
            update(self.keys, new.keys, start, 2), update(self.values, new.values, start, 1)
        )

    def padded(self, positions: int) -> "KeysValues":
        keep, grow = (0, 0), (0, positions - self.keys.shape[-1])
        return KeysValues(
            jnp.pad(self.keys, (keep, keep, keep, grow)),
            jnp.pad(self.values, (keep, keep, grow, keep)),
        )


class Memory(NamedTuple):
    """The source as each decoder layer reads it. A document's beams share one copy."""

    layers: tuple[KeysValues, ...]
    bias: Float[Array, "document source"]


class Cache(NamedTuple):
    """Self-attention history that never moves when beams are reordered.

    Step `t` of beam `b` is written to slot `t * beams + b`, and stays there. `ancestry` says
    which slots make up each beam's prefix; it is the only thing that follows the beams.
    """

    memory: Memory
    layers: tuple[KeysValues, ...]
    ancestry: Bool[Array, "document beam slot"]

    @classmethod
    def empty(cls, memory: Memory, beams: int, steps: int) -> "Cache":
        def layer(like: KeysValues) -> KeysValues:
            return KeysValues(like.keys[..., :0], like.values[:, :, :0]).padded(steps * beams)

        ancestry = jnp.zeros((len(memory.bias), beams, steps * beams), bool)
        return cls(memory, tuple(map(layer, memory.layers)), ancestry)

    def claim(self, position: Int[Array, " document"]) -> tuple["Cache", Int[Array, " document"]]:
        """Add this step's slot to each beam's ancestry, and say where the step's slots start."""
        _, beams, slots = self.ancestry.shape
        start = position * beams
        own = (start[:, None] + jnp.arange(beams))[..., None] == jnp.arange(slots)
        return self._replace(ancestry=self.ancestry | own), start

    def reorder(self, parents: Int[Array, "document beam"]) -> "Cache":
        return self._replace(ancestry=jnp.take_along_axis(self.ancestry, parents[..., None], 1))
