"""Sentence ends, found with no model to download."""

import re
from itertools import pairwise
from typing import Literal

Span = tuple[int, int]
Unit = Literal["tokens", "words", "sentences"]

ABBREVIATIONS = (
    "Mrs?|Ms|Dr|Prof|Rev|St|Mt|Gen|Lt|Col|Sgt|Capt|Sen|Rep|Gov|Jr|Sr|Inc|Co|Corp|No|Fig|al|vs|"
    "Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
)
_END = re.compile(r"""(?<![.!?])[.!?]+["'’”)\]]*\s+(?=\S)|[。！？]""")
_ABBREVIATION = re.compile(rf"(?<![\w.])(([A-Za-z]\.)+|({ABBREVIATIONS})\.)$")
_LONGEST_ABBREVIATION = 16
_LINE_START = re.compile(r"\n[ \t]*(?=[^\sa-z])")
_LIST_MARK = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_OPENS_BLOCK = re.compile(r"\s*([-*•#|>]|\(?\w{1,2}[.)]\s|\d+\.\d+\s+[A-Z]|[\w ]{1,20}:\s|$)")
_WRAP_WIDTHS, _RAGGED = range(40, 121), 0.85


def split_sentences(text: str) -> list[str]:
    """A line break always ends a sentence. "U.S." and "Mr." never do."""
    lines = text.splitlines()
    return [line[start:end] for line in lines for start, end in sentence_spans(line)]


def sentence_spans(text: str) -> list[Span]:
    """A line that starts in lower case is taken for wrapped text, and continues its sentence."""
    borders = {0, len(text), *(match.end() for match in _LINE_START.finditer(text))}
    for end in _END.finditer(text):
        stop = end.start() + 1
        if not _ABBREVIATION.search(text, max(0, stop - _LONGEST_ABBREVIATION), stop):
            borders.add(end.end())
    pieces = ((start, text[start:end]) for start, end in pairwise(sorted(borders)))
    return [
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in pieces
        if piece.strip()
    ]


def listed_sentences(summary: str) -> list[str]:
    """Those of a summary that may be wrapped, or a list. Bullets and numbers are left out."""
    items = _LIST_MARK.split(summary)
    return [item[start:end] for item in items for start, end in sentence_spans(unwrapped(item))]


def unwrapped(text: str) -> str:
    """Of the same length, with spaces for the line breaks that only keep to a margin."""
    lines = text.split("\n")
    width = max(len(line.rstrip()) for line in lines)
    if width not in _WRAP_WIDTHS:
        return text

    def ending(line: str, after: str) -> str:
        if _OPENS_BLOCK.match(after):
            return "\n"
        is_full = len(line.rstrip()) + 1 + len(after.split()[0]) > _RAGGED * width
        return " " if is_full else "\n"

    return "".join(line + ending(line, after) for line, after in pairwise(lines)) + lines[-1]
