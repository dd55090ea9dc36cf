"""CSV and TSV, as spreadsheets in any country write them."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from attaware_jax.data.columns import Columns
from attaware_jax.data.headers import (
    ROWS_SEARCHED,
    keys_of,
    possible_headers,
    without_trailing_blanks,
)
from attaware_jax.data.limits import MAX_LINE_CHARACTERS
from attaware_jax.data.records import Record
from attaware_jax.data.text import TextFile, encoding_error
from attaware_jax.errors import AttawareError
from attaware_jax.text.prose import Saved

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\ufdd1"  # A noncharacter.
_LONGEST_HEADER = 100_000
_ROWS_THAT_PROVE_A_TABLE = 1000
_NAME = re.compile(r"(\S+ ){0,5}\S*[^\s.!?]")  # And no sentence.
_SENTENCE_END = re.compile(r"\w \w{4,}[.!?] ")

Line = tuple[int, str | AttawareError]


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(file: TextFile, columns: Columns, usual_delimiter: str = ",") -> Header | None:
    """The line and delimiter that give the most known column names. A title may stand above."""
    lines, possible = _first_lines(file), list[Header]()
    for delimiter in dict.fromkeys(usual_delimiter + _DELIMITERS):
        rows = [(n, [name.strip() for name in _split(line, delimiter)]) for n, line in lines]
        for number, names in possible_headers(rows, columns):
            opened = (n for n, line in lines if line.count('"') % 2)
            if any(possible and min(h.line for h in possible) < n <= number for n in opened):
                break  # The line is within a cell.
            possible.append(Header(number, delimiter, names))
            known, is_sure = columns.familiarity(names)
            if delimiter == usual_delimiter and is_sure and known == sum(map(bool, names)):
                lines = lines[:number]  # Below it, other delimiters are text.
    possible.sort(key=lambda header: header.line)
    return max(possible, key=lambda header: columns.familiarity(header.names), default=None)


def is_table(file: TextFile, columns: Columns) -> bool:
    """From its first line to its last, for a stream that may be prose that holds a table."""
    header = find_header(file, columns)
    if not header or columns.document:
        return bool(header)
    above = [line for number, line in _first_lines(file) if number < header.line and line.strip()]
    is_markdown = header.delimiter == "|" and not header.names[0]
    # A spreadsheet pads a title with delimiters, and its "sep=" line ends in one.
    is_padded = all(line.endswith(header.delimiter) for line in above)
    is_prose = any(map(_SENTENCE_END.search, header.names))
    if columns.familiarity(header.names)[0] < 2 or is_markdown or is_prose or not is_padded:
        return False
    records = islice(csv_records(file, columns, header.delimiter), _ROWS_THAT_PROVE_A_TABLE)
    fits = [isinstance(cells, dict) or "encoding" in str(cells) for _, cells in records]
    ends_well = len(fits) == _ROWS_THAT_PROVE_A_TABLE or any(fits[-1:])
    return ends_well and 3 * sum(fits) >= 2 * len(fits)


def _first_lines(file: TextFile) -> list[tuple[int, str]]:
    lines = islice(file.lines(), ROWS_SEARCHED)
    return [
        (n, line.rstrip("\r\n"))
        for n, line in lines
        if isinstance(line, str) and len(line) < _LONGEST_HEADER
    ]


def _lone_header(file: TextFile, columns: Columns, delimiter: str) -> Header | None:
    """That of a table with one column of any name. Any other table's columns are listed."""
    lines = [(number, line) for number, line in _first_lines(file) if line.strip()]
    if not lines:
        return None
    splits = [[_split(line, each) for _, line in lines] for each in _DELIMITERS]
    names = [name.strip() for name in max((split[0] for split in splits), key=len)]
    size = len(without_trailing_blanks(names))
    for _, *below in splits:  # Under a title, a wider table.
        rest = [row for row in below if any(row)]
        if len(rest) > 1 and len({*map(len, rest)}) == 1 and len(rest[0]) > size:
            names = rest[0]
    if len(names) > 1 or columns.document or not _NAME.fullmatch("".join(names)):
        raise columns.not_found(names)
    return Header(lines[0][0], delimiter, names)


def csv_records(file: TextFile, columns: Columns, usual_delimiter: str) -> Iterator[Record]:
    header = find_header(file, columns, usual_delimiter)
    if (header := header or _lone_header(file, columns, usual_delimiter)) is None:
        return
    names, keys = without_trailing_blanks(header.names), keys_of(header.names, columns)
    if len(header.names) == 1:  # With no delimiter to learn from, any in the text is text.
        header = header._replace(delimiter=_NO_DELIMITER)
    for number, cells in _rows(islice(file.lines(), header.line, None), header):
        place = f"line {number}"
        if isinstance(cells, AttawareError):
            yield Record(place, cells)
            continue
        cells = [Saved(c.rstrip()) if "\r" in c.strip() else c.rstrip() for c in cells]
        filled = without_trailing_blanks(cells)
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
            yield line[1]

    while True:
        taken.clear()
        try:
            cells = next(_reader(feed(), header.delimiter, strict=True), None)
            if _are_whole_rows(taken, header):
                raise csv.Error
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield taken[0][0], _unquoted(taken[0][1], header)
            continue
        if cells is None:
            return
        yield taken[0][0], cells


def _are_whole_rows(lines: list[Line], header: Header) -> bool:
    """Cells seldom hold tabs, so two stray quotes have joined these lines."""
    tabs = {str(line).count("\t") for _, line in lines if str(line).strip("\r\n")}
    is_tsv = header.delimiter == "\t" and len(header.names) > 1
    return is_tsv and len(lines) > 1 and tabs == {len(header.names) - 1}


def _unquoted(line: str | AttawareError, header: Header) -> list[str] | AttawareError:
    """Tab-separated files often have no quoting at all, so their quotes are just text."""
    if isinstance(line, AttawareError):
        return line
    if header.delimiter in ("\t", _NO_DELIMITER):
        return [cell.strip() for cell in line.split(header.delimiter)]
    return AttawareError('A quote is not closed, or stands alone. Inside a cell, write it as "".')


def _reader(lines: Iterator[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(line: str, delimiter: str) -> list[str]:
    return next(_reader(iter([" ".join(line.splitlines())]), delimiter, strict=False), [])
