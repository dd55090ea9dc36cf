"""What the user gets back."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One finished beam.

    Attributes:
        text: The decoded text.
        score: The method's final score; higher is better.
        hit_cap: Whether the length cap ended it, perhaps in mid-sentence.
        tokens: The generated token ids, from the one after the start token to the end token.
        spent: The cross attention it spent on each source token. Sums to `len(tokens)`.
    """

    text: str
    score: float
    hit_cap: bool
    tokens: tuple[int, ...] = field(repr=False)
    spent: Float[np.ndarray, " source"] = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Summary(Hypothesis):
    """The winning hypothesis, and how it came about.

    Attributes:
        tokens_cut: How many of the document's tokens did not fit the model's window.
        warnings: What the reader should know about this summary, in plain words.
        source_tokens: The token ids that the model read, special ones included.
        budget: The attention allowed for each source token; None for plain beam search.
        hypotheses: The n-best list, best first: up to 2K − 1 with K beams.
    """

    tokens_cut: int
    warnings: tuple[str, ...]
    source_tokens: Int[np.ndarray, " source"] = field(repr=False)
    budget: Float[np.ndarray, " source"] | None = field(repr=False)
    hypotheses: tuple[Hypothesis, ...] = field(repr=False)


@dataclass(frozen=True, eq=False)
class EncodedDocument:
    """A document after the encoder, which `Summarizer.summarize` takes in place of its text.

    Attributes:
        tokens_cut: How many of the document's tokens did not fit the model's window.
        source_tokens: The token ids that the model read, special ones included.
        states: The encoder's output.
        encoder: Identifies the weights and precision that made it.
    """

    tokens_cut: int
    source_tokens: Int[np.ndarray, " source"] = field(repr=False)
    states: Float[np.ndarray, "source width"] = field(repr=False)
    encoder: str = field(repr=False)
