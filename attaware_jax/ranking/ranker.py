"""A ranker, sums of rankers, and the one rule that chooses a winner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float

from attaware_jax.errors import AttawareError
from attaware_jax.ranking.hypothesis import Context, Hypothesis
from attaware_jax.validation import check_value, shown


class Ranker(Protocol):
    """Any function or object that scores one document's hypotheses."""

    def __call__(self, hypotheses: Sequence[Hypothesis], context: Context, /) -> Any:
        """A number for each hypothesis. The highest wins."""


@dataclass(frozen=True)
class Weighted:
    """A ranker that adds others up. `weighted` makes it.

    Attributes:
        terms: Its `(weight, ranker)` pairs.
    """

    terms: tuple[tuple[float, Ranker], ...]

    def __call__(self, hypotheses: Sequence[Hypothesis], context: Context) -> list[float]:
        total = np.zeros(len(hypotheses))
        for weight, ranker in sorted(self.terms, key=lambda term: _reads_best_first(term[1])):
            order = np.argsort(
                -total if _reads_best_first(ranker) else np.arange(len(total)), kind="stable"
            )
            total[order] += weight * _scores(ranker, [hypotheses[each] for each in order], context)
        return total.tolist()

    def without(self, *kinds: type) -> "Weighted":
        """The same sum, less its terms of these classes.

        Example:
            >>> ablated = aa.METHODS["attention"].ranker.without(aa.ranking.KnownNames)
        """
        return Weighted(tuple(term for term in self.terms if not isinstance(term[1], kinds)))


def weighted(*terms: tuple[float, Ranker]) -> Weighted:
    """The sum of `(weight, ranker)` pairs, which is a ranker too. A weight of 0 drops its term.

    Example:
        >>> def brevity(hypotheses, context):
        ...     return [-len(each.text) / 1000 for each in hypotheses]
        >>> ranker = aa.ranking.weighted((1.0, aa.ranking.ExpectedOverlap()), (0.5, brevity))
        >>> summary = summarizer.summarize(text, ranker=ranker)
    """
    flat: list[tuple[float, Ranker]] = []
    for term in terms:
        if not (isinstance(term, tuple | list) and len(term) == 2 and _is_ranker(term[1])):
            raise AttawareError(f"A term is {shown(term)}. Give a pair like (1.0, SearchScore()).")
        weight, ranker = check_value("A term's weight", term[0], float), term[1]
        inner = ranker.terms if isinstance(ranker, Weighted) else [(1.0, ranker)]
        flat += [(weight * own, each) for own, each in inner if weight]
    return Weighted(tuple(flat))


def rank(ranker: Ranker, hypotheses: Sequence[Hypothesis], context: Context) -> list[Hypothesis]:
    """The hypotheses with the ranker's scores, best first. Blank ones stay only if all are.

    Example:
        >>> summary = summarizer.summarize(text)
        >>> context = aa.ranking.Context(text, summary.source_spans, summary.budget)
        >>> nearest = aa.ranking.rank(aa.ranking.NearLength(), summary.hypotheses, context)[0]
    """
    hypotheses = [each for each in hypotheses if each.text] or hypotheses
    scores = _scores(ranker, hypotheses, context) if hypotheses else np.zeros(0)
    order = np.argsort(-scores, kind="stable")
    return [replace(hypotheses[place], score=float(scores[place])) for place in order]


def _reads_best_first(ranker: Ranker) -> bool:
    """A costly term comes last, and need not read past the first hypothesis that it accepts."""
    return getattr(ranker, "reads_best_first", False)


def _is_ranker(value: Any) -> bool:
    return callable(value) and not isinstance(value, type)


def _scores(
    ranker: Ranker, hypotheses: Sequence[Hypothesis], context: Context
) -> Float[np.ndarray, " hypothesis"]:
    if not _is_ranker(ranker):
        raise AttawareError(f"The ranker is {shown(ranker)}. Give a function, or an instance.")
    scores = np.asarray(given := ranker(tuple(hypotheses), context))
    if (
        scores.shape != (len(hypotheses),)
        or scores.dtype.kind not in "biuf"
        or any(scores != scores)
    ):
        raise AttawareError(
            f"The ranker gave {shown(given)} for {len(hypotheses)} hypotheses. "
            "Give a list with a number for each, and no NaN."
        )
    return scores.astype(float)
