"""Words and numbers, and the English words that carry grammar and no facts."""

import re
from functools import lru_cache

import numpy as np
import Stemmer
from jaxtyping import Bool, Int

WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
FUNCTION_WORD = re.compile(
    "an?|the|and|or|but|as|at|by|for|from|in|into|of|on|to|with|that|this|it|its|s|"
    "is|are|was|were|be|been|has|have|had|will|would|who|which|there",
    re.IGNORECASE,
)
_STEMMER = Stemmer.Stemmer("english", maxCacheSize=0)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Alike for "refund", "Refunds" and "refunded"."""
    return _STEMMER.stemWord(word.casefold()) if word.isalpha() else word.replace(",", "")


def content_stems(text: str) -> list[str]:
    return list(filter(None, map(_content_stem, WORD.findall(text))))


@lru_cache(maxsize=1 << 16)
def _content_stem(word: str) -> str:
    return "" if FUNCTION_WORD.fullmatch(word) else stem(word)


def has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def are_words(text: str, spans: Int[np.ndarray, "token 2"]) -> Bool[np.ndarray, " token"]:
    """Which tokens have a letter or digit. The others are attention sinks."""
    return np.array([has_word(text[start:end]) for start, end in spans], bool)
