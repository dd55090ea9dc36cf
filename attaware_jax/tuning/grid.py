"""The settings to try. Imports nothing heavy, so that `--help` is instant."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from attaware_jax.errors import AttawareError
from attaware_jax.validation import MOST_ITEMS, Size, Weight, check_fields


class Setting(NamedTuple):
    beta: float
    gamma: float
    no_repeat_ngram_size: int


@dataclass(frozen=True, kw_only=True)
class Grid:
    """What to try. Each beta and each blocking costs a search, and the gammas cost nothing."""

    betas: tuple[Weight, ...] = (2, 4, 6, 10, 12, 15, 18, 20)
    """Weights of the attention score."""
    gammas: tuple[Weight, ...] = (0, 0.5, 1, 1.5, 2)
    """Weights of the length reward."""
    blocking: tuple[Size, ...] = (3,)
    """Sizes of the n-grams that may not repeat. Add 0 to try without blocking too."""

    def __post_init__(self) -> None:
        check_fields(self)
        for name, values in vars(self).items():
            object.__setattr__(self, name, tuple(sorted(set(values))))
            if not getattr(self, name):
                raise AttawareError(f"{name} is empty. Give at least one value.")
        if (count := len(self.betas) * len(self.gammas) * len(self.blocking)) > MOST_ITEMS:
            problem = f"The grid has {count:,} settings, and the limit is {MOST_ITEMS:,}."
            raise AttawareError(f"{problem} Give fewer betas or gammas.")

    def settings(self) -> list[Setting]:
        return [Setting(*each) for each in product(self.betas, self.gammas, self.blocking)]
