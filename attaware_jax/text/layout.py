"""What a text's white space means: a space, a wrap at the margin, or the end of a sentence."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from attaware_jax.text.markdown import Edit

_GAP = re.compile(r"\s{2,}|[^\S ]")
_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_OPENS_BLOCK = re.compile(
    r"[-*•#|>]|\(?\w{1,2}[.)]\s|\d+\.\d+\s+[A-Z]|(\w+|[A-Z][\w ]{1,20}):\s|https?://"
)
_HYPHENATED = re.compile(r"(?<![^\W\d_])([^\W\d_]+)[-‐\xad]$")
_COMPOUND = re.compile(r"\b\w+-(?=(\w+))")
_LETTERS = re.compile(r"[^\W\d_]*")
_MARGINS, _RAGGED = range(40, 121), 0.85
_LONGEST_WORD = 40


def single_spaces(text: str, is_word: Callable[[str], bool]) -> Iterator[Edit]:
    """Leaves a space or, where a sentence must end, one line break. Joins words that a wrap cut."""
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    gaps = list(_GAP.finditer(text, first, last))
    breaks = [gap for gap in gaps if _BREAK.search(gap[0])]
    starts, ends = [first, *(gap.end() for gap in breaks)], [*(gap.start() for gap in breaks), last]
    lines = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    margin, neighbours = _margin(lines), pairwise(lines)
    compounds = {(each[0] + each[1]).lower() for each in _COMPOUND.finditer(text)} if breaks else ()

    def keeps_hyphen(left: str, right: str) -> bool:
        are_words = all(len(each) > 2 and is_word(each) for each in (left, right))
        is_compound = f"{left}-{right}" in compounds or (are_words and not is_word(left + right))
        return is_compound or right in ("and", "or")

    yield 0, first, ""
    for gap in gaps:
        start, end = gap.span()
        if not (count := len(_BREAK.findall(gap[0]))):
            yield start, end, " "
            continue
        line, after = next(neighbours)
        cut, rest = _HYPHENATED.search(line[-_LONGEST_WORD:]), _LETTERS.findall(after[:40])[0]
        if cut and rest and (count == 1 or rest.islower()):
            is_kept = not rest.islower() or keeps_hyphen(cut[1].lower(), rest)
            yield start - (not is_kept), end, " " * (rest in ("and", "or"))
        else:
            yield start, end, _line_end(line, after, count > 1, margin)
    yield max(first, last), len(text), ""


def _margin(lines: list[str]) -> float:
    """That of wrapped text, which a few long lines do not hide. Infinite for other text."""
    widths = [len(line) for line in lines if " " in line]
    within = [width for width in widths if width < _MARGINS.stop]
    is_wrapped = max(within, default=0) in _MARGINS and len(within) >= 0.75 * len(widths)
    return max(within) if is_wrapped else float("inf")


def _line_end(line: str, after: str, is_blank_between: bool, margin: float) -> str:
    """A heading or an item gets a full stop, as in the news that summarisers learnt from."""
    opens_block = _OPENS_BLOCK.match(after)
    is_full = len(line) + 1 + len(after.split(None, 1)[0]) > _RAGGED * margin
    goes_on = after[0].islower() or after[0] in ".,;:)"
    if not opens_block and not is_blank_between and (is_full or goes_on):
        return " "
    is_sure = (is_blank_between and not goes_on) or (opens_block and not is_full)
    return ".\n" if is_sure and line[-1].isalnum() and line[-1] < "\u2e80" else "\n"
