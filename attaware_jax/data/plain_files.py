"""Plain text: one document a file, a folder of such files, or one document a line."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import MAX_DOCUMENT_CHARACTERS, too_long
from attaware_jax.data.records import Record
from attaware_jax.data.text import TextFile, encoding_error
from attaware_jax.errors import AttawareError, warn

TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst", ".story")
_HIGHLIGHT = re.compile(r"^@highlight[ \t]*$", re.MULTILINE)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def text_record(file: TextFile, name: str, format: str | None) -> Record:
    """In one of CNN's .story files, the highlights are the reference, unless told it is text."""
    text = file.head(MAX_DOCUMENT_CHARACTERS + 1)
    error = too_long("document") if len(text) > MAX_DOCUMENT_CHARACTERS else encoding_error(text)
    story, *highlights = [text] if format == "text" else _HIGHLIGHT.split(text)
    reference = {"summary": "\n".join(map(str.strip, highlights))} if highlights else {}
    return Record(name, {"id": name, "document": error or _as_it_looks(story)} | reference)


def _as_it_looks(text: str) -> str:
    """Without the invisible characters that editors leave, which would change the tokens."""
    lines = text.replace("\xa0", " ").strip().strip("\x1a").strip().split("\n")
    return "\n".join(line.rstrip(" \t") for line in lines)


def list_text_files(folder: Path) -> list[str]:
    """Visible text files at any depth, with 2.txt before 10.txt."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    others = sorted(str(path) for path in visible if suffix_of(path) not in TEXT_SUFFIXES)
    if len(others) == len(visible):
        cure = f"Name one file in it, such as {others[0]}." if others else "Check the path."
        raise AttawareError(f"{folder} holds no text files. {cure}")
    if others:
        message = (
            f"{len(others)} files in {folder} are not text and are left out, such as {others[0]}."
        )
        warn(message)
    names = [path.as_posix() for path in visible if suffix_of(path) in TEXT_SUFFIXES]
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def folder_records(folder: Path, names: list[str], options: InputOptions) -> Iterator[Record]:
    for name in names:
        try:
            yield text_record(
                TextFile.of(folder / name, name, options.encoding), name, options.format
            )
        except (AttawareError, OSError, EOFError) as error:
            yield Record(name, {"id": name, "document": AttawareError(str(error))})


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
