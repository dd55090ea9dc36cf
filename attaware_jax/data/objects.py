"""Documents from the Python objects that people hold them in."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from attaware_jax.data.columns import Columns
from attaware_jax.errors import AttawareError

Result = TypeVar("Result")


class Documents(NamedTuple):
    """`is_single` says that the caller gave one document, and so expects one result."""

    texts: list[Any]
    references: list[Any]
    is_single: bool

    @classmethod
    def of(
        cls,
        documents: Any,
        column: str | None = None,
        reference: Any = None,
        needs_reference: bool = False,
    ) -> "Documents":
        if isinstance(documents, os.PathLike):
            raise AttawareError("A path is not a document. Pass `path.read_text()`.")
        documents, reference = _from_arrow(documents), _from_arrow(reference)
        table = _as_table(documents)
        if table is None and is_many(documents):
            documents = list(documents)
            table = _rows_as_table(documents)
        if table is not None:
            found = Columns(column).find(table[0], needs_reference and reference is None)
            documents = table[1](found.document)
            reference = table[1](found.reference) if found.reference else reference
        elif needs_reference and reference is None:
            raise AttawareError("The oracle needs a reference summary. Pass reference=.")
        is_single = not is_many(documents)
        bare = cls([documents] if is_single else list(documents), [], is_single)
        return bare._replace(references=one_for_each(reference, bare, "reference"))

    def checked(self, check: Callable[[Any], Result], values: Iterable[Any]) -> list[Result]:
        """Apply `check` to a value for each document. An error names the document."""
        results = []
        for number, value in enumerate(values):
            try:
                results.append(check(value))
            except AttawareError as error:
                raise self.blame(number, error) from None
        return results

    def blame(self, number: int, error: AttawareError) -> AttawareError:
        return error if self.is_single else AttawareError(f"Document {number}: {error}")


def one_for_each(values: Any, documents: Documents, role: str) -> list[Any]:
    count = len(documents.texts)
    if values is None or documents.is_single:
        return [values] * count
    listed = list(values) if is_many(values) else [values]
    if len(listed) != count:
        raise AttawareError(
            f"There are {count} documents but {len(listed)} {role}s. Give one for each."
        )
    return listed


def text_pairs(data: Any, columns: Columns) -> Iterator[tuple[Any, Any]]:
    """Documents with their references, from a table, or from rows that are dicts or pairs."""
    data = _from_arrow(data)
    if table := _as_table(data):
        found = columns.find(table[0], needs_reference=True)
        yield from zip(table[1](found.document), table[1](found.reference), strict=True)
        return
    named = None
    for row in data if is_many(data) else [data]:
        if isinstance(row, Mapping):
            named = named or columns.find(row, needs_reference=True)
            yield row.get(named.document), row.get(named.reference)
        elif isinstance(row, tuple | list) and len(row) == 2:
            yield row[0], row[1]
        else:
            raise AttawareError(
                "Each row must be a dict or a (document, summary) pair. Pair them up."
            )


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


def _rows_as_table(rows: list[Any]) -> _Table | None:
    if rows and all(isinstance(row, Mapping) for row in rows):
        return list(rows[0]), lambda name: [row.get(name) for row in rows]
    return None


def _from_arrow(value: Any) -> Any:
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
