"""Runs each document's own loops in pools that it shares with others of their kind."""

import gc
import time
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Float

from attaware_jax.errors import AttawareError, is_out_of_memory, warn
from attaware_jax.heap import release_freed_memory
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.models.padding import pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.scheduler.batching import concatenate, kind_of
from attaware_jax.scheduler.plan import PoolPlan, plan_pools
from attaware_jax.scheduler.pool import Flattened, Pools
from attaware_jax.search import sharing
from attaware_jax.search.loop import Hypotheses, Loop, State
from attaware_jax.search.programs import jit_per_shape, shape_of

Owner = TypeVar("Owner")
Result = TypeVar("Result")

Key = tuple[int, int]  # A row of the batch, and which of that document's loops.
# A loop for one document, and what to add to the logits of its cross attention.
Biased = tuple[Loop, Float[np.ndarray, " source"] | None]
Readers = dict[Key, sharing.Reader]
Groups = dict[tuple[int, Hashable], dict[int, tuple[Biased, Readers]]]
Wrap = Callable[[Model], Any]  # Gives a user's decoder.

_SECONDS_BETWEEN_RELEASES = 60


class Scheduler:
    def __init__(self, model: Model, batch_size: int, wrap: Wrap | None = None) -> None:
        self.batch_size = batch_size
        self.placement = Placement.of(model)
        self._positions = model.config.positions
        self._next_release = time.monotonic() + _SECONDS_BETWEEN_RELEASES
        # On a GPU a loop holds the thread that called it. With one, all devices keep one order.
        self._driver = None if self.placement.is_cpu else ThreadPoolExecutor(1)
        # Unlike the model, its network compiles alike for all weights of a shape.
        self._decoder = Flattened.of(model.network) if wrap is None else self._wrapped(model, wrap)

    def map(
        self,
        work: Callable[[PoolPlan], Iterable[tuple[int, Result]]],
        documents: Mapping[int, tuple[Hashable, int]],
        skip: Container[int] = (),
    ) -> Iterator[tuple[int, Result]]:
        """Each document's result, from `work` on a plan made by the documents' kinds and lengths.

        Skipped documents still count in the plan, so the others get the very same shapes and sums.
        Running out of memory halves the batch.
        """
        wanted = {number for number in documents if number not in skip}
        while wanted:
            try:
                for plan in plan_pools(documents, self.batch_size, self._positions, self.placement):
                    batches = [each for each in plan.batches if not wanted.isdisjoint(each)]
                    for number, result in work(plan._replace(batches=batches)):
                        if number in wanted:
                            wanted.remove(number)
                            yield number, result
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                self._halve_batch(len(documents))
            if wanted:
                gc.collect()  # The failed pool's buffers hang on the traceback.

    def run(
        self,
        batches: Iterable[tuple[Owner, Encoded, Mapping[Key, Biased]]],
        slots: Callable[[Loop], int],
    ) -> Iterator[tuple[Owner, dict[Key, Hypotheses]]]:
        """Takes batches as the pools have room, and gives each one's owner once its loops end."""
        pools: Pools[Any] = Pools(self._decoder, self.placement, self._driver)
        for owner, source, loops in batches:
            if time.monotonic() > self._next_release:
                release_freed_memory()
                self._next_release = time.monotonic() + _SECONDS_BETWEEN_RELEASES
            collect = partial(_collect, owner, len(loops), {})
            for (_, kind), group in _groups(loops).items():
                loop, state = self._start(source, {row: each for row, (each, _) in group.items()})
                owners = {row: partial(collect, readers) for row, (_, readers) in group.items()}
                for finish, hypotheses in pools.admit(kind, slots(loop), owners, loop, state):
                    yield from finish(hypotheses)
            if not loops:
                yield owner, {}
        for finish, hypotheses in pools.drain():
            yield from finish(hypotheses)

    def _wrapped(self, model: Model, wrap: Wrap) -> Flattened:
        decoder = wrap(model)
        has_methods = hasattr(decoder, "init_cache") and hasattr(decoder, "step")
        if not has_methods or jax.tree_util.all_leaves([decoder]):
            raise AttawareError(
                f"decoder gave a {type(decoder).__name__}. Give an aa.search.PlugIn with the "
                "methods init_cache(source, search) and step(cache, tokens, position)."
            )
        return self.placement.replicate(Flattened.of(decoder))

    def _start(self, source: Encoded, group: Mapping[int, Biased]) -> tuple[Loop, State]:
        filler = next(iter(group.values()))
        loops, biases = zip(
            *(group.get(row, filler) for row in range(len(source.mask))), strict=True
        )
        bias = pad_stack([np.zeros(0, "f4") if b is None else b for b in biases], source.length)
        source = self.placement.split(source)
        loop, bias = self.placement.feed((concatenate(loops), bias))
        start = first_state(shape_of(loop, source.length), self.placement)
        return loop, self.placement.split(start(self._decoder, source, loop, bias))

    def _halve_batch(self, documents: int) -> None:
        tried = min(self.batch_size, documents)
        if tried <= len(self.placement):
            raise AttawareError(
                "Not enough memory for one document at a time. Free some, use fewer beams, "
                "or choose a narrower precision."
            ) from None
        self.batch_size = tried // 2
        warn(f"Out of memory; going on with a batch size of {self.batch_size}.")


@jit_per_shape()
def first_state(
    placement: Placement, decoder: Flattened, source: Encoded, loop: Loop, bias: jax.Array
) -> State:
    state = loop.init(decoder.whole().init_cache(source.with_bias(bias), loop), source.length)
    return placement.on_each(lambda state: state, state)  # Or each device would build all of it.


def _groups(loops: Mapping[Key, Biased]) -> Groups:
    """The fewest sets of loops of one kind, with at most one for each row, that serve all."""
    alike: dict[Hashable, list[Key]] = defaultdict(list)
    has_several = len({which for _, which in loops}) > 1
    for key, (loop, bias) in loops.items():
        alike[key[0], (has_several and sharing.sharing_key(loop, bias)) or key].append(key)
    groups: Groups = defaultdict(dict)
    for keys in alike.values():
        (row, which), bias = keys[0], loops[keys[0]][1]
        loop, readers = sharing.merge([loops[key][0] for key in keys])
        groups[which, kind_of(loop)][row] = (loop, bias), dict(zip(keys, readers, strict=True))
    return groups


def _collect(
    owner: Owner, count: int, found: dict[Key, Hypotheses], readers: Readers, result: Hypotheses
) -> Iterator[tuple[Owner, dict[Key, Hypotheses]]]:
    found |= {key: read(result) for key, read in readers.items()}
    if len(found) == count:
        yield owner, found
