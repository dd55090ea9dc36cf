"""Where sentences end within a line."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import sentencex

Span = tuple[int, int]
Unit = Literal["tokens", "words", "sentences"]

# A search goes by this list alone, as it cannot look ahead.
ABBREVIATIONS = (
    "Mrs?|Ms|Dr|Prof|Rev|St|Mt|Gen|Lt|Col|Sgt|Capt|Sen|Rep|Gov|Jr|Sr|Inc|Co|Corp|Ltd|Dept|Ave|No|"
    "Fig|al|vs|approx|ca|pp|vol|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
)
_ABBREVIATED = re.compile(rf"(?<![\w.])(([A-Za-z]\.)+|({ABBREVIATIONS})\.) *$")
_LONGEST_ABBREVIATION = 16
_CAMEL = re.compile(r"\s*[a-z][A-Z][A-Za-z]")
# sentencex would keep a quotation of any length whole, and refuses half of a surrogate pair.
_HIDDEN = re.compile("[\"'‘’“”«»\ud800-\udfff]")
_CLOSING = re.compile(r"""["'’”»)\]]*(\[[^][]{1,20}\])*""")
# Of one line. The time of sentencex grows faster than its input.
_STRETCH = re.compile(r".{1,20000}(?: |$)|.{1,20000}", re.MULTILINE)


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[Span]:
    """A line break always ends a sentence. "U.S." and "Mr." never do."""
    ends = [end for stretch in _STRETCH.finditer(text) for end in _ends(stretch)]
    pieces = ((start, text[start:end]) for start, end in pairwise([0, *ends]))
    return [
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in pieces
        if piece.strip()
    ]


def _ends(stretch: re.Match[str]) -> Iterator[int]:
    found = sentencex.get_sentence_boundaries("en", _HIDDEN.sub(" ", line := stretch[0]))
    pieces = [(each["start_index"], each["text"]) for each in found if each["text"].strip()]
    # "iOS" and "eBay" open sentences as they are.
    firsts = ["A" if _CAMEL.match(piece) else piece.lstrip()[0] for _, piece in pieces]
    is_cased = sum(map(str.isupper, firsts)) > sum(map(str.islower, firsts))
    for (start, piece), following in zip(pieces, firsts[1:], strict=False):
        end = start + len(piece.rstrip())
        is_abbreviated = _ABBREVIATED.search(line, max(end - _LONGEST_ABBREVIATION, 0), end)
        is_numbering = line[:end].strip(" .").isdigit() if start == 0 else False
        if not (is_abbreviated or is_numbering or (is_cased and following.islower())):
            closing = _CLOSING.match(line, end)
            yield stretch.start() + (closing.end() if closing else end)
    yield stretch.end()
