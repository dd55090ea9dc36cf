"""What the user gets back."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.checking.sentence import Sentence
from attaware_jax.citing.trace import Pass
from attaware_jax.display.page import Explanation
from attaware_jax.errors import AttawareError, quietly
from attaware_jax.ranking.hypothesis import Hypothesis
from attaware_jax.selection import Passage
from attaware_jax.text.prose import listed_sentences
from attaware_jax.text.sentences import Span, Unit

_NO_SPANS = np.zeros((0, 2), np.int32)


@dataclass
class Origin:
    """What it takes to trace a summary. `summarizer` is weak, so it keeps no model alive."""

    model: str = ""
    passes: tuple[Pass, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    hidden: tuple[Span, ...] = ()
    sentences: tuple[Sentence, ...] | None = None
    summarizer: Callable[[], Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        settings = {name: _portable(value) for name, value in self.settings.items()}
        return Origin, (self.model, self.passes, settings, self.hidden, self.sentences)

    def __deepcopy__(self, memo: Any) -> "Origin":
        return self


@dataclass(frozen=True, eq=False)
class Summary(Hypothesis):
    """The winning hypothesis, and how it came about. Displays itself in Jupyter and Colab.

    Attributes:
        tokens_cut: How many of the document's tokens were cut off at the model's window: 0 unless
            `windows` is false.
        warnings: What the reader should know about this summary, in plain words.
        source_tokens: The token ids that the model read, special ones included.
        budget: The attention allowed for each source token; None for plain beam search.
        hypotheses: The n-best list, in the order of the ranker's scores. The first is the winner.
        document: The text that was summarised.
        source_spans: For each source token, its `(start, end)` in `document`; empty for a
            special token.
        read: The passages that the model read, in its order of reading.
        unsupported: The numbers and names in the summary that the document lacks.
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
    read: tuple[Passage, ...] = field(default=(), repr=False)
    unsupported: tuple[str, ...] = field(default=(), repr=False)
    _origin: Origin = field(default_factory=Origin, repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        """Every keyword of `summarize` as it was resolved. They give this summary again."""
        return dict(self._origin.settings)

    @property
    def length_reached(self) -> int:
        """The summary's length in `length_unit`. Tokens include `<s>` and `</s>`."""
        return self.length(self.length_unit)

    @property
    def bullets(self) -> str:
        """The text as a Markdown list, with a sentence to each line."""
        return "\n".join(f"- {each}" for each in listed_sentences(self.text))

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
            with quietly():
                origin.sentences = summarizer.cite(self.document, self)
        return origin.sentences

    def _repr_html_(self) -> str:
        """Without its summarizer, the view has no steps. It runs no search and no verifier."""
        if summarizer := self._origin.summarizer and self._origin.summarizer():
            return summarizer.explain(self, baseline=False, check=False)._repr_html_()
        return Explanation(self, _sentences=self._origin.sentences or ())._repr_html_()


def _portable(setting: Any) -> Any:
    """A lambda among the settings must not stop a summary from leaving a worker process."""
    try:
        pickle.dumps(setting)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(setting)
    return setting
