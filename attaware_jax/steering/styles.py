"""Predictors chosen by name for one call, alone or blended."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from attaware_jax.budgets.predictor import FORMAT_VERSION, RECORD, Predictor, shipped
from attaware_jax.errors import AttawareError
from attaware_jax.files import read_record
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.validation import Weight, check_value, shown

AnyPredictor = Callable[[Model, Encoded], Any]
Blend = tuple[tuple[AnyPredictor, float], ...]


def blend(style: Any, model: Model, allow_other_model: bool) -> Blend:
    """Heaviest first, with weights that sum to 1."""
    given = style.items() if isinstance(style, Mapping) else [(style, 1)]
    weights = [
        (_predictor(name), check_value(f"The weight of {shown(name)}", weight, Weight))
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
    if isinstance(name, str | os.PathLike):
        for folder in (Path(os.path.expanduser(name)), shipped().get(str(name))):
            if folder and os.path.isfile(folder / RECORD):
                return _load(folder.resolve(), (folder / RECORD).stat().st_mtime_ns)
    raise AttawareError(
        f"Unknown style {shown(name)}. Choose from {_choices()}; or give a predictor's folder."
    )


def _choices() -> str:
    by_model = defaultdict(list)
    for name, folder in shipped().items():
        record = read_record(folder / RECORD, "predictor", FORMAT_VERSION)
        by_model[record["base_model"]["name"]].append(name)
    return "; ".join(f"{', '.join(names)} for {model}" for model, names in by_model.items())


@lru_cache(maxsize=16)
def _load(folder: Path, version: int) -> Predictor:
    return Predictor.load(folder)
