"""One document a line, as fairseq has them."""

from collections.abc import Iterator
from itertools import zip_longest

from attaware_jax.data.records import Record
from attaware_jax.data.text import TextFile, encoding_error
from attaware_jax.errors import AttawareError


def line_records(source: TextFile, target: TextFile | None) -> Iterator[Record]:
    """Blank lines keep their place, so that the output lines up with the target file."""
    blank_run: list[Record] = []
    for left, right in zip_longest(source.lines(), target.lines() if target else ()):
        number = (left or right)[0]
        cells = {"document": _line_text(left)} | ({"summary": _line_text(right)} if target else {})
        if not any(cells.values()):
            blank_run.append(Record(f"line {number}", cells))  # Dropped if nothing follows.
            continue
        if target and not (left and right):
            raise AttawareError(
                f"{source.path.name} and {target.path.name} differ in length from line {number}. "
                "Give them one line for each pair."
            )
        yield from blank_run
        blank_run.clear()
        yield Record(f"line {number}", cells)


def _line_text(line: tuple[int, str | AttawareError] | None) -> str | AttawareError:
    text = line[1] if line else ""
    return text if isinstance(text, AttawareError) else encoding_error(text) or text.strip()
