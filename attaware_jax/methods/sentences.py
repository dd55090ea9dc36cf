"""What the search needs to know of sentences, as arrays of tokens."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from attaware_jax.budgets.edits import Emphasis, covered
from attaware_jax.models.tokenizer import Source, Tokenizer
from attaware_jax.search.sentences import Punctuation
from attaware_jax.text.sentences import ABBREVIATIONS, sentence_spans

_SENTENCES, _OPENING, _OWN_TOKENS = 4, 4, 16
_PATTERNS = {
    "stop": r"(?s).*[.!?。！？]+[\"'’”)\]]*",
    "closing_mark": r"[\"'’”)\]]+",
    "abbreviation": rf" ([A-Za-z]|{ABBREVIATIONS})",
    "letter": r"[A-Za-z]",
    "starts_word": r"(?s)\s.*",
}


class Cues(NamedTuple):
    """One document's fields of `Propose`."""

    openings: Int[np.ndarray, "sentence token"]
    own_tokens: Int[np.ndarray, "sentence own"]
    log_prob: Float[np.ndarray, ""]


def cues_for(tokenizer: Tokenizer, text: str, source: Source, emphasis: Emphasis) -> Cues:
    """For the first few sentences that the focus touches and that are not avoided."""
    openings, own_tokens = (np.full((_SENTENCES, n), -1, np.int32) for n in (_OPENING, _OWN_TOKENS))
    first, last = source.spans[source.spans[:, 1] > 0][[0, -1], [0, 1]]
    spans = ((first + start, first + end) for start, end in sentence_spans(text[first:last]))
    sentences = ((span, covered(source.spans, [span])) for span in spans)
    wanted = [
        (span, mask)
        for span, mask in sentences
        if emphasis.focus[mask].any() and not emphasis.avoid[mask].any()
    ]
    for row, ((start, end), mask) in enumerate(wanted[:_SENTENCES]):
        opening = tokenizer.words(" " + " ".join(text[start:end].split()), _OPENING).tokens
        own = np.setdiff1d(source.tokens[mask], source.tokens[~mask])[-_OWN_TOKENS:]
        if len(opening) == _OPENING:
            openings[row], own_tokens[row, : len(own)] = opening, own
    return Cues(openings, own_tokens, np.array(min(emphasis.focus_strength - 1, 0) * 8, np.float32))


def punctuation(pieces: Sequence[str], end_token: int) -> Bool[np.ndarray, "field vocab"]:
    tables = {"ends_text": [token == end_token for token in range(len(pieces))]}
    for field, pattern in _PATTERNS.items():
        tables[field] = list(map(bool, map(re.compile(pattern).fullmatch, pieces)))
    return np.array([tables[field] for field in Punctuation._fields])


@lru_cache(maxsize=4)
def punctuation_of(tokenizer: Tokenizer, end_token: int) -> Bool[np.ndarray, "field vocab"]:
    return punctuation(tokenizer.pieces(), end_token)
