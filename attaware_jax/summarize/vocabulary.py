"""What each token of a vocabulary means for the ends of words and sentences."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.search.boundaries import Punctuation
from attaware_jax.search.words import Words
from attaware_jax.text.sentences import ABBREVIATIONS

_PATTERNS = {
    "stop": r"(?s).*[.!?。！？]+[\"'’”)\]]*\n*",
    "closing_mark": r"[\"'’”)\]]+",
    "abbreviation": rf" ([A-Za-z]|{ABBREVIATIONS})",
    "letter": r"[A-Za-z]",
    "starts_word": r"(?s)\s.*",
    "ends_line": r"(?s).*\S\n+",
}


def punctuation(pieces: Sequence[str], end_tokens: tuple[int, ...]) -> Punctuation:
    """For one document."""
    tables = {"ends_text": [token in end_tokens for token in range(len(pieces))]}
    for field, pattern in _PATTERNS.items():
        tables[field] = list(map(bool, map(re.compile(pattern).fullmatch, pieces)))
    return Punctuation(*np.array([[tables[field]] for field in Punctuation._fields]))


@lru_cache(maxsize=4)
def punctuation_of(tokenizer: Tokenizer, end_tokens: tuple[int, ...]) -> Punctuation:
    return punctuation([piece.decode(errors="replace") for piece in tokenizer.pieces], end_tokens)


def words(pieces: Sequence[bytes]) -> Words:
    """For one document."""
    opens = [piece[:1].isspace() for piece in pieces]
    is_mark = [piece.isascii() and not piece.isalnum() for piece in pieces]
    return Words(*np.array([[opens], [is_mark]]))


@lru_cache(maxsize=4)
def words_of(tokenizer: Tokenizer) -> Words:
    return words(tokenizer.pieces)
