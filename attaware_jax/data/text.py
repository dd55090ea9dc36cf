"""Bytes to text, however the file was saved, and text to lines."""

import codecs
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from attaware_jax.data.limits import MAX_LINE_CHARACTERS
from attaware_jax.errors import AttawareError, warn

_CHUNK = 1 << 20
_MOST_CHUNKS_SAMPLED = 64
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip archive, or a Word or Excel file",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file",
    b"{\\rtf": "rich text",
    b"\xfd7zXZ": "xz-compressed",
    b"BZh91AY": "bzip2-compressed",
    b"\x28\xb5\x2f\xfd": "zstd-compressed",
}
# Undecodable bytes become this noncharacter, so that only their own row is refused.
_UNDECODABLE = "\ufdd0"
codecs.register_error("attaware-mark", lambda error: (_UNDECODABLE, error.end))


def open_bytes(path: Path) -> IO[bytes]:
    """Gzip is recognised by its content, whatever the file is called."""
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @classmethod
    def of(cls, path: Path, name: str, encoding: str | None) -> "TextFile":
        if encoding is None:
            return cls(path, _detect_encoding(path, name))
        try:
            b"a".decode(encoding, "ignore")
        except LookupError:
            raise AttawareError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1252.") from None
        return cls(path, encoding)

    def open(self, newline: str | None = None) -> IO[str]:
        file = io.TextIOWrapper(open_bytes(self.path), self.encoding, "attaware-mark", newline)
        if file.read(1) != "\ufeff":
            file.seek(0)
        return file

    def head(self, characters: int = _CHUNK) -> str:
        with self.open() as file:
            return file.read(characters)

    def lines(self) -> Iterator[tuple[int, str | AttawareError]]:
        """Numbered lines without their endings. A lone CR ends one only in a file with no LF."""
        with self.open("") as file:
            head = file.read(_CHUNK)
            ending = "\r" if "\r" in head[:-1] and not _ends_lines_with_lf(head) else "\n"
        with self.open(ending) as file:
            pieces = iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(pieces, start=1):
                if len(line) <= MAX_LINE_CHARACTERS or line.endswith(ending):
                    # Files joined by `cat` have a byte-order mark at each seam.
                    yield number, line.removesuffix(ending).rstrip("\r").lstrip("\ufeff")
                    continue
                limit = f"{MAX_LINE_CHARACTERS:,} characters"
                yield number, AttawareError(f"The line is over the limit of {limit}. Split it.")
                while line and not line.endswith(ending):
                    line = file.readline(_CHUNK)


def encoding_error(text: str) -> AttawareError | None:
    if _UNDECODABLE not in text:
        return None
    return AttawareError(
        "Some bytes do not fit the file's encoding. Save it as UTF-8, or pass --encoding."
    )


def _ends_lines_with_lf(head: str) -> bool:
    """An LF between quotes may be a break in a cell of a file whose rows end in CR."""
    return "\n" in head and (
        head.rstrip(" ").endswith("\n") or "\n" in "".join(head.split('"')[::2])
    )


def _detect_encoding(path: Path, name: str) -> str:
    with open_bytes(path) as file:
        head = file.read(4096)
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    kind = next((kind for magic, kind in _NOT_TEXT.items() if head.startswith(magic)), None)
    even, odd = head[::2].count(0), head[1::2].count(0)
    if not kind and max(even, odd) > len(head) / 4 > 10 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    if kind or even + odd > 2 + len(head) / 500:
        raise AttawareError(f"{name} is {kind or 'binary'}. Export it as text, CSV or JSON Lines.")
    return _utf8_or_windows(path, name)


def _utf8_or_windows(path: Path, name: str) -> str:
    """By majority, so that one damaged row does not turn a UTF-8 file into mojibake."""
    decoder = codecs.getincrementaldecoder("utf-8")("attaware-mark")
    total = invalid = non_ascii = 0
    with open_bytes(path) as file:
        for _ in range(_MOST_CHUNKS_SAMPLED):
            chunk = file.read(_CHUNK)
            text = decoder.decode(chunk, final=not chunk)
            total += len(text)
            invalid += text.count(_UNDECODABLE)
            non_ascii += len(text) - len(text.encode("ascii", "ignore"))
            if not chunk or non_ascii > 1000:
                break
    if 3 * invalid <= non_ascii or (2 * invalid <= non_ascii and 5 * invalid < total):
        return "utf-8"
    if invalid > 10 + total / 5:
        raise AttawareError(
            f"{name} is neither Unicode nor Western European text. "
            "Pass --encoding, or save it as UTF-8."
        )
    message = f"{name} is not UTF-8, so it is read as Windows-1252. --encoding chooses another."
    warn(message)
    return "cp1252"
