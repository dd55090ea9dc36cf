"""The decoding options: one definition for keyword arguments, flags and help.

Imports nothing heavy, so that `--help` is instant.
"""

from dataclasses import dataclass
from typing import Literal

from attaware_jax.errors import AttawareError
from attaware_jax.validation import check_fields

Precision = Literal["float32", "bfloat16", "float16", "int8"]
Stopping = Literal["finished", "heuristic", "bound"]

DEFAULT_MODEL = "facebook/bart-large-cnn"


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to decode. An option left at None takes the method's own value."""

    method: Literal["attention", "beam"] = "attention"
    """Attention-aware search, or beam search as transformers would run the checkpoint."""
    budget: Literal["predictor", "oracle"] = "predictor"
    """Where the budget comes from. The oracle needs a reference summary."""
    preset: Literal["default", "paper"] = "default"
    """The paper's authors block no n-grams and stop at 152 tokens."""
    beams: int | None = None
    """Beam size. Attention: 4."""
    beta: float | None = None
    """Weight of the attention score: 12, or 100 with the oracle."""
    gamma: float | None = None
    """Weight of the length reward: 1.5, or 1 with the oracle."""
    min_length: int | None = None
    """Fewest tokens, counted as transformers does. Attention: no minimum."""
    max_length: int | None = None
    """Most tokens, the start token included. Attention: the checkpoint's, raised if need be."""
    length_penalty: float | None = None
    """Final scores are divided by length to this power. Attention: 1."""
    no_repeat_ngram_size: int | None = None
    """Size of the n-grams that may not repeat, or 0. Attention: 3."""
    ban_bos: bool | None = None
    """Ban <s> after the first step. Attention: true. Beam: false."""
    stopping: Stopping | None = None
    """Stop when K hypotheses have finished (attention's default), or no better one is likely,
    or none is possible."""

    def __post_init__(self) -> None:
        check_fields(
            self, beams=1, beta=0, gamma=0, min_length=0, max_length=2, no_repeat_ngram_size=0
        )
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise AttawareError(
                f"min_length ({self.min_length}) is above max_length ({self.max_length}). "
                "Lower the first or raise the second."
            )
