"""Products with a weight matrix, which take most of the time.

Operands may be narrow, but every product accumulates in 32 bits and returns float32.
"""

import timeit
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Int8, Integer, Num

from attaware_jax.models.precision import quantize

_FEW_ROWS, _TILE = 128, 8
_WHOLE_TILE = 16  # Rows are skipped so many at a time.
_LARGE_MATRIX = 2**18
_UNSIGNED_ZERO = 128
_SECOND_BYTE = 250  # Steps to one of the first byte. A remainder is at most a half.
_CLEARLY_FASTER = 1.5


class LiveRows(NamedTuple):
    """The rows whose results will be read."""

    order: Int[Array, " row"]  # Those rows first.
    place: Int[Array, " row"]  # Where each row is in `order`.
    size: Int[Array, ""]

    @classmethod
    def of(cls, is_live: Bool[Array, " row"]) -> "LiveRows":
        order = jnp.argsort(~is_live, stable=True)
        return cls(order, jnp.argsort(order), is_live.sum())


def contract(spec: str, left: Array, right: Array) -> Array:
    """`einsum` with a wide accumulator, and true float32 where a GPU would use TF32."""
    return jnp.einsum(
        spec,
        left,
        right,
        preferred_element_type=jnp.int32 if left.dtype == jnp.int8 else jnp.float32,
        precision=lax.Precision.HIGHEST if left.dtype == jnp.float32 else None,
    ).astype(jnp.float32)


def project(
    x: Num[Array, "row in"], weight: Num[Array, "out in"], live: LiveRows | None = None
) -> Float[Array, "row out"]:
    """`x @ weight.T`. A CPU may skip the rows that are not live, and give zeros for them."""
    sizes = range(_WHOLE_TILE, len(x), _WHOLE_TILE)

    def weights_on_the_left(rows: Array) -> Array:
        # A tile that is partly filled takes longer than a full one; in int8, up to ten times.
        is_padded = len(rows) > _TILE or rows.dtype == jnp.int8
        padded = jnp.pad(rows, ((0, -len(rows) % _TILE * is_padded), (0, 0)))
        # XLA repacks the right operand on every call. The barrier stops it swapping them back.
        return lax.optimization_barrier(_times_transposed(weight, padded)).T[: len(rows)]

    def first(size: int, live: LiveRows) -> Array:
        return weights_on_the_left(x[live.order[:size]]).take(live.place, axis=0, fill_value=0)

    def on_a_cpu() -> Array:
        if live is None or not sizes or len(x) % _WHOLE_TILE or weight.size < _LARGE_MATRIX:
            return weights_on_the_left(x)
        branches = [partial(first, size, live) for size in sizes]
        tiles = (live.size - 1) // _WHOLE_TILE
        return lax.switch(tiles, [*branches, partial(weights_on_the_left, x)])

    rows_on_the_left = partial(_times_transposed, x, weight)
    if len(x) > _FEW_ROWS:
        return rows_on_the_left()
    return lax.platform_dependent(cpu=on_a_cpu, default=rows_on_the_left)


def _times_transposed(left: Num[Array, "m in"], right: Num[Array, "n in"]) -> Float[Array, "m n"]:
    if jnp.uint8 not in (left.dtype, right.dtype):
        dtype = jnp.promote_types(left.dtype, right.dtype)
        return contract("mi,ni->mn", left.astype(dtype), right.astype(dtype))
    right = read_integers(right)
    return unsigned_times_signed(left, right, row_sums(right))


@jax.jit
def row_sums(matrix: Int8[Array, "n in"]) -> Int[Array, " n"]:
    return matrix.sum(axis=1, dtype=jnp.int32)


def unsigned_times_signed(
    left: Num[Array, "m in"], right: Int8[Array, "n in"], sums: Int[Array, " n"]
) -> Float[Array, "m n"]:
    """The form that VNNI multiplies. Any other precision would widen the bytes first."""
    product = lax.dot_general(
        store_integers(left, jnp.uint8),
        right,
        (((1,), (1,)), ((), ())),
        precision=lax.DotAlgorithmPreset.DEFAULT,
        preferred_element_type=jnp.int32,
    )
    return (product - _UNSIGNED_ZERO * sums).astype(jnp.float32)


def times_bytes(
    x: Float[Array, "document head row in"],
    matrix: Integer[Array, "document head out in"],
    in_two_bytes: bool = False,
) -> Float[Array, "document head row out"]:
    """`x @ matrix.mT`, where each number of `x` is rounded to one byte, or to two."""
    rows, scale = quantize(x)
    if in_two_bytes:
        remainder = jnp.round((x / scale[..., None] - rows) * _SECOND_BYTE)
        rows = jnp.concatenate([rows, remainder.astype(jnp.int8)], axis=2)
    product = lax.dot_general(
        matrix,
        unfused_on_a_cpu(rows),  # In any other layout, XLA widens the matrix first.
        (((3,), (3,)), ((0, 1), (0, 1))),
        precision=lax.DotAlgorithmPreset.DEFAULT,
        preferred_element_type=jnp.int32,
    )
    product = unfused_on_a_cpu(product).mT.astype(jnp.float32)
    if matrix.dtype == jnp.uint8:
        product -= _UNSIGNED_ZERO * rows.sum(axis=-1, keepdims=True, dtype=jnp.float32)
    if in_two_bytes:
        first, second = jnp.split(product, 2, axis=2)
        product = first + second / _SECOND_BYTE
    return product * scale[..., None]


def unfused_on_a_cpu(x: Array) -> Array:
    return lax.platform_dependent(x, cpu=lax.optimization_barrier, default=lambda x: x)


def store_integers(values: Num[Array, "*shape"], dtype: Any) -> Num[Array, "*shape"]:
    """int8 values in another type. uint8 holds them plus 128."""
    is_shifted = jnp.dtype(dtype) == jnp.uint8 and values.dtype != jnp.uint8
    return values.astype(dtype) ^ np.uint8(_UNSIGNED_ZERO) if is_shifted else values.astype(dtype)


def read_integers(stored: Num[Array, "*shape"]) -> Int8[Array, "*shape"]:
    is_shifted = stored.dtype == jnp.uint8
    return (stored ^ np.uint8(_UNSIGNED_ZERO) if is_shifted else stored).astype(jnp.int8)


@cache
def fastest_integer_type(device: Any) -> Any:
    """The type in which this device best multiplies int8 weights.

    It is timed, as it turns on both the processor and the kernels of the installed XLA. Those
    before jax 0.12 use VNNI only for uint8.
    """
    if device.platform != "cpu":
        return jnp.int8
    types = [jnp.int8, jnp.uint8, jnp.float32]  # All give the same sums.
    x, weight = (jax.device_put(np.ones((rows, 1024), np.int8), device) for rows in (64, 1024))

    def cost(dtype: Any) -> float:
        run = partial(jax.jit(project), x, store_integers(weight, dtype))
        seconds = min(timeit.repeat(lambda: run().block_until_ready(), number=1, repeat=4))
        return seconds if dtype == jnp.int8 else _CLEARLY_FASTER * seconds

    # In turns, so that another program's burst of work does not fall on one type alone.
    trials = [(cost(dtype), dtype) for dtype in types * 4]
    return min(trials, key=lambda trial: trial[0])[1]
