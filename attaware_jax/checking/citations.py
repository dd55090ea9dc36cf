"""Finds where a summary's sentences came from, by what the model attends to as it reads them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.checking.sentence import MIN_SHARE, Sentence, Source
from attaware_jax.checking.support import Signals, Wording
from attaware_jax.checking.trace import Pass, trace_tokens
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.scheduler.encoding import States, encode_alone
from attaware_jax.selection import Document
from attaware_jax.text.joined import Joined, in_the_whole, located
from attaware_jax.text.prose import Prose, listed_sentences
from attaware_jax.text.speakers import is_misattributed
from attaware_jax.text.words import are_words, has_word

Reading = tuple[Tokenized, States]

_MISATTRIBUTED = 0.25  # Of its support, which makes it weak.
_STEPS = 128  # Read in one go. A summariser has seen few summaries that are longer.


class Evidence(NamedTuple):
    """For one sentence of a summary: its steps that write words, and the sentences they read."""

    log_probabilities: Float[np.ndarray, " step"]
    sentences: Int[np.ndarray, " sentence"]
    weights: Float[np.ndarray, " sentence"]


class Citations:
    """Of one document."""

    def __init__(self, model: Model, tokenizer: Tokenizer, document: str | Prose) -> None:
        self._model, self._tokenizer, self._prose = model, tokenizer, tokenizer.prose(document)
        self._document = self._prose.original
        self._spans = self._prose.to_original(self._prose.sentences)
        self._wording = Wording(self._prose.text)

    def of(
        self, sentences: Sequence[str], windows: Sequence[Reading], min_share: float = MIN_SHARE
    ) -> tuple[Sentence, ...]:
        return tuple(
            Sentence(text, self._support(text, signals, sources), sources)
            for text, signals, sources in self.examine(sentences, windows, min_share)
        )

    def of_own(
        self, passes: Sequence[Pass], states: Sequence[States], min_share: float = MIN_SHARE
    ) -> tuple[Sentence, ...]:
        """Each part within the window that it was written from, and with no steering."""
        found: list[Sentence] = []
        for part, own in zip(passes, states, strict=True):
            sentences = listed_sentences(self._tokenizer.decode(part.tokens))
            found += self.of(sentences, [(part.source, own)], min_share)
        return tuple(found)

    def examine(
        self, sentences: Sequence[str], windows: Sequence[Reading], min_share: float = MIN_SHARE
    ) -> Iterator[tuple[str, Signals, tuple[Source, ...]]]:
        by_window = [list(self._read(sentences, window)) for window in windows]
        for text, *each in zip(sentences, *by_window, strict=True):
            evidence = _across_windows(each)
            sources = self._sources(evidence, min_share)
            best = (Prose.of(sources[0].text).text, sources[0].share) if sources else ("", 0.0)
            yield text, self._wording.signals(text, evidence.log_probabilities, *best), sources

    def _support(self, text: str, signals: Signals, sources: Sequence[Source]) -> float:
        """Words in the wrong mouth are a perfect copy to every signal."""
        places = (in_the_whole(self._document, each)[0] for each in sources[:1])
        is_wrong = any(is_misattributed(text, self._document, place) for place in places)
        return signals.support() * (_MISATTRIBUTED if is_wrong else 1)

    def _read(self, sentences: Sequence[str], window: Reading) -> Iterator[Evidence]:
        """Tokens with no letter or digit are sinks, on either side, and are left out."""
        model, tokenizer, (source, states) = self._model, self._tokenizer, window
        encoded = encode_alone(model, tokenizer, source, states)
        owners = self._prose.sentence_of(source.spans)
        is_word = are_words(self._document, source.spans) & (owners >= 0)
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
        ranked = kept[np.argsort(-shares[kept], kind="stable")]
        return tuple(self._source(number, float(shares[number])) for number in ranked)

    def _source(self, number: int, share: float) -> Source:
        document, span = self._document, self._spans[number].tolist()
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
