"""Training pairs from a file, a data set or Python objects, as tokens."""

import hashlib
import os
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import text_pairs
from attaware_jax.data.reader import open_table
from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.training.plan import shuffled
from attaware_jax.training.targets import TokenPair

_MOST_HELD_OUT = 500


class Pairs(NamedTuple):
    good: list[TokenPair]
    bad_rows: int


def read_pairs(data: Any, options: InputOptions, pretrained: Pretrained) -> Pairs:
    """A bad row is reported and left out."""
    good, bad_rows = [], 0
    for place, document, reference in tqdm(_texts(data, options), "Reading", unit="pair", delay=3):
        try:
            texts = checked_text(document, "document"), checked_text(reference, "reference")
            good.append(TokenPair.of(pretrained, *texts))
        except AttawareError as error:
            warnings.warn(f"{place}: {error}", AttawareWarning, stacklevel=3)
            bad_rows += 1
    if not good:
        raise AttawareError("The data has no usable pair. Give documents with their summaries.")
    return Pairs(good, bad_rows)


def hold_out(pairs: list[TokenPair], seed: int) -> tuple[list[TokenPair], list[TokenPair]]:
    """A tenth of the pairs, and at most 500, for validation."""
    if len(pairs) < 2:
        raise AttawareError("One pair cannot serve both training and validation. Give more.")
    count = min(max(1, len(pairs) // 10), _MOST_HELD_OUT)
    order = [pairs[index] for index in shuffled(len(pairs), seed, 0)]
    return order[count:], order[:count]


def digest(pairs: Sequence[TokenPair]) -> str:
    return hashlib.sha256("".join(pair.digest() for pair in pairs).encode()).hexdigest()[:32]


def _texts(data: Any, options: InputOptions) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(data, str | os.PathLike):
        with open_table(os.fspath(data), options, needs_reference=True) as table:
            yield from (
                (f"{table.name}, {row.place}", row.document, row.reference) for row in table
            )
    else:
        pairs = islice(text_pairs(data, options.columns), options.limit)
        yield from ((f"Pair {number}", *pair) for number, pair in enumerate(pairs))
