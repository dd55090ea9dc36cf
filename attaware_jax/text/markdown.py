"""The parts of a Markdown text that a reader sees as prose."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

Edit = tuple[int, int, str]  # Characters from a start to an end, and what replaces them.

# A heading, a fence, a link or bold type. Plain prose has none of them.
_SIGN = re.compile(r"^#{1,6} \S|^```|\]\([^\s()]+\)|(?<!\S)\*\*\w[^*\n]{0,200}\*\*", re.MULTILINE)
_FRONT_MATTER = re.compile(r"---\s*\n[\w-]+:.*\n(?:.*\n){0,100}?---\s*\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)")
_BETWEEN_TAGS = re.compile(r"<!--.*?(?:-->|\Z)|<[^<>]*>|([^<]+)", re.DOTALL)
_CHECKBOX = re.compile(r"\A\[[ xX]\] ")


def without_markup(text: str) -> Iterator[Edit]:
    """Drops front matter, fenced code, images, addresses and marks. Blank lines part the blocks."""
    front = _FRONT_MATTER.match(text)
    if not (front or _SIGN.search(text)):
        return
    first, end, gap = front.end() if front else 0, 0, ""
    lines = list(accumulate(map(len, _LINE.findall(text, first)), initial=first))
    lines.append(len(text))
    for block in _parser().parse(text[first:]):
        if block.type not in ("inline", "html_block"):
            if block.type.endswith("_close"):
                stop = "." * text[max(end - 1, 0) : end].isalnum()
                gap = "; " if block.type in ("td_close", "th_close") else f"{stop}\n\n"
            continue
        position, limit = max(lines[block.map[0]], end), lines[block.map[1]]
        for piece in _pieces(block):
            if piece == "\n":
                gap = gap or piece
            elif piece and (start := text.find(piece, position, limit)) >= 0:
                yield end, start, gap if end else ""
                position, end, gap = start + len(piece), start + len(piece), ""
    if end:  # Or there was nothing but code.
        yield end, len(text), ""


def _pieces(block: Any) -> Iterator[str]:
    """Each stands in the text as it is, but for line breaks."""
    for words in _BETWEEN_TAGS.findall(block.content) if block.type == "html_block" else ():
        yield from re.split("(\n)", words)
    for child in block.children or ():
        if child.type.endswith("break"):
            yield "\n"
        elif child.type == "text":
            yield _CHECKBOX.sub("", child.content)
        elif child.type == "code_inline":
            yield from re.split("( )", child.content)


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    # Indented text is seldom code. Escapes and entities would make a piece differ from its source.
    return MarkdownIt().enable("table").disable(["code", "escape", "entity", "autolink"])
