"""Which documents share a pool, and how large the pool is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

import jax
import numpy as np

from attaware_jax.models.model import Model
from attaware_jax.models.padding import coarse_bucket, round_up
from attaware_jax.models.placement import USABLE_MEMORY, Placement, bytes_of
from attaware_jax.search.loop import Loop
from attaware_jax.validation import listed

_CPU_SLOTS = 8  # With 4 beams, enough rows for the processor's full matrix speed.
_USUAL_BEAMS = 4
_CPU_SAMPLES = 8  # A CPU skips finished samples by the tile, and so gains from more of them.
_MOST_SLOTS = 128
_BATCHES_PER_POOL = 4
_WORTH_A_POOL = 2**15  # Tokens of padding. A CPU searches over them in about a compilation's time.
_SHORT_SOURCE, _LONG_SOURCE = 256, 1024


class PoolPlan(NamedTuple):
    """`batches` hold the numbers of documents, which are encoded and admitted `rows` at a time."""

    source_length: int
    slots: int
    rows: int
    batches: list[list[int]]
    samples_per_slot: int = _USUAL_BEAMS

    def slots_for(self, loop: Loop) -> int:
        if loop.reorders_beams:
            return self.slots
        needed = -(-self.slots * self.samples_per_slot // loop.beams)
        return min(self.slots, round_up(needed, self.rows))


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

    A pool must be compiled and ends with idle slots, which cost more than some padding does.
    """
    order = sorted(lengths, key=lambda index: -lengths[index])
    pools: list[tuple[int, list[int]]] = []
    for bucket, members in groupby(order, lambda i: _bucket(lengths[i], positions, placement)):
        documents = list(members)
        padding = len(documents) * (pools[-1][0] - bucket) if pools else 0
        if pools and (len(documents) < 2 * batch_size or padding < _WORTH_A_POOL):
            pools[-1][1].extend(documents)
        else:
            pools.append((bucket, documents))
    return [_plan(bucket, documents, batch_size, placement) for bucket, documents in pools]


def every_plan(batch_size: int, sizes: range, placement: Placement) -> list[PoolPlan]:
    """One with no documents for each shape of pool that sources of these sizes can need."""
    lengths = {_bucket(size, sizes[-1], placement) for size in sizes}
    tried = (min(1 << power, batch_size) for power in range(batch_size.bit_length() + 1))
    counts = {_sizes(count, batch_size, placement): count for count in tried}
    return [
        _plan(length, [*range(count)], batch_size, placement)._replace(batches=[])
        for length in sorted(lengths)
        for count in counts.values()
    ]


def _plan(length: int, documents: list[int], batch_size: int, placement: Placement) -> PoolPlan:
    slots, rows = _sizes(len(documents), batch_size, placement)
    batches = [documents[start : start + rows] for start in range(0, len(documents), rows)]
    samples = _CPU_SAMPLES if placement.is_cpu else _USUAL_BEAMS
    return PoolPlan(length, slots, rows, batches, samples)


def _bucket(length: int, positions: int, placement: Placement) -> int:
    """On an accelerator, padding and idle slots cost less than compiling another loop does."""
    if placement.is_cpu:
        return min(coarse_bucket(length, positions), round_up(length, _SHORT_SOURCE))
    return coarse_bucket(
        _SHORT_SOURCE if length <= _SHORT_SOURCE else max(length, _LONG_SOURCE), positions
    )


def _sizes(documents: int, batch_size: int, placement: Placement) -> tuple[int, int]:
    """A pool's slots, and a batch's rows. One document keeps a CPU busy, and needs no padding."""
    devices, few = len(placement), max(batch_size // _BATCHES_PER_POOL**2, 1)
    if placement.is_cpu:
        return round_up(min(batch_size, 1 << (documents - 1).bit_length()), devices), devices
    slots = round_up(few if documents <= few else batch_size, devices)
    return slots, round_up(max(1, slots // _BATCHES_PER_POOL), devices)


def default_batch_size(model: Model, loops: Iterable[Loop], memory: int | None = None) -> int:
    """The `batch_size` that `summarize` takes: 8 a device on a CPU, or else what fits.

    That is the largest power of two, up to 128 a device, that needs at most four fifths of the
    memory beside the weights. It goes by the device's size, so it is the same on every run.

    Args:
        model: From `load`.
        loops: Each `Search` and `Sampling` that a document goes through.
        memory: The bytes of each accelerator; by default, what JAX may use of it.

    Example:
        >>> scheduler.default_batch_size(model, [search], memory=2**50) // jax.local_device_count()
        128
    """
    placement, config, loops = Placement.of(model), model.config, listed("loops", loops)
    if not (memory := memory or placement.memory):
        return _CPU_SLOTS * len(placement)
    tokens = jax.ShapeDtypeStruct((1, config.positions), np.int32)
    source = jax.eval_shape(Model.encode, model, tokens, tokens)
    # A slot has a cache and a few copies of the logits. A new document waits as a source, is
    # encoded ahead and padded, and has a cache too. The encoder needs one layer's activations.
    caches = [bytes_of(jax.eval_shape(Model.init_cache, model, source, each)) for each in loops]
    logits = [16 * each.beams * config.vocab_size for each in loops]
    encoder = 4 * config.positions * 2 * (config.encoder.feed_forward + config.positions)
    is_sampled = any(not each.reorders_beams for each in loops)

    def needs(slots: int) -> int:
        plan = PoolPlan(config.positions, slots, max(1, slots // _BATCHES_PER_POOL), [])
        sizes = zip(loops, caches, logits, strict=True)
        pools = sum(plan.slots_for(loop) * (cache + more) for loop, cache, more in sizes)
        waiting = plan.rows * (3 + 2 * is_sampled) * bytes_of(source)
        return pools + waiting + plan.rows * (max(caches) + encoder)

    slots = _MOST_SLOTS
    while slots > 1 and needs(slots) > USABLE_MEMORY * (memory - bytes_of(model)):
        slots //= 2
    return slots * len(placement)
