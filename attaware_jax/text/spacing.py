"""Text with single spaces for all its white space, and the way back to the original."""

import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from attaware_jax.text.sentences import Span

_ODD_GAP = re.compile(r"\s{2,}|[^\S ]")


def collapsed(text: str) -> str:
    return _ODD_GAP.sub(" ", text).strip()


def restored(spans: Int[np.ndarray, "token 2"], text: str) -> Int[np.ndarray, "token 2"]:
    """Spans in `collapsed(text)` as spans in `text`. Those of special tokens stay (0, 0)."""
    places, shifts, last = [-1], [len(text) - len(text.lstrip())], spans.max(initial=0)
    for gap in _ODD_GAP.finditer(text, shifts[0]):
        if gap.start() - shifts[-1] > last:
            break
        places.append(gap.start() - shifts[-1])
        shifts.append(shifts[-1] + len(gap[0]) - 1)
    # A token that opens with a space takes only the last character of the gap.
    starts = spans[:, 0] + np.take(shifts, np.searchsorted(places, spans[:, 0], "right") - 1)
    ends = spans[:, 1] + np.take(shifts, np.searchsorted(places, spans[:, 1], "left") - 1)
    moved = np.column_stack([np.minimum(starts, ends), ends])
    return (moved * (spans[:, 1:] > 0)).astype(np.int32)


def only(text: str, spans: Sequence[Span]) -> str:
    """From the first span to the last, with spaces between them. They are in order and apart."""
    ends = [start for start, _ in spans[:1]] + [end for _, end in spans]
    return "".join(" " * (a - end) + text[a:b] for end, (a, b) in zip(ends, spans, strict=False))
