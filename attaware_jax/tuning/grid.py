"""The settings to try. Imports nothing heavy, so that `--help` is instant."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from attaware_jax.data.objects import is_many
from attaware_jax.errors import AttawareError
from attaware_jax.validation import check_value


class Setting(NamedTuple):
    beta: float
    gamma: float
    no_repeat_ngram_size: int


@dataclass(frozen=True, kw_only=True)
class Grid:
    """What to try. Each beta and each blocking costs a search, and the gammas cost nothing."""

    betas: tuple[float, ...] = (2, 4, 6, 10, 12, 15, 18, 20)
    """Weights of the attention score."""
    gammas: tuple[float, ...] = (0, 0.5, 1, 1.5, 2)
    """Weights of the length reward."""
    blocking: tuple[int, ...] = (3,)
    """Sizes of the n-grams that may not repeat. Add 0 to try without blocking too."""

    def __post_init__(self) -> None:
        for name, kind in (("betas", float), ("gammas", float), ("blocking", int)):
            given = getattr(self, name)
            values = given if is_many(given) else [given]
            checked = {check_value(f"One of {name}", each, kind, minimum=0) for each in values}
            if not checked:
                raise AttawareError(f"{name} is empty. Give at least one value.")
            object.__setattr__(self, name, tuple(sorted(checked)))

    def settings(self) -> list[Setting]:
        return [Setting(*each) for each in product(self.betas, self.gammas, self.blocking)]
