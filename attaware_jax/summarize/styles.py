"""Predictors chosen by name for one call, alone or blended."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from attaware_jax.budgets.predictor import RECORD, Predictor, shipped
from attaware_jax.errors import AttawareError
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.validation import check_value

AnyPredictor = Callable[[Model, Encoded], Any]
Blend = tuple[tuple[AnyPredictor, float], ...]


def blend(style: Any, model: Model, allow_other_model: bool) -> Blend:
    """Heaviest first, with weights that sum to 1."""
    given = style.items() if isinstance(style, Mapping) else [(style, 1)]
    weights = [
        (_predictor(name), check_value(f"The weight of {name}", weight, float, minimum=0))
        for name, weight in given
    ]
    for predictor, _ in weights:
        predictor.check_fits(model, allow_other_model)
    total = sum(weight for _, weight in weights)
    if not total:
        raise AttawareError("The styles' weights sum to 0. Give one a positive weight.")
    ranked = sorted(weights, key=lambda pair: -pair[1])
    return tuple((predictor, weight / total) for predictor, weight in ranked if weight)


def _predictor(name: Any) -> Predictor:
    """Never asks the hub, as a style may come from a cell of someone else's file."""
    if isinstance(name, str | PathLike):
        for folder in (Path(name).expanduser(), shipped().get(str(name))):
            if folder and (folder / RECORD).is_file():
                return _load(folder.resolve(), (folder / RECORD).stat().st_mtime_ns)
    raise AttawareError(
        f"Unknown style {name!r}. Choose from {', '.join(shipped())}, or give a predictor's folder."
    )


@lru_cache(maxsize=16)
def _load(folder: Path, version: int) -> Predictor:
    return Predictor.load(folder)
