"""A text normalised once, with the way back to the characters that the user gave."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Int
from numpy.typing import ArrayLike

from attaware_jax.text.joined import Joined
from attaware_jax.text.layout import single_spaces
from attaware_jax.text.markdown import Edit, without_markup
from attaware_jax.text.sentences import Span, sentence_spans

Spans = Int[np.ndarray, "span 2"]
Origins = Int[np.ndarray, " character"]

# A ligature; what cannot be seen; and the marks of a quoted mail.
_NOT_PLAIN = re.compile(
    "([\ufb00-\ufb06])|[\0\x1a\u200b\ufeff]|\xad(?![\r\n])|(?m:^(?:>+(?: |$))+)"
)
_UNSEEN = re.compile(
    r"\A\s+|(?<![\s\x1a])[\s\x1a]+\Z|(?:(?<![ \t\xa0])[ \t\xa0]+)?(\r\n?|\n)|(\xa0)"
)
LIST_MARK = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_WORD = re.compile(r"\S{1,40}")
_LONGEST_SENTENCE, _PASSAGE = 80, 25  # Words.


class Saved(str):
    """A file's text, with its line endings and whatever else an editor left."""


@dataclass(frozen=True, eq=False)
class Prose:
    """A text as the model reads it: unwrapped, with single spaces, whole words and no Markdown.

    Attributes:
        original: The text as it was given.
        text: Its prose. A line break is left only where it ends a sentence.
        origins: For each character of `text`, its place in `original`.
    """

    original: str = field(repr=False)
    text: str
    origins: Origins = field(repr=False)

    @classmethod
    def of(cls, original: str, is_word: Callable[[str], bool] | None = None) -> "Prose":
        """`is_word` tells "life-threatening" from "short-ages" at the end of a line.

        The newest of a `Collection` comes first, as a summariser trusts what it reads first.

        Example:
            >>> aa.selection.Prose.of("# Fog\\n\\nIt lif-\\nted   at noon.").text
            'Fog.\\nIt lifted at noon.'
        """
        if isinstance(original, Joined):
            parts = [cls.of(each, is_word) for each in original.texts]
            kept = [(p, at) for p, at in zip(parts, original.starts, strict=True) if p.text][::-1]
            origins = [np.r_[part.origins[0], part.origins] + start for part, start in kept]
            joined = np.concatenate([np.zeros(0, np.int32), *origins], dtype=np.int32)[1:]
            return cls(original, "\n".join(part.text for part, _ in kept), joined)
        both = original, np.arange(len(original), dtype=np.int32)
        both = _edited(*both, without_markup(original))
        both = _edited(*both, _plain_letters(both[0]))
        return cls(
            original, *_edited(*both, single_spaces(both[0], is_word or (lambda word: False)))
        )

    @classmethod
    def as_written(cls, original: str) -> "Prose":
        """Unchanged, but for what cannot be seen in a file, which would change the tokens."""
        both = original, np.arange(len(original), dtype=np.int32)
        found = _UNSEEN.finditer(original) if isinstance(original, Saved) else ()
        edits = ((*each.span(), "\n" * bool(each[1]) + " " * bool(each[2])) for each in found)
        return cls(original, *_edited(*both, edits))

    @cached_property
    def sentences(self) -> Spans:
        """In `text`. Text with no stops is cut into passages of a sentence's size."""
        spans = (each for span in sentence_spans(self.text) for each in self._passages(*span))
        return np.array(list(spans), np.int32).reshape(-1, 2)

    def to_original(self, spans: ArrayLike) -> Spans:
        """An empty span, as a special token has, becomes (0, 0)."""
        starts, ends = np.array(spans, np.int32).reshape(-1, 2).T
        if not self.text:
            return np.zeros((len(starts), 2), np.int32)
        last = self.origins[ends - 1] + 1
        first = np.where(starts < ends, self.origins.take(starts, mode="clip"), last)
        return np.column_stack([np.minimum(first, last), last]) * (ends > 0)[:, None]

    def from_original(self, spans: ArrayLike) -> Spans:
        """Of spans that each lie within one text. One that holds no prose becomes (0, 0)."""
        order, origins = self._ascending
        first, stop = np.searchsorted(origins, np.array(spans, np.int32).reshape(-1, 2)).T
        found = np.column_stack([order[first], order[stop - 1] + 1])
        return (found * (first < stop)[:, None]).astype(np.int32)

    def sentence_of(self, spans: Spans) -> Int[np.ndarray, " span"]:
        """The sentence in which each span of the original ends, or −1 if it holds no prose."""
        return self.sentences[:, 0].searchsorted(self.from_original(spans)[:, 1]) - 1

    def only(self, spans: Sequence[Span] | Spans) -> "Prose":
        """What lies within those spans of the original."""
        return self._where(overlapping(np.c_[self.origins, self.origins + 1], spans))

    def without(self, spans: Sequence[Span] | Spans) -> "Prose":
        """What lies outside them."""
        return self._where(~overlapping(np.c_[self.origins, self.origins + 1], spans))

    def between(self, first: ArrayLike, last: ArrayLike) -> "Prose":
        """From one span of the original to another, in the time that so much takes."""
        (start, _), (_, end) = self.from_original(np.array([first, last]))
        return Prose(self.original, self.text[start:end], self.origins[start:end])

    def _where(self, is_kept: Bool[np.ndarray, " character"]) -> "Prose":
        pieces, origins = [], [self.origins[:0]]
        for start, end in np.flatnonzero(np.diff(np.r_[False, is_kept, False])).reshape(-1, 2):
            piece = self.text[start:end]
            start, end = start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
            if start < end:
                pieces.append(self.text[start:end])
                origins += self.origins[start : start + 1], self.origins[start:end]
        return Prose(self.original, "\n".join(pieces), np.concatenate(origins)[1:])

    @cached_property
    def _ascending(self) -> tuple[Origins, Origins]:
        order = np.argsort(self.origins, kind="stable").astype(np.int32)
        return np.pad(order, (0, 1)), self.origins[order]

    def _passages(self, start: int, end: int) -> Iterator[Span]:
        is_short = end - start < 2 * _LONGEST_SENTENCE
        words = [] if is_short else [each.span() for each in _WORD.finditer(self.text, start, end)]
        if len(words) <= _LONGEST_SENTENCE:
            yield start, end
        else:
            for part in np.array_split(np.array(words), round(len(words) / _PASSAGE)):
                yield part[0, 0], part[-1, 1]


def overlapping(spans: Spans, others: Sequence[Span] | Spans) -> Bool[np.ndarray, " span"]:
    """Which of the spans share a character with any of the others."""
    starts, ends = np.array(sorted([(0, 0), *map(tuple, others)]), np.int32).T
    last = np.maximum(starts.searchsorted(spans[:, 1]) - 1, 0)
    return (np.maximum.accumulate(ends)[last] > spans[:, 0]) & (spans[:, 1] > 0)


def listed_sentences(summary: str) -> list[str]:
    """Those of a summary that may be wrapped, or a list. Bullets and numbers are left out."""
    items = map(Prose.of, LIST_MARK.split(summary))
    spans = ((item, item.to_original(sentence_spans(item.text))) for item in items)
    return [item.original[start:end] for item, own in spans for start, end in own.tolist()]


def _plain_letters(text: str) -> Iterator[Edit]:
    for found in _NOT_PLAIN.finditer(text):
        yield *found.span(), unicodedata.normalize("NFKC", found[1] or "")


def _edited(text: str, origins: Origins, edits: Iterable[Edit]) -> tuple[str, Origins]:
    """New characters come from the last that they replace, but a stop from the word before it."""
    pieces, places, position = list[str](), list[Origins](), 0
    for start, end, new in edits:
        pieces += text[position:start], new
        sources = [start - 1 if each in ".;" else end - 1 for each in new]
        places += origins[position:start], origins[np.maximum(sources, 0).astype(int)]
        position = end
    return "".join([*pieces, text[position:]]), np.concatenate([*places, origins[position:]])
