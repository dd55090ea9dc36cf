"""What the user gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.display.page import Explanation
from attaware_jax.errors import AttawareError
from attaware_jax.summarize.options import Unit
from attaware_jax.summarize.sentences import Sentence
from attaware_jax.text.sentences import listed_sentences
from attaware_jax.text.support import unsupported

_NO_SPANS = np.zeros((0, 2), np.int32)


class Pass(NamedTuple):
    """One run of the decoder: the source tokens that it read, what it wrote, and its steering."""

    source: slice
    tokens: tuple[int, ...]
    bias: Float[np.ndarray, " window"] | None


@dataclass
class Origin:
    """What it takes to trace a summary. `summarizer` is weak, so it keeps no model alive."""

    model: str = ""
    passes: tuple[Pass, ...] = ()
    sentences: tuple[Sentence, ...] | None = None
    summarizer: Callable[[], Any] | None = None

    def is_split(self, source_length: int) -> bool:
        return self.passes[0].source != slice(0, source_length)

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.model, self.passes, self.sentences)

    def __deepcopy__(self, memo: Any) -> "Origin":
        return self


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
    """The winning hypothesis, and how it came about. Displays itself in Jupyter and Colab.

    Attributes:
        tokens_cut: How many of the document's tokens did not fit the model's window.
        warnings: What the reader should know about this summary, in plain words.
        source_tokens: The token ids that the model read, special ones included.
        budget: The attention allowed for each source token; None for plain beam search.
        hypotheses: The n-best list, best first: up to 2K − 1 with K beams, or more with a
            ranking predictor, consensus or a `length`.
        document: The text that was summarised.
        source_spans: For each source token, its `(start, end)` in `document`; empty for a
            special token.
        length_asked: The `length` that was asked for, if any.
        length_unit: What `length_asked` and `length_reached` count.
    """

    tokens_cut: int
    warnings: tuple[str, ...]
    source_tokens: Int[np.ndarray, " source"] = field(repr=False)
    budget: Float[np.ndarray, " source"] | None = field(repr=False)
    hypotheses: tuple[Hypothesis, ...] = field(repr=False)
    document: str = field(default="", repr=False)
    source_spans: Int[np.ndarray, "source 2"] = field(default_factory=_NO_SPANS.copy, repr=False)
    length_asked: int | None = None
    length_unit: Unit = field(default="tokens", repr=False)
    _origin: Origin = field(default_factory=Origin, repr=False)

    @property
    def length_reached(self) -> int:
        """The summary's length in `length_unit`. Tokens include `<s>` and `</s>`."""
        return length_of(self, self.length_unit)

    @property
    def bullets(self) -> str:
        """The text as a Markdown list, with a sentence to each line."""
        return "\n".join(f"- {each}" for each in listed_sentences(self.text))

    @cached_property
    def unsupported(self) -> tuple[str, ...]:
        """The numbers and names in the summary that the document lacks."""
        return unsupported(self.text, self.document)

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        """Each sentence with its sources and support. Without `cite=True`, found on first use."""
        origin = self._origin
        if origin.sentences is None:
            if not (summarizer := origin.summarizer and origin.summarizer()):
                raise AttawareError(
                    "This summary's Summarizer is gone, and it was made without cite=True. "
                    "Call summarizer.cite(summary.document, summary)."
                )
            origin.sentences = summarizer.cite(self.document, self)
        return origin.sentences

    def _repr_html_(self) -> str:
        """Without its summarizer, the view has no steps and no baseline."""
        if summarizer := self._origin.summarizer and self._origin.summarizer():
            return summarizer.explain(self)._repr_html_()
        return Explanation(self, _sentences=self._origin.sentences or ())._repr_html_()


def length_of(one: Hypothesis, unit: Unit) -> int:
    if unit == "tokens":
        return len(one.tokens)
    return len(one.text.split() if unit == "words" else listed_sentences(one.text))
