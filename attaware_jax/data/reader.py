"""The one reader behind every command: any input, as rows with an id and a document."""

import gzip
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, NamedTuple

from attaware_jax.data.columns import cell, choose, distinct
from attaware_jax.data.formats import Opened, open_input
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError

_ROWS_SEARCHED_FOR_COLUMNS = 100


class Row(NamedTuple):
    """`document` is the error itself if the row could not be read. `others` are the other cells."""

    place: str
    id: Any
    document: Any
    reference: Any
    others: dict[str, Any]


class Table:
    """Can be iterated again and again, and never holds more than a few rows."""

    def __init__(self, opened: Opened, options: InputOptions, needs_reference: bool) -> None:
        self.name, self._records, self.is_one_document = opened
        self._limit = options.limit
        names: list[str] = []
        problem = f"{self.name} has no rows. Check that it is the right input."
        for record in islice(self._records(), _ROWS_SEARCHED_FOR_COLUMNS):
            if isinstance(record.cells, dict):
                names = distinct([*names, *record.cells])
            elif "no rows" in problem:
                problem = f"{self.name}, {record.place}: {record.cells}"
        if not names:
            raise AttawareError(problem)
        if needs_reference and self.is_one_document:
            raise AttawareError(
                f"{self.name} is plain text, with no reference summary. "
                "Give a table with a document column and a summary column."
            )
        self._names, self._columns = names, options.columns.find(names, needs_reference)

    def require(self, columns: Mapping[str, str]) -> None:
        """Check that each role's column is there, beside the document's and the id's."""
        others = [
            name for name in self._names if name not in (self._columns.document, self._columns.id)
        ]
        for role, name in columns.items():
            choose(role, name, (), others, others)

    def __iter__(self) -> Iterator[Row]:
        columns = self._columns
        for number, (place, cells) in enumerate(islice(self._records(), self._limit), start=1):
            if isinstance(cells, AttawareError):
                yield Row(place, None if columns.id else number, cells, None, {})
                continue
            document = cell(cells, columns.document)
            if isinstance(document, list) and all(isinstance(part, str) for part in document):
                document = " ".join(document)  # Stored as sentences.
            others = {k: v for k, v in cells.items() if k not in (columns.document, columns.id)}
            identifier = cell(cells, columns.id) if columns.id else number
            yield Row(place, identifier, document, cell(cells, columns.reference), others)


@contextmanager
def open_table(
    location: str, options: InputOptions, needs_reference: bool = False
) -> Iterator[Table]:
    with ExitStack() as cleanup:
        try:
            yield Table(open_input(location, options, cleanup), options, needs_reference)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise AttawareError(
                f"{location} is a damaged gzip file ({error}). Copy it again."
            ) from error
