"""Cuts a document that is longer than the model's window."""

import math
import re
from bisect import bisect_right

import numpy as np

from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.text.sentences import sentence_spans
from attaware_jax.text.spacing import collapsed, restored

_FILL = 0.95  # Leaves room to end each window at a sentence and still keep them alike in size.
_LONGEST_TOKEN = 64  # Characters.
_SPACE = re.compile(r"\s")


def normalised_windows(tokenizer: Tokenizer, positions: int, text: str) -> list[Tokenized]:
    windows = split(tokenizer, positions, collapsed(text))
    spans = restored(np.vstack([window.spans for window in windows]), text)
    borders = np.cumsum([len(window.spans) for window in windows[:-1]], dtype=int)
    return [w._replace(spans=own) for w, own in zip(windows, np.split(spans, borders), strict=True)]


def split(tokenizer: Tokenizer, positions: int, text: str) -> list[Tokenized]:
    """Windows of about one size that end where sentences do, with spans in the whole text."""
    ends = [end for _, end in sentence_spans(text)]
    left, start, windows = tokenizer.words(text, 0).cut, 0, []
    overhead = len(tokenizer.tokenize("").tokens)
    while start < ends[-1]:
        start = next(index for index in range(start, len(text)) if not text[index].isspace())
        ahead = text[start : start + positions * _LONGEST_TOKEN]
        _, cut, spans = tokenizer.tokenize(ahead)
        end = start + len(ahead)
        if cut or end < ends[-1]:
            starts = start + np.r_[0, spans[spans[:, 1] > 0, 0]]
            share = int(max(left, 1) / math.ceil(max(left, 1) / (_FILL * (positions - overhead))))
            end = max(int(starts[-1]), start + 1) if cut else end
            borders = ends[bisect_right(ends, start) : bisect_right(ends, end)]
            borders = borders or [m.start() for m in _SPACE.finditer(text, start, end)] or [end]
            end = borders[np.abs(borders - starts[min(share, len(starts) - 1)]).argmin()]
        window = tokenizer.tokenize(text[start:end])
        windows.append(window._replace(spans=window.spans + start * (window.spans[:, 1:] > 0)))
        left, start = left - (len(window.tokens) - overhead), end
    return windows
