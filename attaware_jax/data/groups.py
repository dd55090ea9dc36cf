"""An input's rows joined into collections, each of which gets one summary."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from attaware_jax.data.collection import Collection
from attaware_jax.data.columns import cell
from attaware_jax.data.objects import is_missing
from attaware_jax.data.rows import Row, Rows, Unchecked
from attaware_jax.errors import AttawareError


def grouped(table: Rows, column: str | None) -> Rows:
    """By a column's value, or all in one. A group has its first row's other cells.

    Bad rows follow the groups, each as a row of its own.
    """
    groups: dict[str, list[Row]] = {}
    bad: list[Unchecked] = []
    for row in table:
        value = cell(row.others, column) if column else table.name
        error = row.error
        if not error and is_missing(value):
            error = AttawareError(f"The row has nothing in {column!r}. Fill it in or leave it out.")
        if error:
            bad.append((row.place, row.id, error, None, row.others))
        else:
            groups.setdefault(str(value), []).append(row)

    def unchecked() -> Iterator[Unchecked]:
        for value, rows in groups.items():
            texts: list[Any] = [row.document for row in rows]
            collection = Collection(texts, [row.id for row in rows])
            identifier = cell(rows[0].others, column) if column else value
            yield f"group {value}", identifier, collection, rows[0].reference, rows[0].others
        yield from bad

    joined = copy(table)
    joined.unchecked, joined.is_one_document = unchecked, not (column or bad)
    return joined
