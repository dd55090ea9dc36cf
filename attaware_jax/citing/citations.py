"""Finds where a summary's sentences came from, by what the model attends to as it reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.checking.claims import Checker, Verdict
from attaware_jax.checking.sentence import MIN_SHARE, Sentence, Source
from attaware_jax.checking.verifier import Overlap, Verifier
from attaware_jax.citing.trace import Pass, trace_tokens
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.scheduler.encoding import States, encode_alone
from attaware_jax.selection import Document
from attaware_jax.text.grounding import unsupported
from attaware_jax.text.joined import Joined, in_the_whole, located
from attaware_jax.text.prose import Prose, listed_sentences, overlapping
from attaware_jax.text.sentences import Span
from attaware_jax.text.words import are_words, has_word

Reading = tuple[Tokenized, States]

_STEPS = 128  # Read in one go. A summariser has seen few summaries that are longer.


class Evidence(NamedTuple):
    """For one sentence of a summary: its steps that write words, and the sentences they read."""

    log_probabilities: Float[np.ndarray, " step"]
    sentences: Int[np.ndarray, " sentence"]
    weights: Float[np.ndarray, " sentence"]


class Citations:
    """Of one document. With no verifier nothing is checked. What is `hidden` is never cited."""

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        document: str | Prose,
        verifier: Verifier | None,
        hidden: Sequence[Span] = (),
    ) -> None:
        self._model, self._tokenizer, self._prose = model, tokenizer, tokenizer.prose(document)
        self._document, self._verifier, self._hidden = self._prose.original, verifier, hidden
        self._spans = self._prose.to_original(self._prose.sentences)

    def of(
        self, sentences: Sequence[str], windows: Sequence[Reading], min_share: float = MIN_SHARE
    ) -> tuple[Sentence, ...]:
        return self._checked(list(self._sourced(sentences, windows, min_share)))

    def of_own(
        self, passes: Sequence[Pass], states: Sequence[States], min_share: float = MIN_SHARE
    ) -> tuple[Sentence, ...]:
        """Each part within the window that it was written from, and with no steering."""
        found: list[Sentence] = []
        for part, own in zip(passes, states, strict=True):
            sentences = listed_sentences(self._tokenizer.decode(part.tokens))
            found += self._sourced(sentences, [(part.source, own)], min_share)
        return self._checked(found)

    def _sourced(
        self, sentences: Sequence[str], windows: Sequence[Reading], min_share: float
    ) -> Iterator[Sentence]:
        by_window = [list(self._read(sentences, window)) for window in windows]
        for text, *each in zip(sentences, *by_window, strict=True):
            sources = self._sources(_across_windows(each), min_share)
            yield Sentence(text, None, sources, unsupported(text, self._prose.text))

    def _checked(self, sentences: Sequence[Sentence]) -> tuple[Sentence, ...]:
        if self._verifier is None:
            return tuple(sentences)
        prose = self._prose.without(self._hidden) if self._hidden else self._prose
        cited = {s.text: in_the_whole(self._document, s.sources[0]) for s in sentences if s.sources}
        verdicts = Checker(prose, self._verifier)([each.text for each in sentences], cited)
        return tuple(map(self._with_verdict, sentences, verdicts))

    def _with_verdict(self, sentence: Sentence, verdict: Verdict) -> Sentence:
        sources, later = sentence.sources, None
        if span := verdict.overturned_by:
            known = (each for each in sources if in_the_whole(self._document, each) == span)
            later = next(known, self._source(span, 0.0))
        return replace(
            sentence,
            support=verdict.support,
            reason=verdict.reason,
            sources=(*sources, later) if later and later not in sources else sources,
            overturned_by=later,
            measure="overlap" if self._verifier == Overlap() else "support",
        )

    def _read(self, sentences: Sequence[str], window: Reading) -> Iterator[Evidence]:
        """Tokens with no letter or digit are sinks, on either side, and are left out."""
        model, tokenizer, (source, states) = self._model, self._tokenizer, window
        encoded = encode_alone(model, tokenizer, source, states)
        owners = self._prose.sentence_of(source.spans)
        is_word = are_words(self._document, source.spans) & (owners >= 0)
        is_word &= ~overlapping(source.spans, self._hidden)
        owners = owners[is_word]
        present = np.unique(owners)
        for tokens, places in self._passages(sentences):
            trace = trace_tokens(model, tokenizer, source, encoded, tokens, None)
            attention = trace.attention[:, is_word] @ (owners[:, None] == present)
            for place in places:
                steps = [step for step in place if has_word(trace.pieces[step])]
                # Squared, a step that is sure of its source outweighs several that glance about.
                weights = np.square(attention[steps]).sum(axis=0)
                yield Evidence(trace.log_probabilities[steps], present, weights)

    def _passages(self, sentences: Sequence[str]) -> Iterator[tuple[list[int], list[range]]]:
        """Runs of sentences as the model would write them, and the steps of each sentence."""
        first, positions = self._model.generation.forced_inputs[1:], self._model.config.positions
        tokens, places = list(first), list[range]()

        def words(text: str) -> list[int]:
            return self._tokenizer.words(text, positions - 1 - len(first)).tokens.tolist()

        for text in (" ".join(each.split()) for each in sentences):
            more = words(f" {text}")
            if places and len(tokens) + len(more) > min(_STEPS, positions - 1):
                yield tokens, places
                tokens, places = list(first), []
            more = more if places else words(text)
            places.append(range(len(tokens), len(tokens) + len(more)))
            tokens += more
        if places:
            yield tokens or [self._model.generation.end_tokens[0]], places

    def _sources(self, evidence: Evidence, min_share: float) -> tuple[Source, ...]:
        if not evidence.weights.any():
            return ()
        weights = np.bincount(evidence.sentences, evidence.weights, len(self._spans))
        shares = weights / weights.sum()
        kept = np.flatnonzero(shares >= min(min_share, shares.max()))
        kept = kept[~overlapping(self._spans[kept], self._hidden)]
        ranked = kept[np.argsort(-shares[kept], kind="stable")]
        return tuple(self._source(self._spans[n].tolist(), float(shares[n])) for n in ranked)

    def _source(self, span: Span, share: float) -> Source:
        document = self._document
        start, end, part = located(document, *span)
        name = document.names[part] if isinstance(document, Joined) else None
        return Source(start, end, share, document[slice(*span)], part, name)


def windows_of(tokenizer: Tokenizer, text: str | Prose) -> list[Tokenized]:
    """All of a text, in windows that end where sentences do."""
    prose = tokenizer.prose(text)
    if not (whole := tokenizer.read(prose)).cut:
        return [whole]
    return [
        tokenizer.read(prose.between(*w[[0, -1]])) for w in Document.of(tokenizer, prose).windows()
    ]


def _across_windows(each: Sequence[Evidence]) -> Evidence:
    """Attention has to land somewhere in every window, so one counts by how well it predicts."""
    totals = np.array([one.log_probabilities.sum() for one in each])
    trust = np.exp((totals - totals.max()) / np.sqrt(max(len(each[0].log_probabilities), 1)))
    return Evidence(
        each[int(totals.argmax())].log_probabilities,
        np.concatenate([one.sentences for one in each]),
        np.concatenate([scale * one.weights for scale, one in zip(trust, each, strict=True)]),
    )
