"""Passes over the best-scoring hypothesis for a runner-up with fewer faults."""

from attaware_jax.budgets.edits import Budget
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.summary import Hypothesis, length_of
from attaware_jax.text.sentences import split_sentences
from attaware_jax.text.support import share_found, unsupported

_STUB, _PADDING = 0.5, 0.6  # Shares of the budget, and of a sentence's words that the source has.


def soundest_first(
    request: Request, hypotheses: list[Hypothesis], budget: Budget | None
) -> list[Hypothesis]:
    best, *others = hypotheses
    if any(faults(request, best, budget)):
        whole = (each for each in others if each.text and not each.hit_cap)
        best = min([best, *whole], key=lambda each: faults(request, each, budget))
    return [best, *(each for each in hypotheses if each is not best)]


def faults(request: Request, one: Hypothesis, budget: Budget | None) -> tuple[int, ...]:
    """Counts, with the gravest kind first."""
    is_guarded, asked = request.has("length"), request.length_asked
    is_stub = budget is not None and len(one.tokens) < _STUB * budget.sum()
    is_counted = request.options.length_unit == "sentences"
    return (
        is_guarded and request.method.votes and is_stub,
        len(unsupported(one.text, request.text)) if request.has("names") and request.text else 0,
        abs(length_of(one, "sentences") - asked) if is_counted and asked else 0,
        _padding(one.text, request.text) if is_guarded and request.length and request.text else 0,
    )


def _padding(summary: str, document: str) -> int:
    """A model that is made to go on when it has said all writes words of its own."""
    return sum(share_found(each, document) < _PADDING for each in split_sentences(summary))
