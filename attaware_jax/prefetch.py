"""Overlapping one stage of work with the next, and putting its results back in order."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def chunked(items: Iterable[Item], size: int, largest: int) -> Iterator[list[Item]]:
    """Lists that double in size up to `largest`. An error comes after the items before it."""
    chunk: list[Item] = []
    try:
        for item in items:
            chunk.append(item)
            if len(chunk) == size:
                yield chunk
                chunk, size = [], min(2 * size, largest)
    except Exception:
        yield from [chunk] * bool(chunk)
        raise
    yield from [chunk] * bool(chunk)


def prefetch(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a thread works on the next item while the caller uses this result."""
    thread, pending = ThreadPoolExecutor(1), []

    def submitted() -> Iterator[Future[Result]]:
        try:
            yield from (thread.submit(function, item) for item in items)
        except Exception as error:  # It waits its turn behind the items before it.
            failed: Future[Result] = Future()
            failed.set_exception(error)
            yield failed

    try:
        for future in submitted():
            pending.append(future)
            if len(pending) > 1:
                yield pending.pop(0).result()
        if pending:
            yield pending.pop().result()
    finally:
        # The garbage collector may get here while it holds the lock that a join would need.
        thread.shutdown(wait=False, cancel_futures=True)


def in_order(numbered: Iterable[tuple[int, Result]]) -> Iterator[Result]:
    """Results that are numbered from 0, each as soon as all before it have come."""
    waiting: dict[int, Result] = {}
    due = 0
    for number, result in numbered:
        waiting[number] = result
        while due in waiting:
            yield waiting.pop(due)
            due += 1
