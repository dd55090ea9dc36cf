"""What every format is read into."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from attaware_jax.data.columns import cell, distinct
from attaware_jax.errors import AttawareError

_ROWS_SEARCHED_FOR_COLUMNS = 100


class Record(NamedTuple):
    """One row's cells, or why they could not be read. `place` is such as "line 7"."""

    place: str
    cells: dict[str, Any] | AttawareError


# Calling it starts a fresh pass over the input.
Records = Callable[[], Iterator[Record]]


class Opened(NamedTuple):
    """`files` are all that it reads, and `encoding` is theirs if they have just one."""

    name: str
    records: Records
    is_one_document: bool = False
    files: tuple[Path, ...] = ()
    encoding: str | None = None


def first_cells(opened: Opened) -> dict[str, list[Any]]:
    """Each column's, which are enough to tell what it holds."""
    records = list(islice(opened.records(), _ROWS_SEARCHED_FOR_COLUMNS))
    rows = [cells for _, cells in records if isinstance(cells, dict)]
    if not (names := distinct([name for row in rows for name in row])):
        problems = (f"{opened.name}, {place}: {cells}" for place, cells in records if cells)
        raise AttawareError(
            next(problems, f"{opened.name} has no rows. Check that it is the right input.")
        )
    return {name: [cell(row, name) for row in rows] for name in names}
