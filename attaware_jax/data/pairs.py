"""The usable rows of an input, for the commands that report a bad one and leave it out."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from typing import Any, NamedTuple

from attaware_jax.data.input import InputOptions
from attaware_jax.data.objects import finite
from attaware_jax.data.rows import rows
from attaware_jax.errors import AttawareError, warn


class TextPair(NamedTuple):
    document: str
    references: tuple[str, ...]


def usable_pairs(
    data: Any, options: InputOptions, needs_reference: bool = True
) -> Iterator[TextPair | None]:
    """A bad row gives None."""
    has_any, data = False, data if options.limit else finite(data)
    with closing(rows(data, references=needs_reference, **asdict(options))) as table:
        for row in table:
            if row.error or not row.document:
                warn(f"{table.name}{', ' * bool(table.name)}{row.place}: {row.error}")
                yield None
            else:
                has_any = True
                yield TextPair(row.document, row.references if needs_reference else ())
    if not has_any:
        raise AttawareError("The data has no usable pair. Give documents with their summaries.")
