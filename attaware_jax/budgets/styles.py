"""Predictors chosen by name for one call, alone or blended."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from attaware_jax.budgets.predictor import RECORD, Predictor, shipped
from attaware_jax.errors import AttawareError
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.validation import check_value

Blend = tuple[tuple[Predictor, float], ...]


class Styles:
    """Never asks the hub, as a style may come from a cell of someone else's file."""

    def __init__(
        self, pretrained: Pretrained, default: Predictor | None, allow_other_model: bool
    ) -> None:
        self._pretrained = pretrained
        self._default = default
        self._allow_other_model = allow_other_model
        self._loaded: dict[tuple[str, int], Predictor] = {}

    def blend(self, style: Any) -> Blend:
        """Heaviest first, with weights that sum to 1. Empty if there is no predictor at all."""
        if style is None:
            return ((self._default, 1.0),) if self._default else ()
        given = style.items() if isinstance(style, Mapping) else [(style, 1)]
        weights = [
            (self._load(name), check_value(f"The weight of {name}", weight, float, minimum=0))
            for name, weight in given
        ]
        total = sum(weight for _, weight in weights)
        if not total:
            raise AttawareError("The styles' weights sum to 0. Give one a positive weight.")
        ranked = sorted(weights, key=lambda pair: -pair[1])
        return tuple((predictor, weight / total) for predictor, weight in ranked if weight)

    def _load(self, name: Any) -> Predictor:
        record = Path(name).expanduser() / RECORD if isinstance(name, str | PathLike) else None
        if record is None or not (record.is_file() or name in shipped()):
            raise AttawareError(
                f"Unknown style {name!r}. Choose from {', '.join(shipped())}, "
                "or give a predictor's folder."
            )
        key = str(name), record.stat().st_mtime_ns if record.is_file() else 0
        if key not in self._loaded:
            predictor = Predictor.load(name)
            predictor.check_fits(self._pretrained, self._allow_other_model)
            self._loaded[key] = predictor
        return self._loaded[key]
