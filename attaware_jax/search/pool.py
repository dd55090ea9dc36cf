"""A host driver that keeps a loop full: new documents take the slots of finished ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from attaware_jax.search.loop import Decoder, Hypotheses, Loop, State, advance

Owner = TypeVar("Owner")
Batch = tuple[Loop, State]

_MOST_POOLS = 8

_advance = jax.jit(advance, donate_argnames="state")


class Pool(Generic[Owner]):
    """Documents enter in groups of one shape, and leave as `(owner, hypotheses)` when done.

    A group's loop may differ from the others' only in its per-document arrays. `place` lays
    the slots out over devices.
    """

    def __init__(self, decoder: Decoder, slots: int, place: Callable[[Any], Any]) -> None:
        self._decoder = decoder
        self._place = place
        self._slots = slots
        self._owners: dict[int, Owner] = {}
        self._batch: Batch | None = None
        self._group = 1

    def admit(
        self, owners: Sequence[Owner], loop: Loop, state: State
    ) -> Iterator[tuple[Owner, Hypotheses]]:
        """Make room for a group, and add it. Rows beyond `owners` are filler, and never run."""
        self._group = len(state.done)
        if self._batch is None:
            self._batch = self._place(_idle_copies((loop, state), self._slots))
        if self._slots - len(self._owners) < self._group:
            yield from self._run(self._batch, until_free=self._group)
        free = [slot for slot in range(self._slots) if slot not in self._owners][: self._group]
        batch = _insert(self._batch, (loop, state), np.array(free, np.int32), len(owners))
        self._batch = self._place(batch)
        self._owners.update(zip(free, owners, strict=False))

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        while self._batch is not None and self._owners:
            yield from self._run(self._batch, self._slots - len(self._owners) + self._group)
        self._batch = None

    def _run(self, batch: Batch, until_free: int) -> Iterator[tuple[Owner, Hypotheses]]:
        loop, state = batch
        state = self._place(_advance(self._decoder, loop, state, until_free))
        self._batch = loop, state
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
        self, slots: int, owners: Sequence[Owner], loop: Loop, state: State
    ) -> Iterator[tuple[Owner, Hypotheses]]:
        leaves, structure = jax.tree.flatten(loop)
        kind = slots, structure, *(leaf.shape or leaf.item() for leaf in leaves)
        if kind not in self._pools:
            if len(self._pools) == _MOST_POOLS:
                yield from self._pools.pop(next(iter(self._pools))).drain()
            self._pools[kind] = self._new(slots)
        yield from self._pools[kind].admit(owners, loop, state)

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        for pool in self._pools.values():
            yield from pool.drain()


@partial(jax.jit, static_argnames="slots")
def _idle_copies(group: Batch, slots: int) -> Batch:
    """Real numbers in the idle slots keep NaN out of the loop."""

    def spread(array: Array) -> Array:
        return jnp.broadcast_to(array[:1], (slots, *array.shape[1:])) if array.ndim else array

    loop, state = jax.tree.map(spread, group)
    return loop, state._replace(done=jnp.ones(slots, bool))


@partial(jax.jit, donate_argnames="batch")
def _insert(batch: Batch, group: Batch, slots: Int[Array, " group"], real: int) -> Batch:
    loop, state = group
    group = loop, state._replace(done=jnp.arange(len(slots)) >= real)
    return jax.tree.map(lambda old, new: old.at[slots].set(new) if old.ndim else old, batch, group)
