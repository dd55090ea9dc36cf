"""A host driver that keeps a loop full: new documents take the slots of finished ones."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from attaware_jax.scheduler.batching import kind_of
from attaware_jax.search.loop import Decoder, Hypotheses, Loop, State, advance

Owner = TypeVar("Owner")
Running = tuple[Loop, State]

_MOST_POOLS = 8

_advance = jax.jit(advance, donate_argnames="state")


class Pool(Generic[Owner]):
    """Documents enter in batches of one kind, and leave as `(owner, hypotheses)` when done.

    `place` lays the slots out over devices.
    """

    def __init__(self, decoder: Decoder, slots: int, place: Callable[[Any], Any]) -> None:
        self._decoder = decoder
        self._place = place
        self._slots = slots
        self._owners: dict[int, Owner] = {}
        self._running: Running | None = None
        self._batch_size = 1

    def admit(
        self, owners: Mapping[int, Owner], loop: Loop, state: State
    ) -> Iterator[tuple[Owner, Hypotheses]]:
        """Make room for the rows that have an owner, and add them. The others are filler."""
        self._batch_size = len(state.done)
        loop = self._place(loop)
        if self._running is None:
            self._running = self._place(_idle_copies((loop, state), self._slots))
        if self._slots - len(self._owners) < len(owners):
            yield from self._run(self._running, until_free=len(owners))
        free = (slot for slot in range(self._slots) if slot not in self._owners)
        slots = np.full(self._batch_size, self._slots, np.int32)
        for (row, owner), slot in zip(owners.items(), free, strict=False):
            slots[row], self._owners[slot] = slot, owner
        self._running = self._place(_insert(self._running, (loop, state), slots))

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        while self._running is not None and self._owners:
            yield from self._run(self._running, self._slots - len(self._owners) + self._batch_size)
        self._running = None

    def _run(self, running: Running, until_free: int) -> Iterator[tuple[Owner, Hypotheses]]:
        loop, state = running
        state = self._place(_advance(self._decoder, loop, state, until_free))
        self._running = loop, state
        # Copies, as a view would stop the next call from reusing these buffers.
        done, hypotheses = jax.tree.map(np.array, (state.done, state.finished))
        for slot in [slot for slot in self._owners if done[slot]]:
            yield self._owners.pop(slot), Hypotheses(*(array[slot] for array in hypotheses))


class Pools(Generic[Owner]):
    """A pool for each kind of loop that comes: each structure, shape and set of scalars."""

    def __init__(self, decoder: Decoder, place: Callable[[Any], Any]) -> None:
        self._new = partial(Pool[Owner], decoder, place=place)
        self._pools: dict[Any, Pool[Owner]] = {}

    def admit(
        self, slots: int, owners: Mapping[int, Owner], loop: Loop, state: State
    ) -> Iterator[tuple[Owner, Hypotheses]]:
        kind = slots, kind_of(loop)
        if kind not in self._pools:
            if len(self._pools) == _MOST_POOLS:
                yield from self._pools.pop(next(iter(self._pools))).drain()
            self._pools[kind] = self._new(slots)
        yield from self._pools[kind].admit(owners, loop, state)

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        for pool in self._pools.values():
            yield from pool.drain()


@partial(jax.jit, static_argnames="slots")
def _idle_copies(batch: Running, slots: int) -> Running:
    """Real numbers in the idle slots keep NaN out of the loop."""

    def spread(array: Array) -> Array:
        return jnp.broadcast_to(array[:1], (slots, *array.shape[1:])) if array.ndim else array

    loop, state = jax.tree.map(spread, batch)
    return loop, state._replace(done=jnp.ones(slots, bool))


@partial(jax.jit, donate_argnames="running")
def _insert(running: Running, batch: Running, slots: Int[Array, " row"]) -> Running:
    """A row whose slot is out of range is dropped."""

    def insert(old: Array, new: Array) -> Array:
        return old.at[slots].set(new, mode="drop") if old.ndim else old

    return jax.tree.map(insert, running, batch)
