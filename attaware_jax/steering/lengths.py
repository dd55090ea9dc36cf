"""The length to aim for: a budget's own, or one that is asked in tokens, words or sentences."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.budgets.edits import Budget, with_length
from attaware_jax.errors import AttawareError
from attaware_jax.methods.table import FAULT, HEADROOM
from attaware_jax.models.tokenizer import Tokenized
from attaware_jax.ranking import NearLength, NoPadding, Ranker
from attaware_jax.search.kinds import Kind
from attaware_jax.search.length import LengthRule, OfferStop
from attaware_jax.steering.request import Request
from attaware_jax.text.sentences import Unit
from attaware_jax.validation import Count, check_value

_NEARNESS = 50.0  # As much as expected overlap, so a miss of 1 % costs a point of it.
_USUAL_SENTENCE, _LONG_SENTENCE = 18, 50  # Tokens.
_FEW_SENTENCES = 60  # Tokens. A chat model's long sentences seldom end near so short a length.


def length(request: Request, given: Any) -> Request:
    return aim(request, check_value("length", given, Count), request.options.length_unit)


def aim(request: Request, count: float, unit: Unit) -> Request:
    """At `count`, or at as much as the source can fill. The budget is scaled to that."""
    lowest, cap = request.named.get("min_length", 0), request.longest_cap
    if unit == "sentences":
        count = min(count, _sentences_read(request))
    tokens = in_tokens(request, [request.source], count, unit)
    if not lowest <= tokens < cap:
        raise AttawareError(
            f"length asks for {tokens:.0f} tokens, but min_length, max_length and the model "
            f"allow {lowest} to {cap - 1}. Change one of them."
        )
    terms: list[tuple[float, Ranker]]
    if unit == "sentences":
        longest, terms = count * _LONG_SENTENCE, [(FAULT, NearLength())]
    else:
        filled = min(tokens, max(request.size, lowest))
        count, tokens, longest = count * filled / tokens, filled, 1.5 * filled
        terms = [(_NEARNESS, NearLength()), (FAULT / 10, NoPadding())]
    room = max(request.method.max_length or 0, min(math.ceil(longest) + 24, cap))
    request = request.with_method(
        min_length=0, max_length=room, stopping="length", length_rule=True
    )
    request = replace(request.with_terms(*terms), target=(count, unit), target_tokens=tokens)
    if request.model.generation.runs_on and tokens < _FEW_SENTENCES and unit != "sentences":
        offer = OfferStop(_rule(request, count, unit))
        request = replace(request, constraints=(*request.constraints, offer))
    return request


def in_tokens(request: Request, sources: Sequence[Tokenized], count: float, unit: Unit) -> float:
    """Words are converted at the document's own rate, and then the special tokens added."""
    if unit == "tokens":
        return count
    read = np.concatenate([each.tokens[each.spans[:, 1] > 0] for each in sources])
    words = 1 + np.count_nonzero(np.asarray(request.kinds.flags)[0, read] & Kind.STARTS_WORD.value)
    rate = len(read) / words if unit == "words" else _USUAL_SENTENCE
    return count * rate + len(request.model.generation.forced_inputs)


def sized(request: Request, budget: Budget, own_length: float) -> Budget:
    """An edited budget at the length to aim for. A predicted one may not outrun its source."""
    is_predicted = request.method.budget != "oracle" and request.given_budget is None
    most = request.size if is_predicted and request.method.length_rule else math.inf
    target = request.target_tokens or min(own_length * request.stretch**is_predicted, most)
    return budget if target == budget.sum() else with_length(budget, target)


def rule_for(request: Request, budget: Budget | None) -> LengthRule | None:
    if request.target:
        return _rule(request, *request.target)
    return None if budget is None else _rule(request, budget.sum(), "tokens")


def cap_for(request: Request, budget: Budget | None) -> int:
    """A long budget raises `max_length`."""
    is_raised = budget is not None and request.method.is_guided and np.isfinite(budget.sum())
    wanted = math.ceil(HEADROOM * np.sum(budget)) + 1 if is_raised else 0  # type: ignore[arg-type]
    return min(max(wanted, request.method.max_length or 0), request.longest_cap)


def _rule(request: Request, count: float, unit: Unit) -> LengthRule:
    return LengthRule(request.kinds, np.array([count], np.float32), unit)


def _sentences_read(request: Request) -> int:
    owners = request.prose.sentence_of(request.source.spans)
    return max(len(np.unique(owners[owners >= 0])), 1)
