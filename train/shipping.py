"""Puts a trained predictor into the package."""

import shutil
from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "attaware_jax" / "budgets" / "shipped"


def ship_as(name: str, folder: Path) -> None:
    (SHIPPED / name).mkdir(parents=True, exist_ok=True)
    for path in folder.glob("predictor.*"):
        shutil.copy(path, SHIPPED / name)
