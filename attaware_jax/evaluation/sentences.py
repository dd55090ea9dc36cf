"""Sentence ends, found with no model to download."""

import re

_END = re.compile(r"""[.!?]+["'’”)\]]*\s+(?=\S)|[。！？]""")
_ABBREVIATION = re.compile(
    r"(?<![\w.])(([A-Za-z]\.)+|"
    r"(Mrs?|Ms|Dr|Prof|Rev|St|Mt|Gen|Lt|Col|Sgt|Capt|Sen|Rep|Gov|Jr|Sr|Inc|Co|Corp|No|Fig|al|vs|"
    r"Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.)$"
)
_LONGEST_ABBREVIATION = 16


def split_sentences(text: str) -> list[str]:
    """A line break always ends a sentence. "U.S." and "Mr." never do."""
    sentences = []
    for line in text.splitlines():
        start = 0
        for end in _END.finditer(line):
            stop = end.start() + 1
            if not _ABBREVIATION.search(line, max(0, stop - _LONGEST_ABBREVIATION), stop):
                sentences.append(line[start : end.end()])
                start = end.end()
        sentences.append(line[start:])
    return [sentence.strip() for sentence in sentences if sentence.strip()]
