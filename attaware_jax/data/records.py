"""What every format is read into."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from attaware_jax.errors import AttawareError


class Record(NamedTuple):
    """One row's cells, or why they could not be read. `place` is such as "line 7"."""

    place: str
    cells: dict[str, Any] | AttawareError


# Calling it starts a fresh pass over the input.
Records = Callable[[], Iterator[Record]]
