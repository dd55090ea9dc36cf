"""The ranking term that reads for meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from attaware_jax.checking.claims import Checker
from attaware_jax.checking.sentence import WEAK
from attaware_jax.checking.verifier import verifier_for
from attaware_jax.ranking.hypothesis import Context, Hypothesis
from attaware_jax.text.prose import Prose, listed_sentences


@dataclass(frozen=True)
class Supported:
    """−1 for each weak sentence. It checks hypotheses best first, until one has none.

    In a `weighted` sum, "best" is by the other terms. Those that it never reaches score 0.

    Attributes:
        verifier: As for `Summarizer`. By default the summarizer's own.

    Example:
        >>> usual = aa.METHODS["attention"].ranker
        >>> ranker = aa.ranking.weighted((1, usual), (50, aa.ranking.Supported(None)))
    """

    verifier: Any = ...
    reads_best_first: ClassVar[bool] = True

    def __call__(self, hypotheses: Sequence[Hypothesis], context: Context) -> list[float]:
        verifier = context.verifier if self.verifier is ... else verifier_for(self.verifier)
        check = Checker(context.prose or Prose.of(context.document), verifier)
        scores = [0.0] * len(hypotheses)
        for place, hypothesis in enumerate(hypotheses):
            supports = (each.support for each in check(listed_sentences(hypothesis.text)))
            if not (weak := sum(each is not None and each < WEAK for each in supports)):
                break
            scores[place] = -weak
        return scores
