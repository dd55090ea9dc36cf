"""The one front door: a file, a data set or Python objects, as rows with an id and a document."""

import gzip
import os
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from attaware_jax.data.columns import Columns, cell, choose
from attaware_jax.data.documents import BY_SUFFIX, document_at, suffix_of
from attaware_jax.data.encoded_document import EncodedDocument
from attaware_jax.data.extracting import EXTRACTORS
from attaware_jax.data.formats import open_input
from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import object_pairs, texts_in
from attaware_jax.data.records import Opened, first_cells
from attaware_jax.errors import AttawareError, warn
from attaware_jax.validation import check_value, from_keywords

# A row's place, id, document, reference and other cells. A cell may be the error of reading it.
Unchecked = tuple[str, Any, Any, Any, dict[str, Any]]


class Row(NamedTuple):
    """One row of an input.

    Attributes:
        place: Where it stands, such as "line 7".
        id: From a file's id column, or else its number from 1.
        document: The text, or None if it is unusable.
        reference: Its reference summary, likewise; None too if it was not asked for.
        others: A file's other cells, by column.
        error: Why the document or the reference is unusable, or None for a good row.
        encoded: The `EncodedDocument` that was given in place of the text, if one was.
        references: All its reference summaries, where the cell lists several. `reference` is the
            first.
    """

    place: str
    id: Any
    document: str | None
    reference: str | None
    others: dict[str, Any]
    error: AttawareError | None = None
    encoded: EncodedDocument | None = None
    references: tuple[str, ...] = ()


class Rows:
    """Can be iterated as often as its input can, and holds only a few rows at a time."""

    def __init__(
        self,
        opened: Opened,
        unchecked: Callable[[], Iterator[Unchecked]],
        needs_reference: bool,
        other_columns: list[str],
        cleanup: Callable[[], None] = lambda: None,
    ) -> None:
        self.name, _, self.is_one_document, self._files, self.encoding = opened
        self.unchecked = unchecked
        self.close = weakref.finalize(self, cleanup)
        self._needs_reference = needs_reference
        self.other_columns = other_columns

    def __iter__(self) -> Iterator[Row]:
        return map(self.checked, self.unchecked())

    def checked(self, cells: Unchecked) -> Row:
        place, identifier, document, reference, others = cells
        encoded = document if isinstance(document, EncodedDocument) else None
        listed = texts_in(reference) or [reference]
        references = tuple(each for each in listed if isinstance(each, str) and each.strip())
        text = error = None
        try:
            document = document_at(document) if isinstance(document, os.PathLike) else document
            text = encoded.text if encoded else checked_text(document, "document")
            for each in references or listed if self._needs_reference else ():
                checked_text(each, "reference")
        except AttawareError as problem:
            error = problem
        first = references[0] if references else None
        return Row(place, identifier, text, first, others, error, encoded, references)

    def reads(self, path: Path) -> bool:
        """Whether that file is a part of the input, by any name or link."""
        return path.is_file() and any(f.exists() and f.samefile(path) for f in self._files)

    @property
    def is_extracted(self) -> bool:
        """Whether some documents' text stands in no file as it is."""
        return any(BY_SUFFIX.get(suffix_of(path)) in EXTRACTORS for path in self._files)

    def require(self, columns: Mapping[str, str]) -> None:
        """Check that each role's column is there, beside the document's and the id's."""
        for role, name in columns.items():
            choose(role, name, (), self.other_columns, self.other_columns)


def rows(data: Any, *, references: bool = False, **options: Any) -> Rows:
    """Read whatever the command line, `train` or `summarize` reads, as an iterable of `Row`.

    A bad row does not stop the others: it has an `error`.

    Args:
        data: A path, "-" or a data set's name; or a table, or an iterable of texts, dicts or
            `(document, summary)` pairs.
        references: Whether every row must have a reference summary.
        **options: `column`, `reference_column` and `limit`; and for files, `id_column`, `format`,
            `encoding`, `config`, `split` and `data_revision`.

    Example:
        >>> [row.document or str(row.error) for row in aa.rows(["Fog.", " "])]
        ['Fog.', 'The document is empty. Fill it in or leave it out.']
    """
    reading = from_keywords(InputOptions, options)
    references = check_value("references", references, bool)
    if isinstance(data, str | os.PathLike):
        return _file_rows(os.fspath(data), reading, references)
    return object_rows(data, reading, references, takes_pairs=True)


def object_rows(
    data: Any, options: InputOptions, needs_reference: bool = False, takes_pairs: bool = False
) -> Rows:
    """Here a string is a document, and only a `Path` is a path."""
    if isinstance(data, os.PathLike):
        return _file_rows(os.fspath(data), options, needs_reference)
    pairs, is_single = object_pairs(data, options.columns, needs_reference, takes_pairs)
    if options.split:
        warn(f"The data is no data set with splits, so {options.split!r} is ignored.")
    noun = "Pair" if needs_reference else "Document"

    def unchecked() -> Iterator[Unchecked]:
        for number, (document, reference) in enumerate(islice(pairs(), options.limit)):
            yield f"{noun} {number}", number + 1, _joined(document), reference, {}

    return Rows(Opened("", lambda: iter(()), is_single), unchecked, needs_reference, [])


def _file_rows(location: str, options: InputOptions, needs_reference: bool) -> Rows:
    with ExitStack() as cleanup, _naming_gzip_faults(location):
        opened = open_input(location, options, cleanup)
        names = first_cells(opened)
        if needs_reference and opened.is_one_document and "summary" not in names:
            raise AttawareError(
                f"{opened.name} is one document, with no reference summary. "
                "Give a table with a document column and a summary column."
            )
        columns = options.columns.find(names, needs_reference)
        close = cleanup.pop_all().close

    def unchecked() -> Iterator[Unchecked]:
        with _naming_gzip_faults(location):
            for number, record in enumerate(islice(opened.records(), options.limit), start=1):
                yield _unchecked(number, *record, columns)

    others = [name for name in names if name not in (columns.document, columns.id)]
    return Rows(opened, unchecked, needs_reference, others, close)


def _unchecked(
    number: int, place: str, cells: dict[str, Any] | AttawareError, columns: Columns
) -> Unchecked:
    if isinstance(cells, AttawareError):
        return place, None if columns.id else number, cells, None, {}
    document = _joined(cell(cells, columns.document))
    others = {k: v for k, v in cells.items() if k not in (columns.document, columns.id)}
    identifier = cell(cells, columns.id) if columns.id else number
    return place, identifier, document, cell(cells, columns.reference), others


def _joined(document: Any) -> Any:
    sentences = texts_in(document)
    return document if sentences is None else " ".join(sentences)


@contextmanager
def _naming_gzip_faults(location: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise AttawareError(
            f"{location} is a damaged gzip file ({error}). Copy it again."
        ) from error
