"""A document with its encoder states, which may stand wherever its text does."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int


@dataclass(frozen=True, eq=False)
class EncodedDocument:
    """A document after the encoder, which `Summarizer.summarize` takes in place of its text.

    Attributes:
        tokens_cut: How many of the document's tokens did not fit the model's window.
        source_tokens: The token ids that the model read, special ones included.
        states: The encoder's output.
        encoder: Identifies the weights and precision that made it.
        text: The document.
        source_spans: For each source token, its `(start, end)` in `text`.
    """

    tokens_cut: int
    source_tokens: Int[np.ndarray, " source"] = field(repr=False)
    states: Float[np.ndarray, "source width"] = field(repr=False)
    encoder: str = field(repr=False)
    text: str = field(repr=False)
    source_spans: Int[np.ndarray, "source 2"] = field(repr=False)

    def states_for(
        self, tokens: Int[np.ndarray, " source"]
    ) -> Float[np.ndarray, "source width"] | None:
        """Its states, if they are those of these tokens."""
        return self.states if np.array_equal(self.source_tokens, tokens) else None
