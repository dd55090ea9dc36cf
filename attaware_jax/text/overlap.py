"""The share of words that a summary can expect to have in common with an unseen reference."""

import math
import re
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

    mentioned, further = (-np.expm1(-first)).tolist(), further.tolist()

    def overlap(summary: str) -> float:
        counts = Counter(words_in(summary))
        known = [(numbers[each], count) for each, count in counts.items() if each in numbers]
        shared = sum(mentioned[i] * (1 + _capped_mean(further[i], n - 1)) for i, n in known)
        return float(2 * shared / max(counts.total() + _WORDS_PER_TOKEN * length, 1))

    return list(map(overlap, summaries))


def _numbered(
    text: str, spans: Int[np.ndarray, "source 2"]
) -> tuple[Int[np.ndarray, " source"], dict[str, int]]:
    """A token opens at most one word."""
    ends = np.maximum.accumulate(spans[:, 1])
    matches = list(WORD.finditer(text, spans[np.argmax(ends > 0), 0], ends[-1]))
    tokens = ends.searchsorted(list(map(re.Match.start, matches)), "right")
    read = np.flatnonzero(np.array(list(map(re.Match.end, matches))) > spans[tokens, 0])
    opened = read[np.diff(tokens[read], prepend=-1) > 0][: len(spans) - 1]
    words = [matches[each][0].casefold() for each in opened.tolist()]
    numbers = {each: number for number, each in enumerate(dict.fromkeys(words), start=1)}
    word = np.zeros(len(spans), np.int32)
    word[tokens[opened]] = list(map(numbers.__getitem__, words))
    return word, numbers


def _capped_mean(rate: float, cap: int) -> float:
    """The mean of min(N, cap) for a Poisson N."""
    total, more, exactly = 0.0, 1.0, math.exp(-rate)
    for count in range(1, cap + 1):
        more -= exactly
        total, exactly = total + more, exactly * rate / count
    return total
