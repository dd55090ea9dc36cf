"""A host driver that keeps a loop full: new documents take the slots of finished ones.

A document stays on the device that encoded it, so no key or value ever crosses to another.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Int

from attaware_jax.models.placement import Placement
from attaware_jax.search.loop import Hypotheses, Loop, State, step_unless_done
from attaware_jax.search.programs import flatten, jit_per_shape, shape_of

Owner = TypeVar("Owner")
Running = tuple[Loop, State]

_MOST_POOLS = 8


class Flattened(struct.PyTreeNode):
    """A decoder that is flattened once. An NNX module takes milliseconds on every jitted call."""

    leaves: list[Any]
    structure: Any = struct.field(pytree_node=False)

    @classmethod
    def of(cls, decoder: Any) -> "Flattened":
        return cls(*flatten(decoder))

    def whole(self) -> Any:
        return jax.tree.unflatten(self.structure[-1], self.leaves)


class Pool(Generic[Owner]):
    """Documents enter in batches of one kind, and leave as `(owner, hypotheses)` when done.

    With a `driver`, a full pool runs on while the host ranks those that left and prepares the next.
    """

    def __init__(
        self, decoder: Flattened, placement: Placement, driver: Executor | None, slots: int
    ) -> None:
        self._decoder, self._placement, self._driver = decoder, placement, driver
        self._slots = slots // len(placement)  # On each device, as are the rows of a batch.
        self._rows = 1
        self._shape: Hashable = None
        self._owners: list[dict[int, Owner]] = [{} for _ in placement.devices]
        self._running: Any = None
        self._advancing: Callable[[], State] | None = None

    def admit(
        self, owners: Mapping[int, Owner], loop: Loop, state: State
    ) -> list[tuple[Owner, Hypotheses]]:
        """Add the rows that have an owner. The others are filler."""
        placement, batch = self._placement, (loop, state)
        self._rows = len(state.done) // len(placement)
        if self._running is None:
            self._shape = shape_of(loop, state.live.spent.shape, self._slots)
            self._running = placement.split(idle_copies(self._shape, placement, self._slots)(batch))
        finished = self._wait()
        slots = np.full(len(state.done), self._slots, np.int32)
        for row, owner in owners.items():
            taken = self._owners[row // self._rows]
            slots[row] = slot = next(each for each in range(self._slots) if each not in taken)
            taken[slot] = owner
        running = insert(self._shape, placement)(self._running, batch, placement.feed(slots))
        self._running = placement.split(running)
        if any(len(taken) + self._rows > self._slots for taken in self._owners):
            self._advance([self._rows] * len(placement))
        return finished

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        while any(self._owners):
            finished = self._wait()
            if any(self._owners):
                self._advance([self._slots - max(len(t) - self._rows, 0) for t in self._owners])
            yield from finished
        self._running = None

    def _advance(self, free: list[int]) -> None:
        program, wanted = advance(self._shape, self._placement), np.array(free, np.int32)
        call = partial(program, self._decoder, *self._running, self._placement.feed(wanted))
        self._advancing = self._driver.submit(call).result if self._driver else call

    def _wait(self) -> list[tuple[Owner, Hypotheses]]:
        if self._advancing is None:
            return []
        state, self._advancing = self._placement.split(self._advancing()), None
        self._running = self._running[0], state
        # Copies, as a view would stop the next call from reusing these buffers.
        done, hypotheses = jax.tree.map(np.array, (state.done, state.finished))
        return [
            (taken.pop(slot), Hypotheses(*(array[row] for array in hypotheses)))
            for device, taken in enumerate(self._owners)
            for slot in list(taken)
            if done[row := device * self._slots + slot]
        ]


class Pools(Generic[Owner]):
    """A pool for each kind of loop that comes."""

    def __init__(self, decoder: Flattened, placement: Placement, driver: Executor | None) -> None:
        self._new = partial(Pool[Owner], decoder, placement, driver)
        self._pools: dict[Any, Pool[Owner]] = {}

    def admit(
        self, kind: Hashable, slots: int, owners: Mapping[int, Owner], loop: Loop, state: State
    ) -> Iterator[tuple[Owner, Hypotheses]]:
        if kind not in self._pools:
            if len(self._pools) == _MOST_POOLS:
                yield from self._pools.pop(next(iter(self._pools))).drain()
            self._pools[kind] = self._new(slots)
        yield from self._pools[kind].admit(owners, loop, state)

    def drain(self) -> Iterator[tuple[Owner, Hypotheses]]:
        for pool in self._pools.values():
            yield from pool.drain()


@jit_per_shape()
def idle_copies(placement: Placement, slots: int, batch: Running) -> Running:
    """Real numbers in the idle slots keep NaN out of the loop."""

    def spread(array: Array) -> Array:
        return jnp.broadcast_to(array[:1], (slots, *array.shape[1:])) if array.ndim else array

    def idle(batch: Running) -> Running:
        loop, state = jax.tree.map(spread, batch)
        return loop, state._replace(done=jnp.ones(slots, bool))

    return placement.on_each(idle, batch)


@jit_per_shape(donate_argnames="running")
def insert(
    placement: Placement, running: Running, batch: Running, slots: Int[Array, " row"]
) -> Running:
    """A row whose slot is out of range is dropped."""

    def local(running: Running, batch: Running, slots: Array) -> Running:
        def put(old: Array, new: Array) -> Array:
            return old.at[slots].set(new, mode="drop") if old.ndim else old

        return jax.tree.map(put, running, batch)

    return placement.on_each(local, running, batch, slots)


@jit_per_shape(donate_argnames="state")
def advance(
    placement: Placement,
    decoder: Flattened,
    loop: Loop,
    state: State,
    free: Int[Array, " device"],
) -> State:
    """All devices step on until each has its number of free slots."""

    def step(state: State, loop: Loop, decoder: Flattened) -> State:
        return step_unless_done(decoder.whole(), loop, state)

    return lax.while_loop(
        lambda state: (state.done.reshape(len(free), -1).sum(axis=1) < free).any(),
        lambda state: placement.on_each(step, state, loop, shared=decoder),
        state,
    )
