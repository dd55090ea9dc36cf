"""Several texts as one string, and the way between its places and theirs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from jaxtyping import ArrayLike, Int

_BETWEEN = "\n\n"


class Joined(str):
    texts: tuple[str, ...]
    names: tuple[Any, ...]
    starts: Int[np.ndarray, " part"]

    def __new__(cls, texts: Sequence[str], names: Sequence[Any]) -> Self:
        self = super().__new__(cls, _BETWEEN.join(texts))
        self.texts, self.names = tuple(map(str, texts)), tuple(names)
        self.starts = np.cumsum([0, *(len(each) + len(_BETWEEN) for each in texts[:-1])])
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.texts, self.names)


def parts_at(document: str, places: ArrayLike) -> Int[np.ndarray, "..."]:
    """Which text each place in the whole lies in. A plain text is one part."""
    return _starts(document).searchsorted(np.asarray(places), "right") - 1


def located(document: str, start: int, end: int) -> tuple[int, int, int]:
    """A span of the whole as one of a part, and that part's number."""
    part = int(parts_at(document, start))
    shift = int(_starts(document)[part])
    return start - shift, end - shift, part


def in_the_whole(document: str, span: Any) -> tuple[int, int]:
    """Of anything that has a `start`, an `end` and a `part`."""
    shift = int(_starts(document)[span.part])
    return span.start + shift, span.end + shift


def _starts(document: str) -> Int[np.ndarray, " part"]:
    return document.starts if isinstance(document, Joined) else np.zeros(1, int)
