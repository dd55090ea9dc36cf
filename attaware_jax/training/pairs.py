"""Training pairs as tokens, and their split for validation."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from attaware_jax.data.input import InputOptions
from attaware_jax.data.pairs import usable_pairs
from attaware_jax.errors import AttawareError
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.progress import progress_bar
from attaware_jax.training.plan import shuffled
from attaware_jax.training.targets import TokenPair

_MOST_HELD_OUT = 500


class Pairs(NamedTuple):
    good: list[TokenPair]
    bad_rows: int


def read_pairs(
    data: Any,
    options: InputOptions,
    model: Model,
    tokenizer: Tokenizer,
    needs_reference: bool = True,
    **reading: Any,
) -> Pairs:
    """A bad row is reported and left out. `reading` is for `TokenPair.of`."""
    texts = progress_bar(
        usable_pairs(data, options, needs_reference), "Reading", unit="pair", delay=3
    )
    found = [
        pair
        and TokenPair.of(
            model, tokenizer, pair.document, next(iter(pair.references), None), **reading
        )
        for pair in texts
    ]
    good = [pair for pair in found if pair]
    return Pairs(good, len(found) - len(good))


def hold_out(pairs: list[TokenPair], seed: int) -> tuple[list[TokenPair], list[TokenPair]]:
    """A tenth of the pairs, and at most 500, for validation."""
    if len(pairs) < 2:
        raise AttawareError("One pair cannot serve both training and validation. Give more.")
    count = min(max(1, len(pairs) // 10), _MOST_HELD_OUT)
    order = [pairs[index] for index in shuffled(len(pairs), seed, 0)]
    return order[count:], order[:count]


def digest(pairs: Sequence[TokenPair]) -> str:
    return hashlib.sha256("".join(pair.digest() for pair in pairs).encode()).hexdigest()[:32]
