"""A file that holds one document, and what a file's name says it is."""

import re
from os import PathLike
from pathlib import Path

from attaware_jax.data.extracting import EXTRACTORS, unreadable
from attaware_jax.data.input import Format
from attaware_jax.data.limits import MAX_DOCUMENT_CHARACTERS, too_long
from attaware_jax.data.text import TextFile, encoding_error, whole
from attaware_jax.errors import AttawareError
from attaware_jax.text.prose import Saved
from attaware_jax.validation import check_value

BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".source": "lines",
    ".pdf": "pdf",
    ".docx": "docx",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".eml": "eml",
}
_HIGHLIGHT = re.compile(r"^@highlight[ \t\r]*$", re.MULTILINE)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_document(kind: Format | None) -> bool:
    return kind in (None, "text", *EXTRACTORS)


def extracted(path: Path, name: str, kind: str) -> str:
    content = whole(path)
    with unreadable(name, kind):
        return EXTRACTORS[kind](content, name).strip()


def text_cells(file: TextFile, is_story: bool) -> dict[str, str | AttawareError]:
    """Character for character. In one of CNN's .story files, the highlights are the reference."""
    with file.open("") as opened:
        text = opened.read(MAX_DOCUMENT_CHARACTERS + 1)
    error = too_long("document") if len(text) > MAX_DOCUMENT_CHARACTERS else encoding_error(text)
    story, *highlights = _HIGHLIGHT.split(text) if is_story else [text]
    reference = {"summary": "\n".join(map(str.strip, highlights))} if highlights else {}
    return {"document": error or Saved(story), **reference}


def document_at(location: PathLike[str]) -> str:
    path = check_value("A document's path", location, Path)
    if not path.is_file() or not is_document(kind := BY_SUFFIX.get(suffix_of(path))):
        raise AttawareError(f"{path} is no file of one document. Check it, or pass it by itself.")
    if kind:
        return extracted(path, str(path), kind)
    text = text_cells(TextFile.of(path, str(path), None), suffix_of(path) == ".story")["document"]
    if isinstance(text, AttawareError):
        raise AttawareError(f"{path}: {text}")
    return text
