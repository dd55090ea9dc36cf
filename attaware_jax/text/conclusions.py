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
# These count only in the very last sentences, and if nothing plainer does.
_HINT = re.compile(
    r"^(therefore|accordingly|overall|in short)\b|\b(for (all )?these reasons|taken together)\b"
    r"|\b(we|I) (\w+ )?(find|judge|therefore)\b|^the (evidence|results|findings) (show|point)"
    r"|^the [\w ]{1,30} (should|ought to) ",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"[\d. ]*([\w'’]+ (and )?)?({_NOUNS}|opinion|assessment|decision|judge?ment)s?"
    rf"( and [\w ]{{1,20}})?[.:]?",
    re.IGNORECASE,
)
_REPORTED = re.compile(r"""^["“'‘`]|["”'’]$|\b(said|says|told|added)\b""")
_CLOSING, _VERY_LAST = 0.25, 4  # A share of the sentences, and a count.


def conclusion_in(sentences: Sequence[str]) -> range:
    """Near the end, a sentence with a signpost or under such a heading, and the one after it."""
    closing = range(max(int((1 - _CLOSING) * len(sentences)), 1), len(sentences))
    headed = [number for number in closing if _HEADING.fullmatch(sentences[number - 1])]

    def with_words(pattern: re.Pattern[str], numbers: range) -> list[int]:
        own = (number for number in numbers if not _REPORTED.search(sentences[number]))
        return [number for number in own if pattern.search(sentences[number])]

    said = with_words(_SIGNPOST, range(headed[0], closing.stop) if headed else closing)
    if not headed:  # Earlier signposts may close only a section.
        said = [number for number in said if number >= said[-1] - 1]
    first = next(iter(said or headed or with_words(_HINT, closing[-_VERY_LAST:])), closing.stop)
    return range(first, min(first + 2, closing.stop))
