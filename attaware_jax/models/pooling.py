"""Which heads' attention is pooled into α(t)."""

from collections.abc import Iterable, Sized
from itertools import product
from typing import Any

import numpy as np
from jaxtyping import Bool

from attaware_jax.errors import AttawareError
from attaware_jax.models.families import Stack
from attaware_jax.validation import check_value, is_many, listed

Pooling = tuple[tuple[int, int], ...] | None  # (layer, head) pairs, or None for all.


def pooling_of(heads: Iterable[Any] | None, layers: Iterable[int] | None, stack: Stack) -> Pooling:
    depth, count = stack.layers, stack.heads
    every = {_index("layer", i, depth) for i in _all_or(layers, "layers", depth)}
    pairs = {
        (_index("layer", layer, depth), _index("head", head, count))
        for each in _all_or(heads, "heads", count)
        for layer, head in ([each] if _is_pair(each) else product(every, [each]))
    }
    chosen = tuple(sorted(pair for pair in pairs if pair[0] in every))
    if not chosen:
        raise AttawareError("No head is left to pool. Choose at least one layer and head.")
    return None if len(chosen) == depth * count else chosen


def pooled_heads(pooling: Pooling, stack: Stack) -> Bool[np.ndarray, "layer head"]:
    pooled = np.full((stack.layers, stack.heads), pooling is None)
    for pair in pooling or ():
        pooled[pair] = True
    return pooled


def _all_or(chosen: Any, role: str, count: int) -> Iterable[Any]:
    return range(count) if chosen is None else listed(role, chosen)


def _index(name: str, value: Any, count: int) -> int:
    if not -count <= check_value(f"A {name}", value, int) < count:
        raise AttawareError(f"There is no {name} {value}. Choose from 0 to {count - 1}.")
    return int(value) % count


def _is_pair(value: Any) -> bool:
    return is_many(value) and isinstance(value, Sized) and len(value) == 2
