"""Puts a trained predictor into the package."""

import shutil
from pathlib import Path

from decode.setup import SHIPPED


def ship_as(name: str, folder: Path) -> None:
    (SHIPPED / name).mkdir(parents=True, exist_ok=True)
    for path in folder.glob("predictor.*"):
        shutil.copy(path, SHIPPED / name)
