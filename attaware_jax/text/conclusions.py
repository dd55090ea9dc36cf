"""Where the authors of an English text say that this is their conclusion."""

import re
from collections.abc import Sequence

_AUTHORS = r"we|I|(this|the|our) (\w+ )?(paper|study|report|review|audit|panel|team|group)"
_NOUNS = "conclusion|recommendation|verdict|bottom line"
_SIGNPOST = re.compile(
    rf"\b({_AUTHORS})( (have|has|therefore|thus|now|\w+ly))* (concludes?|recommends?|advises?)\b"
    r"|^(in (conclusion|summary|sum)|to (conclude|sum up|summari[sz]e)|on balance)[,:]"
    rf"|^({_NOUNS})s?:|\b(our|my|the) (\w+ )?({_NOUNS})s? (is|are)\b",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"[\d. ]*(\w+ (and )?)?({_NOUNS})s?( and [\w ]{{1,20}})?[.:]?", re.IGNORECASE
)
_REPORTED = re.compile(r"""^["“'‘`]|\b(said|says|told)\b""")
_CLOSING = 0.25  # Of the sentences.


def conclusion_in(sentences: Sequence[str]) -> range:
    """Near the end, a sentence with a signpost or under such a heading, and the one after it."""
    closing = range(max(int((1 - _CLOSING) * len(sentences)), 1), len(sentences))
    headed = [number for number in closing if _HEADING.fullmatch(sentences[number - 1])]
    said = [
        number
        for number in (range(headed[0], closing.stop) if headed else closing)
        if _SIGNPOST.search(sentences[number]) and not _REPORTED.search(sentences[number])
    ]
    if not headed:  # Earlier signposts may close only a section.
        said = [number for number in said if number >= said[-1] - 1]
    first = next(iter(said + headed), closing.stop)
    return range(first, min(first + 2, closing.stop))
