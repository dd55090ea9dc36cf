"""Requests through the array level: encode → budget → search → rank.

A batch is `requests[row][system]`, where a row's requests read one source. Whatever several of
them need is computed once.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np

from attaware_jax.budgets.edits import Budget
from attaware_jax.budgets.networks import Forecast
from attaware_jax.budgets.oracle import oracle_budget
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.padding import capacity_for, pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.prefetch import prefetch
from attaware_jax.ranking import Context, hypotheses_of, rank
from attaware_jax.ranking.hypothesis import Hypothesis
from attaware_jax.scheduler.batching import kind_of, split
from attaware_jax.scheduler.encoding import States, encode
from attaware_jax.scheduler.plan import PoolPlan
from attaware_jax.scheduler.scheduler import Biased, Key, Scheduler
from attaware_jax.search.length import EARLIEST
from attaware_jax.search.loop import Hypotheses, Loop
from attaware_jax.steering.lengths import sized
from attaware_jax.steering.loops import sampling_for, search_for, usual_loops
from attaware_jax.steering.request import Request

Rows = Mapping[int, Sequence[Request]]


class Outcome(NamedTuple):
    """A request's hypotheses, best first. `states` are kept for citing."""

    request: Request
    context: Context
    hypotheses: list[Hypothesis]
    states: States


@dataclass
class _Batch:
    numbers: list[int]
    requests: dict[Key, Request]
    source: Encoded
    samples: dict[Key, Hypotheses] = field(default_factory=dict)
    forecasts: dict[Key, Any] = field(default_factory=dict)
    states: dict[Key, States] = field(default_factory=dict)


def _decode(
    scheduler: Scheduler, rows: Rows, plan: PoolPlan
) -> Iterator[tuple[int, list[Outcome]]]:
    """Each stage takes a batch when it has room, so all of them are under way at once."""
    run = partial(scheduler.run, slots=partial(_slots, plan, rows))

    # Encode. It waits for arithmetic and the search for memory, so they overlap well.
    encoded = prefetch(partial(_encoded, scheduler.placement, plan, rows), plan.batches)
    # Budget: from a predictor, a reference, or the model's own samples.
    sampled = run((batch, batch.source, _samplings(batch)) for batch in encoded)
    budgeted = (_with_budgets(batch, samples) for batch, samples in sampled)
    # Search.
    searched = run(map(_searches, budgeted))
    # Rank.
    for batch, found in searched:
        for row, number in enumerate(batch.numbers):
            keys = [(row, system) for system in range(len(rows[number]))]
            yield number, [_ranked(batch, key, found.get(key)) for key in keys]


def decode(
    scheduler: Scheduler, documents: Mapping[int, Mapping[Any, Request]], skip: Container[int] = ()
) -> Iterator[tuple[int, dict[Any, Outcome]]]:
    """Each document's number and outcomes, as they finish. A request's name is (system, part)."""
    # Requests that read a document in different ways cannot share its encoding.
    groups: dict[tuple[int, ...], dict[int, list[Request]]] = defaultdict(dict)
    owners: list[tuple[int, list[Any]]] = []
    for number, requests in documents.items():
        by_source = defaultdict(list)
        for name, request in requests.items():
            by_source[name[1:], request.source.tokens.tobytes()].append(name)
        for names in by_source.values():
            groups[tuple(name[0] for name in names)][len(owners)] = [requests[n] for n in names]
            owners.append((number, names))
    skipped = {row for row, (number, _) in enumerate(owners) if number in skip}
    found: dict[int, dict[Any, Outcome]] = defaultdict(dict)
    for rows in groups.values():
        kinds = {
            row: (kind_of([*map(usual_loops, requests)]), len(requests[0].source.tokens))
            for row, requests in rows.items()
        }
        for row, outcomes in scheduler.map(partial(_decode, scheduler, rows), kinds, skipped):
            number, names = owners[row]
            found[number].update(zip(names, outcomes, strict=True))
            if len(found[number]) == len(documents[number]):
                yield number, dict(sorted(found.pop(number).items()))


def _encoded(placement: Placement, plan: PoolPlan, rows: Rows, numbers: list[int]) -> _Batch:
    """With the user's constraints. Filler rows make its source whole."""
    firsts = [rows[number][0] for number in numbers + numbers[-1:] * (plan.rows - len(numbers))]
    model, tokenizer, sources = firsts[0].model, firsts[0].tokenizer, [r.source for r in firsts]
    source = encode(model, tokenizer, placement, sources, [each.states for each in firsts])
    batch = _Batch(numbers, {}, source.padded(plan.source_length))
    for system, requests in enumerate(zip(*(rows[number] for number in numbers), strict=True)):
        made = requests[0].named.get("constraints", ())
        if callable(made):
            made = made(tokenizer.pad(sources[: len(numbers)], plan.source_length).tokens)
        listed = tuple(made) if isinstance(made, list | tuple) else (made,)
        for row, more in enumerate(split(listed, len(numbers), "constraints")):
            constraints = requests[row].constraints + more
            batch.requests[row, system] = replace(requests[row], constraints=constraints)
    return batch


def _samplings(batch: _Batch) -> dict[Key, Biased]:
    return {key: (sampling_for(r), r.bias) for key, r in batch.requests.items() if r.method.samples}


def _with_budgets(batch: _Batch, samples: dict[Key, Hypotheses]) -> _Batch:
    source, requests = batch.source, batch.requests
    model, tokenizer = requests[0, 0].model, requests[0, 0].tokenizer
    predicted: dict[int, Any] = {}

    def forecast(predictor: Any) -> Any:
        if id(predictor) not in predicted:
            is_ours = isinstance(predictor, Predictor)
            made = (
                predictor.forecast(model, source) if is_ours else Forecast(predictor(model, source))
            )
            predicted[id(predictor)] = jax.device_get(made)
        return predicted[id(predictor)]

    @cache
    def oracle() -> np.ndarray:
        given = {row: r.reference for (row, _), r in requests.items() if r.reference is not None}
        targets = tokenizer.targets([given.get(row, "") for row in range(len(source.mask))])
        return np.array(oracle_budget(model, source, *Placement.of(model).split(targets)))

    def unedited(key: Key, request: Request) -> Budget:
        if request.given_budget is not None:
            return request.given_budget
        if request.method.budget == "samples":
            return np.asarray(samples[key].spent).mean(axis=0)
        if request.method.budget == "oracle":
            return oracle()[key[0]]
        return np.sum(
            [w * np.asarray(forecast(p).budget)[key[0]] for p, w in request.styles], axis=0
        )

    for key, request in requests.items():
        size, rates = len(request.source.tokens), None
        if request.method.budget:
            edited = budget = np.array(unedited(key, request)[:size], np.float32)
            for edit in request.edits:
                edited = edit(edited)
            if request.styles and getattr(heaviest := request.styles[0][0], "ranks", False):
                kept = 1 - request.avoided * min(request.options.avoid_strength, 1)
                rates = forecast(heaviest).rates[key[0], :size] * np.c_[kept]
            batch.forecasts[key] = sized(request, edited, budget.sum()), rates
        if request.options.cite:
            states = model.network.keep(source.states, source.cross_kv)
            batch.states[key] = np.asarray(states)[key[0], :size]
    return replace(batch, samples=samples)


def _searches(batch: _Batch) -> tuple[_Batch, Encoded, dict[Key, Biased]]:
    """The batch lets go of its source, so that the source is freed once its searches start."""
    searches, length, count = dict[Key, Biased](), batch.source.length, len(batch.numbers)
    for system in range(len(batch.requests) // count):
        keys, first = [(row, system) for row in range(count)], batch.requests[0, system]
        if first.method.scorer is None:
            continue
        budgets, scorers = [batch.forecasts.get(key, [None])[0] for key in keys], [None] * count
        if make := first.named.get("scorer"):
            stacked = None if budgets[0] is None else pad_stack(budgets, length)
            scorers = split(make(stacked), count, "scorer")
        for key, budget, scorer in zip(keys, budgets, scorers, strict=True):
            request = batch.requests[key]
            searches[key] = search_for(request, budget, length, scorer), request.bias
    return replace(batch, source=None), batch.source, searches  # type: ignore[arg-type]


def _ranked(batch: _Batch, key: Key, searched: Hypotheses | None) -> Outcome:
    request, (budget, rates) = batch.requests[key], batch.forecasts.get(key, (None, None))
    method, (length, unit) = request.method, request.target or (None, "tokens")

    def decoded(found: Hypotheses | None) -> list[Hypothesis]:
        own = found and found._replace(spent=found.spent[:, : len(request.source.tokens)].copy())
        return hypotheses_of(own, request.tokenizer) if own else []

    hypotheses, samples = decoded(searched), decoded(batch.samples.get(key))
    # Samples garble more than beams, so they only vote if a better budget led the search.
    if method.samples_compete and method.budget in (None, "samples"):
        least = EARLIEST * budget.sum() if budget is not None and method.length_rule else 0
        hypotheses += [each for each in samples if len(each.tokens) >= least]
    source = request.prose.text, request.prose.from_original(request.source.spans)
    checking = request.verifier, request.prose
    context = Context(*source, budget, rates, samples, length, unit, request.focus, *checking)
    return Outcome(
        request, context, rank(method.ranker, hypotheses, context), batch.states.get(key)
    )


def _slots(plan: PoolPlan, rows: Rows, loop: Loop) -> int:
    """A cap that a budget has raised is rare, and would leave a full pool mostly idle."""
    usual = (capacity_for((r.method.max_length or 0) - 1) for r in rows[plan.batches[0][0]])
    return plan.slots_for(loop) if loop.capacity in usual else plan.rows
