"""Documents with their reference summaries, from a file, a data set or Python objects."""

import os
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import Documents, text_pairs
from attaware_jax.data.reader import open_table
from attaware_jax.errors import AttawareError, AttawareWarning


class TextPair(NamedTuple):
    document: str
    reference: str | None


def usable_pairs(
    data: Any, options: InputOptions, needs_reference: bool = True
) -> Iterator[TextPair | None]:
    """A bad row is reported, and gives None."""
    has_any = False
    for row in _rows(data, options, needs_reference):
        pair = checked_pair(*row, needs_reference)
        has_any |= pair is not None
        yield pair
    if not has_any:
        raise AttawareError("The data has no usable pair. Give documents with their summaries.")


def checked_pair(
    place: str, document: Any, reference: Any, needs_reference: bool = True
) -> TextPair | None:
    try:
        text = checked_text(document, "document")
        return TextPair(text, checked_text(reference, "reference") if needs_reference else None)
    except AttawareError as error:
        warnings.warn(f"{place}: {error}", AttawareWarning, stacklevel=2)
        return None


def _rows(
    data: Any, options: InputOptions, needs_reference: bool
) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(data, str | os.PathLike):
        with open_table(os.fspath(data), options, needs_reference) as table:
            for row in table:
                yield f"{table.name}, {row.place}", row.document, row.reference
        return
    if needs_reference:
        pairs = text_pairs(data, options.columns)
    else:
        texts = Documents.of(data, options.column).texts
        pairs = ((each[0] if isinstance(each, tuple) else each, None) for each in texts)
    for number, pair in enumerate(islice(pairs, options.limit)):
        yield f"Pair {number}", *pair
