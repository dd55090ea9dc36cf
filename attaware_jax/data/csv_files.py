"""CSV and TSV, as spreadsheets in any country write them."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from attaware_jax.data.columns import Columns
from attaware_jax.data.limits import MAX_LINE_CHARACTERS
from attaware_jax.data.records import Record
from attaware_jax.data.text import TextFile, encoding_error
from attaware_jax.errors import AttawareError

_DELIMITERS = ",\t;|"
_LINES_SEARCHED_FOR_HEADER = 50
_LONGEST_HEADER = 100_000

Line = tuple[int, str | AttawareError]


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(file: TextFile, columns: Columns, usual_delimiter: str = ",") -> Header | None:
    """The line and delimiter that give the most known column names. A title may stand above."""
    candidates = [
        Header(number, delimiter, [name.strip() for name in _split(line, delimiter)])
        for number, line in islice(file.lines(), _LINES_SEARCHED_FOR_HEADER)
        if isinstance(line, str) and len(line) < _LONGEST_HEADER
        for delimiter in usual_delimiter + _DELIMITERS
    ]
    possible = [header for header in candidates if columns.could_be_header(header.names)]
    return max(possible, key=lambda header: columns.familiarity(header.names), default=None)


def csv_records(file: TextFile, columns: Columns, usual_delimiter: str) -> Iterator[Record]:
    header = find_header(file, columns, usual_delimiter)
    if header is None:
        lines = [line for line in file.head(_LONGEST_HEADER).split("\n") if line.strip()]
        if lines:
            raise columns.not_found(max((_split(lines[0], each) for each in _DELIMITERS), key=len))
        return
    names = _without_trailing_blanks(header.names)
    columns.refuse_repeated(names)
    keys = [
        name if name and name not in names[:index] else f"{name or 'column'}_{index + 1}"
        for index, name in enumerate(names)
    ]
    for number, cells in _rows(islice(file.lines(), header.line, None), header):
        place = f"line {number}"
        if isinstance(cells, AttawareError):
            yield Record(place, cells)
            continue
        if len(header.names) == 1:  # With no delimiter to learn from, any in the text is text.
            cells = [header.delimiter.join(cells)]
        cells = [cell.strip() for cell in cells]
        filled = _without_trailing_blanks(cells)
        if not filled or filled == names:
            continue
        if len(cells) < len(names) or len(filled) > len(header.names):
            problem = f"The row has {len(cells)} cells, but the header has {len(names)}."
            cure = "Put double quotes round any cell with a delimiter or a line break."
            yield Record(place, AttawareError(f"{problem} {cure}"))
        else:
            yield Record(
                place, encoding_error("".join(cells)) or dict(zip(keys, cells, strict=False))
            )


def _rows(lines: Iterator[Line], header: Header) -> Iterator[tuple[int, list[str] | AttawareError]]:
    """A stray quote spoils only its own line: the lines that it swallowed are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            if isinstance(line[1], AttawareError):
                raise csv.Error
            yield line[1] + "\n"

    while True:
        taken.clear()
        try:
            cells = next(_reader(feed(), header.delimiter, strict=True), None)
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield taken[0][0], _unquoted(taken[0][1], header)
            continue
        if cells is None:
            return
        yield taken[0][0], cells


def _unquoted(line: str | AttawareError, header: Header) -> list[str] | AttawareError:
    """Tab-separated files often have no quoting at all, so their quotes are just text."""
    if isinstance(line, AttawareError):
        return line
    if header.delimiter == "\t":
        return line.split("\t")
    return AttawareError('A quote is not closed, or stands alone. Inside a cell, write it as "".')


def _reader(lines: Iterator[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(line: str, delimiter: str) -> list[str]:
    return next(_reader(iter([" ".join(line.splitlines())]), delimiter, strict=False), [])


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]
