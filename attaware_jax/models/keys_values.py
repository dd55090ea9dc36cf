"""One layer's keys and values, in floats or in bytes."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, Integer

from attaware_jax.models.precision import quantize
from attaware_jax.models.products import store_integers


class KeysValues(NamedTuple):
    """Laid out so that neither attention product needs a transpose."""

    keys: Float[Array, "document head dim position"]
    values: Float[Array, "document head position dim"]

    @property
    def size(self) -> int:
        return self.keys.shape[-1]

    def write(self, new: "KeysValues", slots: Int[Array, "document beam"]) -> "KeysValues":
        """Slots out of range, negative ones too, are skipped."""
        return KeysValues(
            _scatter(self.keys, new.keys, slots, axis=3),
            _scatter(self.values, new.values, slots, axis=2),
        )

    def padded(self, positions: int) -> "KeysValues":
        return KeysValues(_padded(self.keys, positions, 3), _padded(self.values, positions, 2))

    def emptied(self, copies: int) -> "KeysValues":
        """With no position, and so many copies of each head."""
        keys = self.keys[..., :0].repeat(copies, axis=1)
        return KeysValues(keys, keys.mT)


class ByteKeysValues(NamedTuple):
    """In 8 bits, with a scale for each key and each value. Products sum over their last axis."""

    keys: Integer[Array, "document head position dim"]
    values: Integer[Array, "document head dim position"]
    scales: Float[Array, "document head 2 position"]

    @classmethod
    def of(cls, exact: KeysValues, dtype: DTypeLike) -> "ByteKeysValues":
        keys, key_scales = quantize(exact.keys.mT.astype(jnp.float32))
        values, value_scales = quantize(exact.values.astype(jnp.float32))
        scales = jnp.stack([key_scales, value_scales], axis=2)
        return cls(store_integers(keys, dtype), store_integers(values, dtype).mT, scales)

    @property
    def size(self) -> int:
        return self.scales.shape[-1]

    def write(self, new: KeysValues, slots: Int[Array, "document beam"]) -> "ByteKeysValues":
        parts = zip(self, self.of(new, self.keys.dtype), _POSITION_AXES, strict=True)
        return ByteKeysValues(*(_scatter(old, own, slots, axis) for old, own, axis in parts))

    def padded(self, positions: int) -> "ByteKeysValues":
        parts = zip(self, _POSITION_AXES, strict=True)
        return ByteKeysValues(*(_padded(x, positions, axis) for x, axis in parts))

    def emptied(self, copies: int) -> "ByteKeysValues":
        parts = zip(self, _POSITION_AXES, strict=True)
        return ByteKeysValues(
            *(lax.slice_in_dim(x, 0, 0, axis=n).repeat(copies, 1) for x, n in parts)
        )


Stored = KeysValues | ByteKeysValues
_POSITION_AXES = (2, 3, 3)


def _padded(x: Array, size: int, axis: int) -> Array:
    return jnp.pad(x, [(0, (size - x.shape[axis]) * (each == axis)) for each in range(x.ndim)])


def _scatter(old: Array, new: Array, slots: Int[Array, "document beam"], axis: int) -> Array:
    """In the one form that every supported XLA updates in place.

    It copies the cache if the indices leave out an axis, as `.at[]` does, or if there is only one.
    """
    slots = jnp.where(slots < 0, old.shape[axis], slots)
    if slots.size == 1:
        slots = jnp.pad(slots, ((0, 0), (0, 1)), constant_values=old.shape[axis])
        new = new.repeat(2, axis)
    document, _ = jnp.indices(slots.shape, slots.dtype)
    starts = [{0: document, axis: slots}.get(each, 0 * slots) for each in range(old.ndim)]
    dimensions = lax.ScatterDimensionNumbers((2, 3), (0, axis), (0, 1, 2, 3))
    updates = jnp.moveaxis(new, axis, 1)
    return lax.scatter(old, jnp.stack(starts, axis=-1), updates, dimensions, mode="drop")
