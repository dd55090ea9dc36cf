"""Reading a summary back through the model: its trace, its citations and its page."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from attaware_jax.checking.sentence import Sentence
from attaware_jax.checking.verifier import Verifier
from attaware_jax.citing.citations import Citations, windows_of
from attaware_jax.citing.trace import Trace, joined, trace_pass, trace_tokens
from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import checked_text
from attaware_jax.data.rows import object_rows
from attaware_jax.display.steps_view import Choice
from attaware_jax.errors import AttawareError
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.ranking.hypothesis import Hypothesis
from attaware_jax.scheduler.encoding import States, encode_alone
from attaware_jax.selection import read
from attaware_jax.steering.styles import AnyPredictor
from attaware_jax.steering.wishes import checked_budget
from attaware_jax.summarize.preparing import text_of
from attaware_jax.summarize.summary import Summary
from attaware_jax.text.prose import listed_sentences
from attaware_jax.validation import is_many, listed


class Reader:
    """Of one document's summaries."""

    def __init__(self, model: Model, tokenizer: Tokenizer, document: Any) -> None:
        if is_many(document):
            raise AttawareError("Give one document and one summary. Take several in a loop.")
        [self._row] = object_rows(document, InputOptions())
        self._model, self._tokenizer, self._text = model, tokenizer, text_of(self._row, model)
        self._prose = tokenizer.prose(self._text)

    def trace(self, summary: Any, budget: Any, predictor: AnyPredictor | None) -> Trace:
        if budget is None and self._is_own(summary):
            return joined(self._replayed(summary))
        model, tokenizer, words = self._model, self._tokenizer, _text_of(summary)
        source = read(tokenizer, self._prose)
        encoded = encode_alone(model, tokenizer, source, self._states(source))
        if budget is not None:
            budget = checked_budget(budget, len(source.tokens))
        elif predictor is not None:
            budget = np.array(predictor(model, encoded))[0, : len(source.tokens)]
        targets, mask = tokenizer.targets(words)
        return trace_tokens(model, tokenizer, source, encoded, targets[mask > 0].tolist(), budget)

    def cite(
        self, summary: Any, min_share: float, verifier: Verifier | None
    ) -> tuple[Sentence, ...]:
        hidden = summary._origin.hidden if self._is_own(summary) else ()
        citations = Citations(self._model, self._tokenizer, self._prose, verifier, hidden)
        if self._is_own(summary):
            passes = summary._origin.passes
            states = [self._states(each.source) for each in passes]
            return citations.of_own(passes, states, min_share)
        if is_many(summary):
            sentences = [checked_text(each, "sentence") for each in listed("sentences", summary)]
        else:
            sentences = listed_sentences(_text_of(summary))
        sources = windows_of(self._tokenizer, self._prose)
        return citations.of(sentences, [(s, self._states(s)) for s in sources], min_share)

    def steps(self, summary: Summary) -> Iterator[Choice]:
        first = 0
        for part in self._replayed(summary):
            within, log_probs = part.attention_scores, part.log_probabilities.tolist()
            scores = repeat(None) if within is None else within.tolist()
            yield from map(Choice, part.pieces, log_probs, scores, part.attention, repeat(first))
            first += len(part.source_tokens)

    def _replayed(self, summary: Summary) -> list[Trace]:
        return [
            trace_pass(self._model, self._tokenizer, each, self._states(each.source))
            for each in summary._origin.passes
        ]

    def _states(self, source: Tokenized) -> States:
        return self._row.encoded.states_for(source.tokens) if self._row.encoded else None

    def _is_own(self, summary: Any) -> bool:
        own = self._text, self._model.fingerprint
        return isinstance(summary, Summary) and (summary.document, summary._origin.model) == own


def _text_of(summary: Any) -> str:
    return checked_text(summary.text if isinstance(summary, Hypothesis) else summary, "summary")
