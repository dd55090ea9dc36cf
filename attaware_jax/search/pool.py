"""A host driver that keeps the beam loop full: new documents take the slots of finished ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from attaware_jax.search import beam
from attaware_jax.search.beam import Decoder, Hypotheses, Search, State

Owner = TypeVar("Owner")
Batch = tuple[Search, State]

_advance = jax.jit(beam.advance, donate_argnames="state")


class Pool(Generic[Owner]):
    """Documents enter in groups of one shape, and leave as `(owner, hypotheses)` when done.

    A group's search may differ from the others' only in its per-document arrays. `place` lays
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
        self, owners: Sequence[Owner], search: Search, state: State
    ) -> Iterator[tuple[Owner, Hypotheses]]:
        """Make room for a group, and add it. Rows beyond `owners` are filler, and never run."""
        self._group = len(state.done)
        if self._batch is None:
            self._batch = self._place(_idle_copies((search, state), self._slots))
        if self._slots - len(self._owners) < self._group:
            yield from self._run(self._batch, until_free=self._group)
        free = [slot for slot in range(self._slots) if slot not in self._owners][: self._group]
        batch = _insert(self._batch, (search, state), np.array(free, np.int32), len(owners))
        self._batch = self._place(batch)
        self._owners.update(zip(free, owners, strict=False))

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        while self._batch is not None and self._owners:
            yield from self._run(self._batch, self._slots - len(self._owners) + self._group)
        self._batch = None

    def _run(self, batch: Batch, until_free: int) -> Iterator[tuple[Owner, Hypotheses]]:
        search, state = batch
        state = self._place(_advance(self._decoder, search, state, until_free))
        self._batch = search, state
        # Copies, as a view would stop the next call from reusing these buffers.
        done, hypotheses = jax.tree.map(np.array, (state.done, beam.finalize(state)))
        for slot in [slot for slot in self._owners if done[slot]]:
            yield self._owners.pop(slot), Hypotheses(*(array[slot] for array in hypotheses))


@partial(jax.jit, static_argnames="slots")
def _idle_copies(group: Batch, slots: int) -> Batch:
    """Real numbers in the idle slots keep NaN out of the loop."""

    def spread(array: Array) -> Array:
        return jnp.broadcast_to(array[:1], (slots, *array.shape[1:])) if array.ndim else array

    search, state = jax.tree.map(spread, group)
    return search, state._replace(done=jnp.ones(slots, bool))


@partial(jax.jit, donate_argnames="batch")
def _insert(batch: Batch, group: Batch, slots: Int[Array, " group"], real: int) -> Batch:
    search, state = group
    group = search, state._replace(done=jnp.arange(len(slots)) >= real)
    return jax.tree.map(lambda old, new: old.at[slots].set(new) if old.ndim else old, batch, group)
