"""Which documents share a pool, and how large the pool is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from attaware_jax.methods.group import Job
from attaware_jax.methods.recipe import Recipe
from attaware_jax.models.batching import coarse_bucket, round_up
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import key_value_dtype
from attaware_jax.models.pretrained import Pretrained

_CPU_SLOTS = 8  # With 4 beams, enough rows for the processor's full matrix speed.
_USUAL_BEAMS = 4
_MOST_SLOTS = 128
_GROUPS_PER_POOL = 4


class PoolPlan(NamedTuple):
    """`groups` hold indices of documents, which are encoded and admitted `group_size` at a time."""

    positions: int
    slots: int
    group_size: int
    groups: list[list[int]]

    def slots_for_samples(self, samples: int) -> int:
        """About as many rows as a search has."""
        return min(self.slots, round_up(-(-self.slots * _USUAL_BEAMS // samples), self.group_size))


def plan_pools(jobs: Sequence[Job], batch_size: int, pretrained: Pretrained) -> list[PoolPlan]:
    """Documents share a pool only if their recipes differ in nothing but traced numbers."""
    kinds: dict[Any, dict[int, int]] = defaultdict(dict)
    for number, job in enumerate(jobs):
        kinds[tuple(task.recipe.structure for task in job.tasks)][number] = len(job.tokens)
    return [
        plan
        for lengths in kinds.values()
        for plan in plan_by_length(lengths, batch_size, pretrained.positions, pretrained.placement)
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


def _plan(positions: int, documents: list[int], batch_size: int, placement: Placement) -> PoolPlan:
    slots = round_up(min(batch_size, 1 << (len(documents) - 1).bit_length()), len(placement))
    # One document keeps a CPU busy, and needs no padding. An accelerator wants several.
    size = round_up(1 if placement.is_cpu else max(1, slots // _GROUPS_PER_POOL), len(placement))
    groups = [documents[start : start + size] for start in range(0, len(documents), size)]
    return PoolPlan(positions, slots, size, groups)


def default_batch_size(pretrained: Pretrained, recipes: Sequence[Recipe]) -> int:
    """The power of two whose keys and values fill at most half of the memory beside the weights.

    Goes by the devices' size, not by what is free just now, so that it is the same on every run.
    """
    placement, config = pretrained.placement, pretrained.config
    limit = (placement.devices[0].memory_stats() or {}).get("bytes_limit")
    if placement.is_cpu or not limit:
        return _CPU_SLOTS * len(placement)
    # A document that is being sampled has its source twice: in that pool, and ready for search.
    kept_positions = sum(
        pretrained.positions * (3 if samples else 1) + (beams + samples) * capacity
        for beams, samples, capacity in {(r.beams, r.samples, r.usual_capacity) for r in recipes}
    )
    inner_width = config.decoder.heads * config.decoder.head_width
    item_size = np.dtype(key_value_dtype(pretrained.precision)).itemsize
    per_document = 2 * config.decoder.layers * inner_width * kept_positions * item_size
    fits = max(1, (limit - pretrained.weight_bytes) // 2 // per_document)
    return min(1 << (fits.bit_length() - 1), _MOST_SLOTS) * len(placement)
