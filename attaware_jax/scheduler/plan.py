"""Which documents share a pool, and how large the pool is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

import jax
import numpy as np

from attaware_jax.models.model import Model
from attaware_jax.models.padding import coarse_bucket, round_up
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import key_value_dtype

_CPU_SLOTS = 8  # With 4 beams, enough rows for the processor's full matrix speed.
_USUAL_BEAMS = 4
_MOST_SLOTS = 128
_BATCHES_PER_POOL = 4


class PoolPlan(NamedTuple):
    """`batches` hold the numbers of documents, which are encoded and admitted `rows` at a time."""

    source_length: int
    slots: int
    rows: int
    batches: list[list[int]]

    def slots_for_samples(self, samples: int) -> int:
        """About as many beams in all as a search has."""
        return min(self.slots, round_up(-(-self.slots * _USUAL_BEAMS // samples), self.rows))


def plan_pools(
    documents: Mapping[int, tuple[Hashable, int]],
    batch_size: int,
    positions: int,
    placement: Placement,
) -> list[PoolPlan]:
    """From each document's kind and length. One kind follows another, so few pools live at once."""
    kinds: dict[Hashable, dict[int, int]] = defaultdict(dict)
    for number, (kind, length) in documents.items():
        kinds[kind][number] = length
    return [
        plan
        for lengths in kinds.values()
        for plan in plan_by_length(lengths, batch_size, positions, placement)
    ]


def plan_by_length(
    lengths: Mapping[int, int], batch_size: int, positions: int, placement: Placement
) -> list[PoolPlan]:
    """Longest documents first, in one pool for each length bucket that is worth its own.

    Every pool ends with idle slots, which cost more than padding a few documents does.
    """
    order = sorted(lengths, key=lambda index: -lengths[index])
    pools: list[tuple[int, list[int]]] = []
    for bucket, members in groupby(order, lambda index: coarse_bucket(lengths[index], positions)):
        documents = list(members)
        if pools and len(documents) < 2 * batch_size:
            pools[-1][1].extend(documents)
        else:
            pools.append((bucket, documents))
    return [_plan(bucket, documents, batch_size, placement) for bucket, documents in pools]


def _plan(length: int, documents: list[int], batch_size: int, placement: Placement) -> PoolPlan:
    slots = round_up(min(batch_size, 1 << (len(documents) - 1).bit_length()), len(placement))
    # One document keeps a CPU busy, and needs no padding. An accelerator wants several.
    size = round_up(1 if placement.is_cpu else max(1, slots // _BATCHES_PER_POOL), len(placement))
    batches = [documents[start : start + size] for start in range(0, len(documents), size)]
    return PoolPlan(length, slots, size, batches)


def default_batch_size(model: Model, loops: Iterable[tuple[int, int, int]]) -> int:
    """The power of two whose keys and values fill at most half of the memory beside the weights.

    `loops` gives each system's beams, samples and capacity.
    Goes by the devices' size, not by what is free just now, so that it is the same on every run.
    """
    placement, config = Placement.of(model), model.config
    limit = (placement.devices[0].memory_stats() or {}).get("bytes_limit")
    if placement.is_cpu or not limit:
        return _CPU_SLOTS * len(placement)
    # A document that is being sampled has its source twice: in that pool, and ready for search.
    kept_positions = sum(
        config.positions * (3 if samples else 1) + (beams + samples) * capacity
        for beams, samples, capacity in set(loops)
    )
    inner_width = config.decoder.heads * config.decoder.head_width
    item_size = np.dtype(key_value_dtype(model.precision)).itemsize
    per_document = 2 * config.decoder.layers * inner_width * kept_positions * item_size
    weights = sum(array.nbytes for array in jax.tree.leaves(model))
    fits = max(1, (limit - weights) // 2 // per_document)
    return min(1 << (fits.bit_length() - 1), _MOST_SLOTS) * len(placement)
