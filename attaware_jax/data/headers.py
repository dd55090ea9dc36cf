"""Which row of a table names its columns. A title may stand above it."""

from collections.abc import Iterator, Sequence
from statistics import median_low

from attaware_jax.data.columns import Columns

ROWS_SEARCHED = 50

NumberedRow = tuple[int, list[str]]


def possible_headers(rows: Sequence[NumberedRow], columns: Columns) -> Iterator[NumberedRow]:
    widths = [len(without_trailing_blanks(cells)) for _, cells in rows]
    for index, (number, names) in enumerate(rows):
        if not columns.could_be_header(names):
            continue
        (known, is_sure), width = columns.familiarity(names), widths[index]
        if width == 1 < len(names) and median_low([*filter(None, widths[index + 1 :])] or [0]) > 1:
            continue  # A title, such as "Article".
        # Under a line as wide, it is more likely a row with a cell such as "Report".
        is_apart = is_sure and (known == sum(map(bool, names)) or not (index and widths[index - 1]))
        if width > max(widths[:index], default=0) or is_apart or columns.document:
            yield number, names


def header_among(rows: Sequence[NumberedRow], columns: Columns) -> NumberedRow | None:
    widest = max(len(cells) for _, cells in rows)
    padded = [(number, cells + [""] * (widest - len(cells))) for number, cells in rows]
    possible = possible_headers(padded, columns)
    return max(possible, key=lambda row: columns.familiarity(row[1]), default=None)


def keys_of(header: list[str], columns: Columns) -> list[str]:
    """A blank or repeated name gets its column's number."""
    names = without_trailing_blanks(header)
    columns.refuse_repeated(names)
    return [
        name if name and name not in names[:index] else f"{name or 'column'}_{index + 1}"
        for index, name in enumerate(names)
    ]


def without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]
