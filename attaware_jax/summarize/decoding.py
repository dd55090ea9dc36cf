"""Requests through the array level: encode → sample → budget → search.

A batch is `requests[row][system]`. Whatever several systems need is computed once.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jaxtyping import Float

from attaware_jax.budgets.edits import Budget, with_length
from attaware_jax.budgets.networks import Forecast, RankingNetwork
from attaware_jax.budgets.oracle import oracle_budget
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.models.padding import capacity_for, fine_bucket, pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.prefetch import prefetch
from attaware_jax.scheduler.batching import kind_of, split
from attaware_jax.scheduler.plan import PoolPlan
from attaware_jax.scheduler.scheduler import Biased, Key, Scheduler
from attaware_jax.search.loop import Hypotheses, Loop
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.styles import AnyPredictor

Documents = Mapping[int, Sequence[Request]]
Batch = list[Sequence[Request]]


class Outcome(NamedTuple):
    budget: Budget | None
    samples: Hypotheses | None
    searched: Hypotheses | None
    states: Float[np.ndarray, "source width"] | None  # Kept for citing.
    rates: Float[np.ndarray, "source 2"] | None  # To rank by.


def decode(
    scheduler: Scheduler, documents: Documents, skip: Container[int] = (), search: bool = True
) -> Iterator[tuple[int, list[Outcome]]]:
    """Each document's number and its systems' outcomes, as they finish."""
    # Systems that read a document in different ways cannot share its encoding.
    groups: dict[tuple[int, ...], dict[int, list[Request]]] = defaultdict(dict)
    for number, requests in documents.items():
        by_source = defaultdict(list)
        for system, request in enumerate(requests):
            by_source[request.source.tokens.tobytes()].append(system)
        for systems in by_source.values():
            groups[tuple(systems)][number] = [requests[system] for system in systems]
    found: dict[int, dict[int, Outcome]] = defaultdict(dict)
    for shared, group in groups.items():
        kinds = {
            number: (kind_of([*map(usual_loops, requests)]), len(requests[0].source.tokens))
            for number, requests in group.items()
        }
        for number, each in scheduler.map(partial(_decode, scheduler, group, search), kinds, skip):
            found[number].update(zip(shared, each, strict=True))
            if len(found[number]) == len(documents[number]):
                yield number, [outcome for _, outcome in sorted(found.pop(number).items())]


def _decode(
    scheduler: Scheduler, documents: Documents, search: bool, plan: PoolPlan
) -> Iterator[tuple[int, list[Outcome]]]:
    def to_sample(numbers: list[int]) -> tuple[Any, Encoded, dict[Key, Biased]]:
        batch, source = _encoded([documents[n] for n in numbers], plan, scheduler.placement)
        return (numbers, batch, source), source, _samplings(batch)

    def to_search(owner: Any, samples: dict[Key, Hypotheses]) -> tuple[Any, Encoded, Any]:
        numbers, batch, source = owner
        budgets, rates = _budgets(batch, source, samples)
        searches = _searches(batch, budgets, source.length) if search else {}
        return (numbers, budgets, samples, _states(batch, source), rates), source, searches

    # The encoder waits for arithmetic and the search for memory, so they overlap well.
    slots = partial(_slots, plan, documents)
    sampled = scheduler.run(prefetch(to_sample, plan.batches), slots)
    searched = scheduler.run((to_search(*each) for each in sampled), slots)
    for (numbers, budgets, samples, states, rates), found in searched:
        for row, number in enumerate(numbers):
            keys = [(row, system) for system in range(len(documents[number]))]
            parts: Any = budgets, samples, found, states, rates
            yield number, [Outcome(*(part.get(key) for part in parts)) for key in keys]


def encode(
    model: Model,
    tokenizer: Tokenizer,
    placement: Placement,
    sources: Sequence[Tokenized],
    states: Sequence[Float[np.ndarray, "source width"] | None],
) -> Encoded:
    """At the batch's own length, on the model's devices, among which the rows must divide."""
    length = fine_bucket(max(len(each.tokens) for each in sources), model.config.positions)
    known = [each for each in states if each is not None]
    stacked = pad_stack(known, length) if len(known) == len(sources) else None
    return model.encode(*placement.split((*tokenizer.pad(sources, length), stacked)))


def states_of(
    model: Model, tokenizer: Tokenizer, source: Tokenized
) -> Float[np.ndarray, "source width"]:
    placement, size = Placement.of(model), len(source.tokens)
    padded = tokenizer.pad([source] * len(placement), fine_bucket(size, model.config.positions))
    return np.array(model.encoder_states(*placement.split(padded)))[0, :size]


def _encoded(batch: Batch, plan: PoolPlan, placement: Placement) -> tuple[Batch, Encoded]:
    """The batch with the user's constraints, and its source, which filler rows make whole."""
    rows = [requests[0] for requests in batch + batch[-1:] * (plan.rows - len(batch))]
    model, tokenizer, sources = rows[0].model, rows[0].tokenizer, [row.source for row in rows]
    source = encode(model, tokenizer, placement, sources, [row.states for row in rows])
    systems = []
    for requests in zip(*batch, strict=True):
        if make := requests[0].make_constraints:
            made = make(tokenizer.pad(sources[: len(batch)], plan.source_length).tokens)
            listed = tuple(made) if isinstance(made, list | tuple) else (made,)
            own = zip(requests, split(listed, len(batch), "constraints"), strict=True)
            requests = tuple(replace(r, constraints=r.constraints + more) for r, more in own)
        systems.append(requests)
    return list(zip(*systems, strict=True)), source.padded(plan.source_length)


def _samplings(batch: Batch) -> dict[Key, Biased]:
    return {key: (r.sampling(), r.bias) for key, r in _each(batch) if r.config.samples}


def _states(batch: Batch, source: Encoded) -> dict[Key, Float[np.ndarray, "source width"]]:
    sizes = {key: len(r.source.tokens) for key, r in _each(batch) if r.options.cite}
    kept = batch[0][0].model.network.keep(source.states, source.cross_kv) if sizes else None
    return {key: np.asarray(kept)[key[0], :size] for key, size in sizes.items()}


def _budgets(
    batch: Batch, source: Encoded, samples: dict[Key, Hypotheses]
) -> tuple[dict[Key, Budget], dict[Key, np.ndarray]]:
    """With the words' rates, where they will rank."""
    model, tokenizer = batch[0][0].model, batch[0][0].tokenizer
    predicted: dict[int, Any] = {}

    @cache
    def oracle() -> np.ndarray:
        given = {row: r.reference for (row, _), r in _each(batch) if r.reference is not None}
        targets = tokenizer.targets([given.get(row, "") for row in range(len(source.mask))])
        return np.array(oracle_budget(model, source, *Placement.of(model).split(targets)))

    def unedited(key: Key, request: Request) -> Budget:
        if request.given_budget is not None:
            return request.given_budget
        if request.config.budget == "samples":
            return np.asarray(samples[key].spent).mean(axis=0)
        if request.config.budget == "oracle":
            return oracle()[key[0]]
        for predictor, _ in request.styles:
            if id(predictor) not in predicted:
                predicted[id(predictor)] = _forecast(predictor, model, source)
        return np.sum([w * predicted[id(p)].budget[key[0]] for p, w in request.styles], axis=0)

    budgets = {key: _edited(r, unedited(key, r)) for key, r in _each(batch) if r.config.budget}
    rankers = {key: id(r.styles[0][0]) for key, r in _each(batch) if r.ranks_by_overlap}
    return budgets, {key: predicted[ranker].rates[key[0]] for key, ranker in rankers.items()}


def _forecast(predictor: AnyPredictor, model: Model, source: Encoded) -> Any:
    if isinstance(getattr(predictor, "network", None), RankingNetwork):
        return jax.device_get(cast(Predictor, predictor).forecast(model, source))
    return Forecast(cast(Any, np.array(predictor(model, source), np.float32)))


def _edited(request: Request, budget: Budget) -> Budget:
    edited = budget = budget[: len(request.source.tokens)].copy()
    for edit in request.edits:
        edited = edit(edited)
    length = request.length or budget.sum()
    if request.has("length") and request.config.budget in ("predictor", "samples"):
        length = min(length, request.size)
    is_changed = request.edits or request.length is not None or length < budget.sum()
    return with_length(edited, length) if is_changed else budget


def _searches(batch: Batch, budgets: dict[Key, Budget], length: int) -> dict[Key, Biased]:
    searches: dict[Key, Biased] = {}
    for system, requests in enumerate(zip(*batch, strict=True)):
        if requests[0].method.scorer is None:
            continue
        keys, make = [(row, system) for row in range(len(batch))], requests[0].make_scorer
        stacked = pad_stack([budgets[key] for key in keys], length) if keys[0] in budgets else None
        scorers = split(make(stacked), len(batch), "scorer") if make else [None] * len(batch)
        for row, (request, scorer) in enumerate(zip(requests, scorers, strict=True)):
            budget = None if stacked is None else stacked[row, None]
            searches[row, system] = request.search(budget, scorer), request.bias
    return searches


def _each(batch: Batch) -> Iterator[tuple[Key, Request]]:
    return (((row, i), r) for row, requests in enumerate(batch) for i, r in enumerate(requests))


def usual_loops(request: Request) -> list[Loop]:
    """Its loops as far as they are known before its budget is."""
    budget = np.ones((1, 1), np.float32) if request.config.budget else None
    searches = [request.search(budget, None)] if request.method.scorer else []
    return [*searches, *([request.sampling()] if request.config.samples else [])]


def _slots(plan: PoolPlan, documents: Documents, loop: Loop) -> int:
    """A cap that a budget has raised is rare, and would leave a full pool mostly idle."""
    usual = (capacity_for(r.config.max_length - 1) for r in documents[plan.batches[0][0]])
    return plan.slots_for(loop) if loop.capacity in usual else plan.rows
