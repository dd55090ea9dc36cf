"""The built-in predictors' names. Imports nothing heavy, so that `--help` is instant."""

from typing import Literal

Preset = Literal["small", "ranking", "paper"]
