"""Documents that are encoded together, and the budgets and loops that their tasks call for."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from attaware_jax.budgets.edits import Emphasis, with_length
from attaware_jax.budgets.oracle import oracle_budget
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.budgets.styles import Blend
from attaware_jax.methods.plug_ins import Budgets, PlugIns
from attaware_jax.methods.recipe import Recipe
from attaware_jax.methods.sentences import Cues
from attaware_jax.models.batching import encode_unless_known, pad_stack, prepare_for_decoder
from attaware_jax.models.cache import Memory
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.search.beam import Search
from attaware_jax.search.loop import Hypotheses, Loop
from attaware_jax.search.sharing import keeping_all, replay


class Task(NamedTuple):
    """What one system is to do with one document."""

    recipe: Recipe
    styles: Blend = ()
    reference: Int[np.ndarray, " step"] | None = None
    budget: Float[np.ndarray, " source"] | None = None
    emphasis: Emphasis | None = None
    cues: Cues | None = None


class Job(NamedTuple):
    """A document, with a task for each system. `states` spare the encoder."""

    tokens: Int[np.ndarray, " source"]
    tasks: Sequence[Task]
    states: Float[np.ndarray, "source width"] | None = None


class Run(NamedTuple):
    """A loop, and how each system that it serves reads a row's hypotheses from its result."""

    loop: Loop
    bias: Budgets
    readers: dict[int, Callable[[int, Hypotheses], Hypotheses]]


class Group:
    """`tasks[system][row]`. Whatever several systems need is computed once."""

    def __init__(self, pretrained: Pretrained, jobs: Sequence[Job], positions: int) -> None:
        self.tasks = list(zip(*(job.tasks for job in jobs), strict=True))
        self.samples: dict[tuple[int, int], Hypotheses] = {}
        self._pretrained = pretrained
        self._sources = sources = [job.tokens for job in jobs]
        self._positions = positions
        self._computed: dict[Any, Budgets] = {}
        states = encode_unless_known(pretrained, sources, [job.states for job in jobs])
        self._encoded = prepare_for_decoder(pretrained, sources, states, positions)

    def memory(self, bias: Budgets) -> Memory:
        memory = self._encoded.memory
        return memory._replace(bias=memory.bias + bias) if bias.any() else memory

    def samplings(self) -> Iterator[Run]:
        """A system that wants fewer samples than another takes the first of those."""
        runs: dict[Any, Run] = {}
        counts = [tasks[0].recipe.samples for tasks in self.tasks]
        for system in sorted(np.flatnonzero(counts).tolist(), key=lambda each: -counts[each]):
            loop, bias = self._plug_ins(system).sampling(self._sources), self._bias(system)
            run = runs.setdefault(_digest((loop.replace(beams=1), bias)), Run(loop, bias, {}))
            run.readers[system] = partial(_first, counts[system])
        return iter(runs.values())

    def searches(self, budgets: Sequence[Budgets | None]) -> Iterator[Run]:
        alike: dict[Any, list[int]] = defaultdict(list)
        for system, tasks in enumerate(self.tasks):
            if tasks[0].recipe.searches:
                is_shareable = len(self.tasks) > 1 and _can_share(tasks[0].recipe)
                course = self._course(system, budgets[system], 0) if is_shareable else system
                alike[_digest((course, self._bias(system)))].append(system)
        for systems in alike.values():
            own = {system: self._plug_ins(system).search(budgets[system]) for system in systems}
            first, bias = systems[0], self._bias(systems[0])
            if len(systems) == 1:
                yield Run(own[first], bias, {first: _as_is})
                continue
            minimums = {system: self.tasks[system][0].recipe.min_length for system in systems}
            low, high = min(minimums.values()), max(minimums.values())
            loop = keeping_all(self._course(first, budgets[first], low), high, high - low)
            readers = {
                system: partial(_replay, own[system], minimums[system]) for system in systems
            }
            yield Run(loop, bias, dict(readers))

    def budget(self, system: int, rows: int) -> Budgets | None:
        """Rows from `rows` on are filler, and have no samples."""
        if self.tasks[system][0].recipe.budget is None:
            return None
        budgets = []
        for row, task in enumerate(self.tasks[system]):
            budget = self._unedited(system, min(row, rows - 1))[: len(self._sources[row])]
            if task.emphasis:
                budget = task.emphasis.edit(budget)
            length = task.recipe.length
            budgets.append(budget if length is None else with_length(budget, length))
        return pad_stack(budgets, self._positions)

    def _unedited(self, system: int, row: int) -> Float[np.ndarray, " source"]:
        task = self.tasks[system][row]
        if task.budget is not None:
            return task.budget
        if task.recipe.budget == "samples":
            return np.asarray(self.samples[system, row].spent).mean(axis=0)
        if task.recipe.budget == "oracle":
            return self._oracle([each.reference for each in self.tasks[system]])[row]
        return np.sum([weight * self._predicted(each)[row] for each, weight in task.styles], axis=0)

    def _predicted(self, predictor: Predictor) -> Budgets:
        if predictor not in self._computed:
            self._computed[predictor] = np.array(predictor(self._pretrained, self._encoded))
        return self._computed[predictor]

    def _oracle(self, references: list[Any]) -> Budgets:
        key = _digest(references)
        if key not in self._computed:
            budget = oracle_budget(self._pretrained, self._encoded.memory, references)
            self._computed[key] = np.array(budget)
        return self._computed[key]

    def _plug_ins(self, system: int) -> PlugIns:
        tasks = self.tasks[system]
        cues = [task.cues for task in tasks if task.cues]
        return PlugIns(self._pretrained, [task.recipe for task in tasks], cues)

    def _course(self, system: int, budget: Budgets | None, min_length: int) -> Search:
        """A system's search without its final ranking."""
        plug_ins = self._plug_ins(system).with_minimum(min_length)
        return plug_ins.search(budget).replace(scorer=plug_ins.guide(budget))

    def _bias(self, system: int) -> Budgets:
        none = np.zeros(0, np.float32)
        biases = [task.emphasis.bias() if task.emphasis else none for task in self.tasks[system]]
        return pad_stack(biases, self._positions)


def _can_share(recipe: Recipe) -> bool:
    is_plain = recipe.length is None and recipe.scorer is None
    return is_plain and recipe.stopping == "finished" and recipe.min_length < recipe.max_length


def _as_is(row: int, hypotheses: Hypotheses) -> Hypotheses:
    return hypotheses


def _first(count: int, row: int, samples: Hypotheses) -> Hypotheses:
    return Hypotheses(*(array[:count] for array in samples))


def _replay(search: Search, min_length: int, row: int, kept: Hypotheses) -> Hypotheses:
    search = jax.tree.map(lambda leaf: leaf[row : row + 1] if np.ndim(leaf) else leaf, search)
    found = replay(search, min_length, jax.tree.map(lambda array: array[None], kept))
    return jax.tree.map(lambda array: np.array(array)[0], found)


def _digest(tree: Any) -> tuple[Any, ...]:
    leaves, structure = jax.tree.flatten(tree)
    return structure, *(hashlib.sha256(np.asarray(leaf).tobytes()).digest() for leaf in leaves)
