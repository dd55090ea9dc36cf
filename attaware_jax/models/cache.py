"""What a decoder keeps between steps. Every array leads with the document axis."""

from typing import ClassVar, NamedTuple, Protocol

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

MASKED = -1e9  # Finite, so that a wholly masked row gives no NaN.
_USUAL_DIVERGENCE = 16  # Steps since the beams parted.
_USUAL_SAMPLE = 80  # Tokens.


def mask_bias(mask: Bool[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jnp.where(mask, 0, MASKED).astype(jnp.float32)


class KeysValues(NamedTuple):
    """Laid out so that neither attention product needs a transpose."""

    keys: Float[Array, "document head dim position"]
    values: Float[Array, "document head position dim"]

    @property
    def size(self) -> int:
        return self.keys.shape[-1]

    def write(self, new: "KeysValues", slots: Int[Array, "document beam"]) -> "KeysValues":
        """Slots out of range, negative ones too, are skipped."""
        slots = jnp.where(slots < 0, self.size, slots)
        return KeysValues(
            _scatter(self.keys, new.keys, slots, axis=3),
            _scatter(self.values, new.values, slots, axis=2),
        )

    def padded(self, positions: int) -> "KeysValues":
        keep, grow = (0, 0), (0, positions - self.size)
        return KeysValues(
            jnp.pad(self.keys, (keep, keep, keep, grow)),
            jnp.pad(self.values, (keep, keep, grow, keep)),
        )


def _scatter(old: Array, new: Array, slots: Int[Array, "document beam"], axis: int) -> Array:
    """In the one form that every supported XLA updates in place.

    It copies the cache if the indices leave out an axis, as `.at[]` does, or if there is only one.
    """
    if slots.size == 1:
        slots = jnp.pad(slots, ((0, 0), (0, 1)), constant_values=old.shape[axis])
        new = new.repeat(2, axis)
    document, _ = jnp.indices(slots.shape, slots.dtype)
    starts = [{0: document, axis: slots}.get(each, 0 * slots) for each in range(old.ndim)]
    dimensions = lax.ScatterDimensionNumbers((2, 3), (0, axis), (0, 1, 2, 3))
    updates = jnp.moveaxis(new, axis, 1)
    return lax.scatter(old, jnp.stack(starts, axis=-1), updates, dimensions, mode="drop")


class Prefixes(NamedTuple):
    """One layer's self-attention slots. `spare` follows `main`, and is seldom in use."""

    main: KeysValues
    spare: KeysValues | None  # Never empty, as XLA crashes on an empty array in a shard_map.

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

    cross_kv: tuple[KeysValues, ...]
    source_bias: Float[Array, "document source"]
    layers: tuple[Prefixes, ...]
    ancestry: Bool[Array, "document beam slot"]
    positions: Int[Array, "document slot"]

    @classmethod
    def empty(
        cls,
        cross_kv: tuple[KeysValues, ...],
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

        def layer(like: KeysValues) -> Prefixes:
            keys = like.keys[..., :0].repeat(copies, axis=1)
            nothing = KeysValues(keys, keys.mT)
            spare = steps * beams - main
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
