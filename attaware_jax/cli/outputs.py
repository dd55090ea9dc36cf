"""What `-o` names, as a shell user means it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from attaware_jax.errors import AttawareError
from attaware_jax.validation import check_value

if TYPE_CHECKING:
    from attaware_jax.data.rows import Rows


def output_file(name: str | None, table: "Rows", location: str) -> Path | None:
    """None for standard output."""
    if name is None or name == "-":
        return None
    path = check_value("The output", name, Path)
    if table.reads(path) or Path(location).expanduser().resolve() in path.resolve().parents:
        raise AttawareError("The output is the input, or lies in it. Choose another output.")
    if path.is_dir() or name.endswith(("/", os.sep)):
        raise AttawareError(f"{name} is a folder. Give the name of a file in it.")
    return path


def check_is_folder(path: Path | None) -> None:
    if str(path) == "-":
        raise AttawareError("A predictor is a folder, and cannot go to standard output. Name one.")
