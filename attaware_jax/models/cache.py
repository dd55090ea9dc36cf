"""What a decoder keeps between steps. Every array leads with the document axis."""

from typing import ClassVar, NamedTuple, Protocol

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from attaware_jax.models.keys_values import KeysValues, Stored

MASKED = -1e9  # Finite, so that a wholly masked row gives no NaN.
_USUAL_DIVERGENCE = 16  # Steps since the beams parted.
_USUAL_SAMPLE = 80  # Tokens.


def mask_bias(mask: Bool[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jnp.where(mask, 0, MASKED).astype(jnp.float32)


class Prefixes(NamedTuple):
    """One layer's self-attention slots. `spare` follows `main`, and is seldom in use."""

    main: Stored
    spare: Stored | None  # Never empty, as XLA crashes on an empty array in a shard_map.

    def fold(self, x: Float[Array, "document head beam dim"]) -> Float[Array, "document _ _ dim"]:
        """Beams that are kept apart count as further heads of one beam. Others stay as they are."""
        return x.reshape(*self.main.keys.shape[:2], -1, x.shape[-1])

    def write(self, new: KeysValues, slots: Int[Array, "document beam"]) -> "Prefixes":
        new = KeysValues(self.fold(new.keys.mT).mT, self.fold(new.values))
        spare = self.spare and self.spare.write(new, slots - self.main.size)
        return Prefixes(self.main.write(new, slots), spare)


class CacheUser(Protocol):
    """A `Search` or a `Sampling`, as far as it decides the cache's shape."""

    reorders_beams: ClassVar[bool]

    @property
    def beams(self) -> int: ...

    @property
    def capacity(self) -> int: ...


class Cache(NamedTuple):
    """Self-attention history that never moves when beams are reordered.

    Each new token takes the first free slot of its document. `ancestry` says which slots make up
    each beam's prefix, and is the only thing that follows the beams. A slot is free again once
    no beam descends from it, and as beams share most of their past, few are in use at a time.
    """

    cross_kv: tuple[Stored, ...]
    source_bias: Float[Array, "document source"]
    layers: tuple[Prefixes, ...]
    ancestry: Bool[Array, "document beam slot"]
    positions: Int[Array, "document slot"]

    @classmethod
    def empty(
        cls,
        cross_kv: tuple[Stored, ...],
        source_bias: Float[Array, "document source"],
        user: CacheUser,
        has_spare: bool,
    ) -> "Cache":
        """Samples share no past, and are kept apart so that none reads the others' slots.

        Spare slots pay only where a branch can skip them. On a GPU that would wait for the host.
        """
        copies, beams = (1, user.beams) if user.reorders_beams else (user.beams, 1)
        steps = user.capacity
        main = steps * beams
        if has_spare and user.reorders_beams:
            main = steps + (beams - 1) * min(steps, _USUAL_DIVERGENCE)
        elif has_spare:
            main = min(steps, _USUAL_SAMPLE)

        def layer(like: Stored) -> Prefixes:
            nothing, spare = like.emptied(copies), steps * beams - main
            return Prefixes(nothing.padded(main), nothing.padded(spare) if spare else None)

        ancestry = jnp.zeros((len(source_bias), beams, steps * beams), bool)
        positions = jnp.zeros((len(source_bias), steps * beams), jnp.int32)
        return cls(cross_kv, source_bias, tuple(map(layer, cross_kv)), ancestry, positions)

    def claim(
        self, position: Int[Array, " document"]
    ) -> tuple["Cache", Int[Array, "document beam"]]:
        """Find a slot for each beam's next token, and add it to the beam's ancestry."""
        _, beams, size = self.ancestry.shape
        # A finished document steps on the spot, and would otherwise fill all its slots.
        is_moving = self.ancestry.sum(axis=-1, keepdims=True) <= position[:, None, None]
        ancestry = self.ancestry & is_moving
        _, slots = lax.top_k((~ancestry.any(axis=1)).astype(jnp.float32), beams)
        is_new = slots[..., None] == jnp.arange(size)
        positions = jnp.where(is_new.any(axis=1), position[:, None], self.positions)
        return self._replace(ancestry=ancestry | is_new, positions=positions), slots

    def reorder(self, parents: Int[Array, "document beam"]) -> "Cache":
        return self._replace(ancestry=jnp.take_along_axis(self.ancestry, parents[..., None], 1))
