"""Documents from the Python objects that people hold them in."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from attaware_jax.data.columns import Columns, choose, is_one_of
from attaware_jax.errors import AttawareError
from attaware_jax.validation import MOST_DOCUMENTS, is_many, listed

_NO_REFERENCE = (
    "The document needs a reference summary. Give a table or (document, summary) pairs, "
    "or to summarise, reference=."
)


def object_pairs(
    data: Any, columns: Columns, needs_reference: bool, takes_pairs: bool
) -> tuple[Callable[[], Iterator[tuple[Any, Any]]], bool]:
    """A way to go through the unchecked documents and references, and whether there is just one."""
    data = from_arrow(data)
    if table := _as_table(data):
        found = columns.find(_FirstCells(table), needs_reference)
        data = from_arrow(table[1](found.document))
        if found.reference:
            pair = data, from_arrow(table[1](found.reference))
            is_single = not is_many(data)
            return lambda: iter([pair] if is_single else _zipped(*pair)), is_single
    items = data if is_many(data) else [data]
    pairs = (tuple, list) if needs_reference else (tuple,) if takes_pairs else ()
    return lambda: _pairs(items, columns, needs_reference, pairs), not is_many(data)


def _pairs(
    items: Iterable[Any], columns: Columns, needs_reference: bool, pairs: tuple[Any, ...]
) -> Iterator[Any]:
    found = None
    for item in map(from_arrow, items):
        if isinstance(item, Mapping):
            found = found or columns.find({k: [v] for k, v in item.items()}, needs_reference)
            yield item.get(found.document), item.get(found.reference)
        elif isinstance(item, pairs) and len(item) == 2:
            yield item
        else:
            yield item, AttawareError(_NO_REFERENCE) if needs_reference else None


def _zipped(documents: Any, references: Any) -> Iterator[tuple[Any, Any]]:
    documents = listed("documents", documents, MOST_DOCUMENTS)
    return zip(documents, one_for_each(references, len(documents), "reference"), strict=True)


def one_for_each(values: Any, count: int, role: str) -> list[Any]:
    given = list(islice(from_arrow(values), count + 1)) if is_many(values) else [values]
    if len(given) != count:
        found = "more" if len(given) > count else len(given)
        raise AttawareError(f"There are {count} documents but {found} {role}s. Give one for each.")
    return given


def finite(data: Any) -> Any:
    """`data` for a caller that reads all of it. An endless iterator is refused."""
    is_plain = is_many(data) and not (_as_table(data) or hasattr(data, "to_pylist"))
    return listed("documents", data, MOST_DOCUMENTS) if is_plain else data


def column_of(data: Any, names: tuple[str, ...]) -> Any:
    """The column of a table, or of a list of dicts, that has one of the names. Else None."""
    data = from_arrow(data)
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        data = {name: [row.get(name) for row in data] for name in data[0]}
    table = _as_table(data)
    if not table or not any(is_one_of(name, names) for name in table[0]):
        return None
    return from_arrow(table[1](choose("reference", None, names, table[0], table[0])))


def texts_in(cell: Any) -> list[str] | None:
    """The parts of a cell that lists sentences, or several references."""
    cell = cell.tolist() if getattr(cell, "ndim", 0) == 1 and hasattr(cell, "tolist") else cell
    is_listed = isinstance(cell, list | tuple) and all(isinstance(part, str) for part in cell)
    return list(cell) if is_listed else None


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


class _FirstCells(dict[str, Any]):
    """Fetched only when they are looked at, as a column may be large or on disk."""

    def __init__(self, table: _Table) -> None:
        super().__init__(dict.fromkeys(table[0]))
        self._column = table[1]

    def __getitem__(self, name: str) -> list[Any]:
        cells = from_arrow(self._column(name))
        return list(islice(cells, 100)) if is_many(cells) and hasattr(cells, "__len__") else [cells]


def from_arrow(value: Any) -> Any:
    """Iterating over an Arrow table or column gives cells that are not Python's."""
    convert = getattr(value, "to_pylist", None) or getattr(value, "as_py", None)
    return convert() if convert and not isinstance(value, type) else value


def is_missing(value: Any) -> bool:
    """An empty cell, as Python, NumPy, pandas or a spreadsheet has it."""
    if isinstance(value, str):
        return not value.strip()
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ == "NAType"
