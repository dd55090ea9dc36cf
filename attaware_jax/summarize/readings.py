"""A document's two forms in tokens: as it is written, and with its white space collapsed."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.data.encoded_document import EncodedDocument
from attaware_jax.errors import AttawareError
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.summarize.splitting import split
from attaware_jax.text.spacing import collapsed, restored
from attaware_jax.validation import listed

States = Float[np.ndarray, "source width"] | None  # They spare the encoder.

_CLEARLY = 1.5


class Reading(NamedTuple):
    source: Tokenized
    states: States = None


class Readings:
    def __init__(self, tokenizer: Tokenizer, text: str, encoded: EncodedDocument | None) -> None:
        self._tokenizer, self._text, self._encoded = tokenizer, text, encoded

    @cached_property
    def as_written(self) -> Reading:
        if (encoded := self._encoded) is None:
            return Reading(self._tokenizer.tokenize(self._text))
        tokens, spans = encoded.source_tokens, encoded.source_spans
        spans = np.zeros((len(tokens), 2), np.int32) if spans is None else spans
        return Reading(Tokenized(tokens, encoded.tokens_cut, spans), encoded.states)

    @cached_property
    def collapsed(self) -> Reading:
        if (text := collapsed(self._text)) == self._text:
            return self.as_written
        source = self._tokenizer.tokenize(text)
        states = self._encoded._collapsed_states if self._encoded else None
        return Reading(source._replace(spans=restored(source.spans, self._text)), states)

    def states_of(self, tokens: Int[np.ndarray, " source"]) -> States:
        both = (self.as_written, self.collapsed) if self._encoded else ()
        return next((states for one, states in both if np.array_equal(one.tokens, tokens)), None)

    def for_budget(self, values: Any, prefers_collapsed: bool) -> Reading:
        """The one that the budget was made for.

        If a long document is cut to one size in both, the budget's sinks on full stops tell.
        """
        budget, both = budget_array(values), [self.as_written, self.collapsed]
        usual, other = both[::-1] if prefers_collapsed else both
        fits = [budget.shape == each.source.tokens.shape for each in (usual, other)]
        if all(fits):
            on_usual, on_other = (budget[self._full_stops(each)].sum() for each in (usual, other))
            return other if on_other > _CLEARLY * on_usual else usual
        return other if fits[1] else usual

    def _full_stops(self, reading: Reading) -> list[bool]:
        return [self._text[start:end].strip() == "." for start, end in reading.source.spans]


def collapsed_windows(tokenizer: Tokenizer, positions: int, text: str) -> list[Tokenized]:
    windows = split(tokenizer, positions, collapsed(text))
    spans = restored(np.vstack([window.spans for window in windows]), text)
    borders = np.cumsum([len(window.spans) for window in windows[:-1]], dtype=int)
    return [w._replace(spans=own) for w, own in zip(windows, np.split(spans, borders), strict=True)]


def budget_array(values: Any) -> Float[np.ndarray, "*shape"]:
    values = listed("values in the budget", values) if isinstance(values, range) else values
    try:
        with np.errstate(over="ignore"):
            return np.array(values, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise AttawareError("The budget is not an array of numbers. Give one a token.") from error
