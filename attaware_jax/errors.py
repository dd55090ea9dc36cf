"""The one error and the one warning that the package raises on purpose."""

import inspect
import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_quiet = ContextVar("is_quiet", default=False)


class AttawareError(ValueError):
    """Something the caller can put right. The message names the cause and the cure."""


class UsageError(AttawareError):
    """The command line itself is wrong."""


class AttawareWarning(UserWarning):
    """The result is there, but may not be what the caller expects."""


def warn(message: str) -> None:
    """An `AttawareWarning` that points at the caller's own line, however deep we are."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    if not _is_quiet.get():
        warnings.warn(message, AttawareWarning, stacklevel=level)


class Tally:
    """Documents' warnings by kind: their words up to a colon, with no numbers."""

    def __init__(self) -> None:
        self.firsts: dict[str, str] = {}
        self.counts = Counter[str]()

    def add(self, place: str, messages: Iterable[str]) -> list[str]:
        """Gives those that are the first of their kind, after `place`."""
        kinds = {re.sub(r"[\d,]|:.*", "", each): f"{place}{each}" for each in messages}
        new = {kind: each for kind, each in kinds.items() if kind not in self.firsts}
        self.firsts |= new
        self.counts.update(kinds.keys())
        return list(new.values())


def printable(text: str) -> str:
    """With control characters spelt out, so that a terminal shows them and does not obey them."""
    return re.sub(r"(?!\r\n)[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda m: ascii(m[0])[1:-1], text)


@contextmanager
def quietly() -> Iterator[None]:
    """No `warn` from this thread. Python's own filters belong to the whole process."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


@contextmanager
def needing_no_torch() -> Iterator[None]:
    """Around an import of transformers, which would tell our users that no model is available."""
    logger = logging.getLogger("transformers")
    logger.addFilter(shown := lambda record: "PyTorch was not found" not in record.getMessage())
    try:
        yield
    finally:
        logger.removeFilter(shown)


@contextmanager
def blaming(document: int | None) -> Iterator[None]:
    """Makes our errors name one document of several."""
    try:
        yield
    except AttawareError as error:
        raise (
            error if document is None else AttawareError(f"Document {document}: {error}")
        ) from None


def is_out_of_memory(error: BaseException) -> bool:
    """XLA reports it under several exception types, so the message decides."""
    words = ("RESOURCE_EXHAUSTED", "Out of memory")
    return isinstance(error, MemoryError) or any(word in str(error) for word in words)
