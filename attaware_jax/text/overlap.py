"""The share of words that a summary can expect to have in common with an unseen reference."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.text.agreement import WORD, words_in

_WORDS_PER_TOKEN = 0.82  # In news summaries.


class Mentions(NamedTuple):
    """A source's words, and how often a reference has each.

    `word` numbers them from 1, on the token that opens them, and is 0 elsewhere.
    `times` is indexed by those numbers.
    """

    word: Int[np.ndarray, "*document source"]
    times: Int[np.ndarray, "*document source"]

    @classmethod
    def of(cls, text: str, spans: Int[np.ndarray, "source 2"], reference: str) -> "Mentions":
        word, numbers = _numbered(text, spans)
        used, times = Counter(words_in(reference)), np.zeros(len(spans), np.int16)
        times[1 : len(numbers) + 1] = [used[each] for each in numbers]
        return cls(word, times)


def expected_overlaps(
    summaries: Sequence[str],
    text: str,
    spans: Int[np.ndarray, "source 2"],
    rates: Float[np.ndarray, "source 2"],
    length: float,
) -> list[float]:
    """Each one's expected unigram F1 with a reference of `length` tokens.

    A word's two rates add up over its places in the source. By the first it is mentioned at all,
    with probability 1 − exp(−rate). The second is the Poisson rate of its further mentions.
    """
    word, numbers = _numbered(text, spans)
    first, further = (np.bincount(word, each) for each in rates[: len(word)].T)

    def overlap(summary: str) -> float:
        counts = Counter(words_in(summary))
        known = [(numbers[each], count) for each, count in counts.items() if each in numbers]
        shared = sum(-np.expm1(-first[i]) * (1 + _capped_mean(further[i], n - 1)) for i, n in known)
        return float(2 * shared / max(counts.total() + _WORDS_PER_TOKEN * length, 1))

    return list(map(overlap, summaries))


def _numbered(
    text: str, spans: Int[np.ndarray, "source 2"]
) -> tuple[Int[np.ndarray, " source"], dict[str, int]]:
    ends = np.maximum.accumulate(spans[:, 1])
    word, numbers = np.zeros(len(spans), np.int32), dict[str, int]()
    for match in WORD.finditer(text, spans[np.argmax(ends > 0), 0], ends[-1]):
        token = ends.searchsorted(match.start(), "right")
        if not word[token] and match.end() > spans[token, 0] and len(numbers) + 1 < len(word):
            word[token] = numbers.setdefault(match[0].casefold(), len(numbers) + 1)
    return word, numbers


def _capped_mean(rate: float, cap: int) -> float:
    """The mean of min(N, cap) for a Poisson N."""
    exactly = np.exp(-rate) * np.cumprod([1, *(rate / np.arange(1, cap))])[:cap]
    return (1 - exactly.cumsum()).sum()
