"""An Excel workbook as one table."""

import io
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from attaware_jax.data.columns import Columns
from attaware_jax.data.extracting import check_unpacked_size, unreadable
from attaware_jax.data.headers import ROWS_SEARCHED, header_among, keys_of, without_trailing_blanks
from attaware_jax.data.records import Record
from attaware_jax.data.text import whole
from attaware_jax.errors import warn


def sheet_records(path: Path, name: str, columns: Columns) -> Iterator[Record]:
    """Those of every sheet that has a column of documents, or else of the first sheet."""
    import openpyxl

    content = whole(path)
    with unreadable(name, "xlsx"):
        check_unpacked_size(content)
        book = openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=True, keep_links=False
        )
        with closing(book):
            heads = {s.title: list(islice(_rows(s), ROWS_SEARCHED)) for s in book.worksheets}
            heads = {title: rows for title, rows in heads.items() if rows}
            found = {title: header_among(rows, columns) for title, rows in heads.items()}
            headers = {title: header for title, header in found.items() if header}
            if not headers:
                headers = {t: max(heads[t], key=lambda row: len(row[1])) for t in [*heads][:1]}
            if others := [title for title in heads if title not in headers]:
                warn(f"{name} has sheets with no column of documents: {', '.join(others)}.")
            for title, (first, names) in headers.items():
                keys = keys_of(names, columns)
                for number, cells in (row for row in _rows(book[title]) if row[0] > first):
                    own = dict(zip(keys, chain(cells, [""] * len(keys)), strict=False))
                    yield Record(f"{title}, row {number}", own)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Its own claim may be wrong, or span a billion empty cells.
    for number, row in enumerate(sheet.values, start=1):
        if cells := without_trailing_blanks(["" if v is None else str(v).rstrip() for v in row]):
            yield number, cells
