"""What a selector reads and gives, and how sentences fill a window."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np
from jaxtyping import ArrayLike, Float, Int

from attaware_jax.errors import AttawareError
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.text.joined import located, parts_at
from attaware_jax.text.prose import Prose, Spans
from attaware_jax.text.sentences import Span
from attaware_jax.text.words import content_stems

_REPEAT = 0.75  # Of a sentence's words, the share that a chosen one has too.
_NEGATIONS = {"no", "not", "never", "t"}
_SPARE = 4  # Tokens. A sentence may be spelt with more of them after another than it was before.


@dataclass(frozen=True)
class Passage:
    """A stretch that the model read. It unpacks as `start, end`.

    Attributes:
        start: Its first character in the text, as you gave it.
        end: The one after its last.
        part: Which text of a `Collection` those count in.
    """

    start: int
    end: int
    part: int = 0

    def __iter__(self) -> Iterator[int]:
        return iter((self.start, self.end))


@dataclass(frozen=True, eq=False)
class Document:
    """A text as the sentences that a selector may choose from, in the order of reading.

    Attributes:
        text: As it was given.
        sentences: Each as the model would read it.
        spans: `[sentence, 2]`, each one's `(start, end)` in `text`.
        sizes: `[sentence]`, in tokens.
        room: How many tokens may be chosen.
    """

    text: str = field(repr=False)
    sentences: Sequence[str] = field(repr=False)
    spans: Spans = field(repr=False)
    sizes: Int[np.ndarray, " sentence"] = field(repr=False)
    room: int

    @classmethod
    def of(cls, tokenizer: Tokenizer, text: str | Prose) -> "Document":
        """With room for one window. A sentence that would nearly fill it is cut into pieces.

        Example:
            >>> aa.selection.Document.of(tokenizer, "Fog fell. It lifted.").sentences
            ['Fog fell.', 'It lifted.']
        """
        prose, room = tokenizer.prose(text), tokenizer.room - _SPARE
        ends = tokenizer.words(prose.text.replace("\n", " "), 4 * len(prose.text)).spans[:, 1]
        spans = np.array([*_pieces(prose.sentences, ends, max(room - 1, 1))]).reshape(-1, 2)
        is_unspaced = spans[:, 0] == np.r_[-1, spans[:-1, 1]][: len(spans)]
        sizes = np.diff(ends.searchsorted(spans[:, 1], "right"), prepend=0) + is_unspaced
        sentences = [prose.text[start:end] for start, end in spans.tolist()]
        return cls(prose.original, sentences, prose.to_original(spans), sizes, room)

    @cached_property
    def parts(self) -> Int[np.ndarray, " sentence"]:
        """`[sentence]`, which text of a `Collection` each is in."""
        return parts_at(self.text, self.spans[:, 0])

    @cached_property
    def stems(self) -> list[set[str]]:
        """Those of each sentence's words that carry facts."""
        return [set(content_stems(each)) for each in self.sentences]

    def best(self, scores: Float[ArrayLike, " sentence"], repeats: bool = False) -> list[Span]:
        """The spans of the highest-scoring sentences that fit `room`. −∞ is never chosen.

        Unless `repeats`, a sentence that nearly repeats a chosen one is passed over, or takes its
        place if it is from a later text.

        Example:
            >>> document = aa.selection.Document.of(tokenizer, "Fog fell. It lifted.")
            >>> document.best([-float("inf"), 1])
            [(10, 20)]
        """
        values, chosen, room = np.asarray(scores, float), set[int](), self.room
        if values.shape != self.sizes.shape:
            raise AttawareError(f"Give a score for each of the {len(self.sizes)} sentences.")
        for number in np.argsort(-values, kind="stable")[: np.sum(values > -np.inf)].tolist():
            if self.sizes[number] > room:
                continue
            twins = (each for each in chosen if not repeats and self._repeats(number, each))
            if (twin := next(twins, None)) is not None:
                if self.parts[twin] >= self.parts[number]:
                    continue
                chosen.remove(twin)
                room += self.sizes[twin]
            chosen.add(number)
            room -= self.sizes[number]
        return [(start, end) for start, end in self.spans[sorted(chosen)].tolist()]

    def subset(self, wanted: ArrayLike, room: int) -> "Document":
        """Only the sentences where `wanted` is true."""
        numbers = np.flatnonzero(wanted)
        sentences = [self.sentences[number] for number in numbers.tolist()]
        return Document(self.text, sentences, self.spans[numbers], self.sizes[numbers], room)

    def windows(self) -> list[Spans]:
        """All of it, in consecutive runs of about one size that each fit `room`."""
        before, borders = np.r_[0, self.sizes.cumsum()], [0]
        while borders[-1] < len(self.sizes):
            done = before[borders[-1]]
            share = (before[-1] - done) / max(np.ceil((before[-1] - done) / self.room), 1)
            end = min(
                before.searchsorted(done + share), before.searchsorted(done + self.room + 1) - 1
            )
            borders.append(max(end, borders[-1] + 1))
        return [self.spans[start:end] for start, end in pairwise(borders)]

    def _repeats(self, number: int, chosen: int) -> bool:
        own, known = self.stems[number], self.stems[chosen]
        return len(own & known) >= _REPEAT * len(own) and _NEGATIONS.isdisjoint(own ^ known)


class Selector(Protocol):
    """Any function or object that chooses what the model reads."""

    def __call__(self, document: Document, /) -> Iterable[Span]:
        """`(start, end)` spans in `document.text`, which are read in the document's order."""


def passages_of(prose: Prose, token_spans: Spans) -> list[Passage]:
    """The stretches that tokens cover."""
    places = prose.from_original(token_spans)
    places, spans = places[places[:, 1] > 0], token_spans[places[:, 1] > 0]
    is_apart = (places[1:, 0] > places[:-1, 1] + 1) | (spans[1:, 1] < spans[:-1, 1])
    runs = np.split(spans, 1 + np.flatnonzero(is_apart)) if len(spans) else []
    return [Passage(*located(prose.original, int(run[0, 0]), int(run[-1, 1]))) for run in runs]


def _pieces(sentences: Spans, token_ends: Int[np.ndarray, " token"], most: int) -> Iterator[Span]:
    places = token_ends.searchsorted(sentences, "right").tolist()
    for (start, end), (first, stop) in zip(sentences.tolist(), places, strict=True):
        step = max(most // 8, 1)
        inner = token_ends[first + step : stop - 1 : step].tolist() if stop - first > most else []
        yield from pairwise(sorted({start, *inner, end}))
