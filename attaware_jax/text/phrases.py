"""The parts of a document that the user points at, as character spans."""

import re
import unicodedata
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.text.prose import Prose, overlapping
from attaware_jax.text.sentences import Span
from attaware_jax.validation import is_many, listed, shown

_DEEPEST = 10  # Lists in lists.
_SEARCHED_FOR_NEAR = 50_000  # Characters.
# Keyboards and word processors disagree about these.
_ALIKE = ("'’‘ʼ", '"“”', "-‐‑–—", " \n\xa0", "İi")


def is_span(value: Any) -> bool:
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(isinstance(each, Integral) and not isinstance(each, bool) for each in value)
    )


def find_spans(prose: Prose, wanted: Any, role: str, depth: int = 0) -> list[Span]:
    """A phrase stands for every sentence that holds it, and a `(start, end)` span for itself."""
    text = prose.original
    if wanted is None:
        return []
    if isinstance(wanted, str):
        return _sentences_with(prose, wanted, role)
    if is_span(wanted):
        start, end = map(int, wanted)
        if not 0 <= start < end <= len(text):
            raise AttawareError(
                f"The {role} span {shown((start, end))} is not within the document's {len(text):,} "
                "characters. Give (start, end) with the start first."
            )
        return [(start, end)]
    if is_many(wanted) and depth < _DEEPEST:
        parts = listed(f"parts to {role}", wanted)
        return [span for each in parts for span in find_spans(prose, each, role, depth + 1)]
    raise AttawareError(
        f"The {role} holds {shown(wanted)}. Give a phrase, a (start, end) span, or a list of them."
    )


def holds(text: str, phrase: str) -> bool:
    """As a whole word or number: "5.2" does not hold "5"."""
    text, phrase = (unicodedata.normalize("NFC", each) for each in (text, phrase))
    left = r"(?<!\d[.,])" * phrase[0].isdigit()
    right = r"(?![.,]\d)" * phrase[-1].isdigit()
    return re.search(left + _pattern(phrase) + right, text, re.IGNORECASE) is not None


def spellings(character: str) -> str:
    """The characters that a reader takes for this one."""
    return next((kin for kin in _ALIKE if character in kin or character.lower() in kin), character)


def _sentences_with(prose: Prose, phrase: str, role: str) -> list[Span]:
    if not phrase.strip():
        raise AttawareError(f"The {role} phrase is empty. Fill it in or leave it out.")
    pattern = re.compile(_pattern(phrase.strip()), re.IGNORECASE)
    places = np.array([match.span() for match in pattern.finditer(prose.text)])
    if not len(places):  # It may have been copied with its markup.
        places = prose.from_original([each.span() for each in pattern.finditer(prose.original)])
    if not len(places := places[places[:, 1] > 0]):
        near = _nearest(prose.text, phrase)
        cure = f"Did you mean {near!r}?" if near else "Copy whole words from it, or give a span."
        raise AttawareError(f"The {role} phrase {phrase[:80]!r} is not in the document. {cure}")
    sentences = prose.to_original(prose.sentences[overlapping(prose.sentences, places)])
    return [(start, end) for start, end in sentences.tolist()]


def _nearest(text: str, phrase: str) -> str | None:
    """The document's run of as many words that is spelt most like the phrase."""
    words = list(re.finditer(r"\w+", text[:_SEARCHED_FOR_NEAR].lower()))
    last = max(len(re.findall(r"\w+", phrase[:80])) - 1, 0)
    runs = {a.string[a.start() : b.end()] for a, b in zip(words, words[last:], strict=False)}
    return next(iter(get_close_matches(phrase[:80].lower(), runs, n=1, cutoff=0.75)), None)


def _pattern(phrase: str) -> str:
    """Whole words only, where the script has spaces."""
    spelt = ([f"[{re.escape(spellings(each))}]" for each in word] for word in phrase.split())
    words = r"\s+".join(map("".join, spelt))
    left, right = (r"\b" * (edge.isascii() and edge.isalnum()) for edge in (phrase[0], phrase[-1]))
    return left + words + right
