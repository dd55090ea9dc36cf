"""How likely a document is to bear a sentence out, from signals that cost no second model."""

from collections.abc import Container, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from attaware_jax.text.grounding import unsupported
from attaware_jax.text.words import FUNCTION_WORD, WORD

_STEM = 5  # Letters.
_LEAST_SURPRISE = 0.05
_SURPRISE_OF_A_COPY = (0.0, 1.5)  # At most, as a mean and at worst.
# From `python -m decode.citations`.
_INTERCEPT = 0.933
_PLAIN = [-1.401, -0.811, 0.723, 0.414, 0.32, -0.002, 0.73]
_BY_COPYING = [-0.223, -0.375, 0.157, -0.173, 0.365, 0.724, -0.467]
WEIGHTS = np.array([_INTERCEPT, *_PLAIN, *_BY_COPYING])


class Signals(NamedTuple):
    """A surprise is the logarithm of a token's −log p. `names` is 0 or 1. The rest are shares."""

    mean_surprise: float
    worst_surprise: float
    words_found: float
    pairs_found: float
    pairs_in_best_source: float
    best_share: float
    names: float  # Whether the document has all of its names and numbers.

    def features(self) -> Float[np.ndarray, " feature"]:
        """Each again by how much is copied: surprise is normal in a paraphrase, not in a splice.

        What stands word for word in one source is no less true for being unexpected.
        """
        values = np.array(self)
        if self.pairs_in_best_source == 1:
            values[:2] = np.minimum(values[:2], _SURPRISE_OF_A_COPY)
        return np.array([1, *values, *(self.pairs_found * values)])

    def support(self) -> float:
        return float(1 / (1 + np.exp(-WEIGHTS @ self.features())))


class Wording:
    """A document's words and pairs of words, in any letter case and with any ending."""

    def __init__(self, document: str) -> None:
        words = _stems(WORD.findall(document))
        self._document = document
        self._words, self._pairs = set(words), set(pairwise(words))

    def signals(
        self,
        sentence: str,
        log_probabilities: Float[np.ndarray, " step"],
        best_source: str,
        best_share: float,
    ) -> Signals:
        words = WORD.findall(sentence)
        content = _stems([word for word in words if not FUNCTION_WORD.fullmatch(word)])
        pairs = list(pairwise(_stems(words)))
        in_source = Wording(best_source)
        surprises = _LEAST_SURPRISE - (log_probabilities if len(log_probabilities) else np.zeros(1))
        return Signals(
            mean_surprise=float(np.log(surprises.mean())),
            worst_surprise=float(np.log(surprises.max())),
            words_found=_found(content, self._words),
            pairs_found=_found(pairs, self._pairs),
            pairs_in_best_source=_found(pairs, in_source._pairs)
            if pairs
            else _found(content, in_source._words),
            best_share=best_share,
            names=float(not unsupported(sentence, self._document)),
        )


def _stems(words: Sequence[str]) -> list[str]:
    return [word.casefold()[:_STEM] if word.isalpha() else word.replace(",", "") for word in words]


def _found(wanted: Sequence[Any], known: Container[Any]) -> float:
    return sum(each in known for each in wanted) / max(len(wanted), 1)
