"""The one error and the one warning that the package raises on purpose."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_quiet = ContextVar("is_quiet", default=False)


class AttawareError(ValueError):
    """Something the caller can put right. The message names the cause and the cure."""


class AttawareWarning(UserWarning):
    """The result is there, but may not be what the caller expects."""


def warn(message: str) -> None:
    """An `AttawareWarning` that points at the caller's own line, however deep we are."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    if not _is_quiet.get():
        warnings.warn(message, AttawareWarning, stacklevel=level)


@contextmanager
def quietly() -> Iterator[None]:
    """No `warn` from this thread. Python's own filters belong to the whole process."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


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
