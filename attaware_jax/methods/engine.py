"""Runs jobs over many documents: tokens → encoder states → samples → budget → search."""

import gc
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from attaware_jax.ahead import one_ahead
from attaware_jax.errors import AttawareError, AttawareWarning, is_out_of_memory
from attaware_jax.methods.group import Group, Job, Run
from attaware_jax.methods.schedule import PoolPlan, plan_pools
from attaware_jax.models.cache import Memory
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.protocol import Model
from attaware_jax.search.loop import Hypotheses, Loop, State
from attaware_jax.search.pool import Pools
from attaware_jax.search.sampling import Sampling


class Outcome(NamedTuple):
    """What one system made of job number `job`. The arrays may still be padded."""

    job: int
    system: int
    budget: Float[np.ndarray, " source"] | None
    samples: Hypotheses | None
    searched: Hypotheses | None = None


# Owns a slot of a pool, and says what follows from its result.
Next = Callable[[Hypotheses], Iterator[Outcome]]


class Engine:
    def __init__(self, pretrained: Pretrained, batch_size: int) -> None:
        self.pretrained = pretrained
        self.batch_size = batch_size

    def run(
        self, jobs: Sequence[Job], skip: Container[int] = ()
    ) -> Iterator[tuple[int, list[Outcome]]]:
        """Each job's outcomes once all are there. Running out of memory halves the batch.

        Skipped jobs still count in the plan, so the others get the very same shapes and sums.
        """
        wanted: dict[int, dict[int, Outcome]] = {i: {} for i in range(len(jobs)) if i not in skip}
        while wanted:
            try:
                for plan in plan_pools(jobs, self.batch_size, self.pretrained):
                    for outcome in _Flow(self.pretrained, plan).run(jobs, wanted):
                        found = wanted.get(outcome.job, {})
                        found[outcome.system] = outcome
                        if outcome.job in wanted and len(found) == len(jobs[outcome.job].tasks):
                            del wanted[outcome.job]
                            yield outcome.job, [found[system] for system in sorted(found)]
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                self._halve_batch(len(jobs))
            if wanted:
                gc.collect()  # The failed pool's buffers hang on the traceback.

    def _halve_batch(self, documents: int) -> None:
        tried = min(self.batch_size, documents)
        if tried <= len(self.pretrained.placement):
            raise AttawareError(
                "Not enough memory for one document at a time. Free some, use fewer beams, "
                "or choose a narrower precision."
            ) from None
        self.batch_size = tried // 2
        message = f"Out of memory; going on with a batch size of {self.batch_size}."
        warnings.warn(message, AttawareWarning, stacklevel=2)


class _Flow:
    """Carries a plan's groups through the sampling pools, and from there through the searches."""

    def __init__(self, pretrained: Pretrained, plan: PoolPlan) -> None:
        self._pretrained = pretrained
        self._plan = plan
        self._samplers: Pools[Next] = Pools(pretrained.model, pretrained.placement.split)
        self._searchers: Pools[Next] = Pools(pretrained.model, pretrained.placement.split)

    def run(self, jobs: Sequence[Job], wanted: Container[int]) -> Iterator[Outcome]:
        def encode(numbers: list[int]) -> tuple[Group, list[int]]:
            filled = numbers + numbers[-1:] * (self._plan.group_size - len(numbers))
            members = [jobs[number] for number in filled]
            return Group(self._pretrained, members, self._plan.positions), numbers

        # The encoder waits for arithmetic and the search for memory, so they overlap well.
        groups = [each for each in self._plan.groups if any(number in wanted for number in each)]
        for group, numbers in one_ahead(encode, groups):
            yield from self._sample(group, numbers)
        yield from _follow(self._samplers.drain())
        yield from _follow(self._searchers.drain())

    def _sample(self, group: Group, numbers: list[int]) -> Iterator[Outcome]:
        runs = list(group.samplings())
        expected = len(numbers) * sum(len(run.readers) for run in runs)

        def keep(run: Run, row: int, samples: Hypotheses) -> Iterator[Outcome]:
            group.samples |= {
                (system, row): read(row, samples) for system, read in run.readers.items()
            }
            if len(group.samples) == expected:
                yield from self._search(group, numbers)

        for run in runs:
            owners = [partial(keep, run, row) for row in range(len(numbers))]
            slots = self._plan.slots_for_samples(run.loop.beams)
            yield from self._admit(self._samplers, slots, group, run, owners)
        if not runs:
            yield from self._search(group, numbers)

    def _search(self, group: Group, numbers: list[int]) -> Iterator[Outcome]:
        budgets = [group.budget(system, len(numbers)) for system in range(len(group.tasks))]
        outcomes = [
            [
                Outcome(
                    job, i, None if budget is None else budget[row], group.samples.get((i, row))
                )
                for i, budget in enumerate(budgets)
            ]
            for row, job in enumerate(numbers)
        ]
        for system, tasks in enumerate(group.tasks):
            if not tasks[0].recipe.searches:
                yield from (each[system] for each in outcomes)
        for run in group.searches(budgets):
            owners = [partial(_complete, run, row, each) for row, each in enumerate(outcomes)]
            # A cap that a budget has raised is rare, and would leave a full pool mostly idle.
            recipe = group.tasks[next(iter(run.readers))][0].recipe
            is_usual = run.loop.capacity == recipe.usual_capacity
            slots = self._plan.slots if is_usual else self._plan.group_size
            yield from self._admit(self._searchers, slots, group, run, owners)

    def _admit(
        self, pools: Pools[Next], slots: int, group: Group, run: Run, owners: Sequence[Next]
    ) -> Iterator[Outcome]:
        loop = self._pretrained.placement.split(run.loop)
        state = _start(self._pretrained.model, loop, group.memory(run.bias))
        return _follow(pools.admit(slots, owners, loop, state))


@jax.jit
def _start(model: Model, loop: Loop, memory: Memory) -> State:
    cache = model.init_cache(memory, loop.beams, loop.capacity, apart=isinstance(loop, Sampling))
    return loop.init(cache, source_length=memory.bias.shape[1])


def _complete(run: Run, row: int, outcomes: list[Outcome], found: Hypotheses) -> Iterator[Outcome]:
    for system, read in run.readers.items():
        yield outcomes[system]._replace(searched=read(row, found))


def _follow(finished: Iterator[tuple[Next, Any]]) -> Iterator[Outcome]:
    for owner, hypotheses in finished:
        yield from owner(hypotheses)
