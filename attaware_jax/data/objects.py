"""Documents from the Python objects that people hold them in."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from attaware_jax.data.columns import Columns
from attaware_jax.errors import AttawareError

_NO_REFERENCE = (
    "The document needs a reference summary. Give a table or (document, summary) pairs, "
    "or to summarise, reference=."
)


def object_pairs(
    data: Any, columns: Columns, needs_reference: bool, takes_pairs: bool
) -> tuple[Callable[[], Iterator[tuple[Any, Any]]], bool]:
    """A way to go through the unchecked documents and references, and whether there is just one."""
    if isinstance(data, os.PathLike):
        raise AttawareError("A path is not a document. Pass `path.read_text()`.")
    data = from_arrow(data)
    if table := _as_table(data):
        found = columns.find(table[0], needs_reference)
        data = table[1](found.document)
        if found.reference:
            pair = data, table[1](found.reference)
            is_single = not is_many(data)
            return lambda: iter([pair] if is_single else zip(*pair, strict=True)), is_single
    items = data if is_many(data) else [data]
    pairs = (tuple, list) if needs_reference else (tuple,) if takes_pairs else ()
    return lambda: _pairs(items, columns, needs_reference, pairs), not is_many(data)


def _pairs(
    items: Iterable[Any], columns: Columns, needs_reference: bool, pairs: tuple[Any, ...]
) -> Iterator[Any]:
    found = None
    for item in items:
        if isinstance(item, Mapping):
            found = found or columns.find(item, needs_reference)
            yield item.get(found.document), item.get(found.reference)
        elif isinstance(item, pairs) and len(item) == 2:
            yield item
        else:
            yield item, AttawareError(_NO_REFERENCE) if needs_reference else None


def one_for_each(values: Any, count: int, role: str) -> list[Any]:
    listed = list(from_arrow(values)) if is_many(values) else [values]
    if len(listed) != count:
        raise AttawareError(
            f"There are {count} documents but {len(listed)} {role}s. Give one for each."
        )
    return listed


_Table = tuple[list[str], Callable[[Any], Any]]


def _as_table(value: Any) -> _Table | None:
    """Column names and a way to get a column, for a dict, a data frame or a `datasets` object."""
    names = getattr(value, "column_names", None)
    if isinstance(names, dict):
        raise AttawareError(f"This data set has the splits {', '.join(names)}. Pass one of them.")
    if isinstance(value, Mapping):
        return list(value), value.__getitem__
    if hasattr(value, "__len__") and (names or hasattr(value, "columns")):
        return list(names or value.columns), value.__getitem__
    return None


def from_arrow(value: Any) -> Any:
    """Iterating over an Arrow table or column gives cells that are not Python's."""
    return value.to_pylist() if hasattr(value, "to_pylist") else value


def is_many(value: Any) -> bool:
    is_scalar = isinstance(value, str | bytes) or getattr(value, "shape", None) == ()
    return isinstance(value, Iterable) and not is_scalar


def is_missing(value: Any) -> bool:
    """An empty cell, as Python, NumPy, pandas or a spreadsheet has it."""
    if isinstance(value, str):
        return not value.strip()
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ == "NAType"
