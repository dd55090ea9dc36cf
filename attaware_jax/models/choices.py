"""What a user names to get a model. Imports nothing heavy, so that `--help` is instant."""

from typing import Literal

Precision = Literal["float32", "bfloat16", "float16", "int8"]

DEFAULT_VERIFIER = "google/flan-t5-base"
DEFAULT_MODEL = "facebook/bart-large-cnn"
