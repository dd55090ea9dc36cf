"""Bytes to text, however the file was saved, and text to lines."""

import codecs
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from attaware_jax.data.limits import MAX_LINE_CHARACTERS, MAX_UNPACKED_BYTES, too_large
from attaware_jax.errors import AttawareError, warn

_CHUNK = 1 << 20
_SAMPLE = 8 << 20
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


def whole(path: Path) -> bytes:
    with open_bytes(path) as file:
        if len(content := file.read(MAX_UNPACKED_BYTES + 1)) > MAX_UNPACKED_BYTES:
            raise too_large()
    return content


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @classmethod
    def of(cls, path: Path, name: str, encoding: str | None) -> "TextFile":
        with open_bytes(path) as file:
            sample = bytearray(file.read(_SAMPLE))
            while sample[-1:] > b"\x7f" and (more := file.read(4)):  # Not within a character.
                sample += more
        if encoding is None:
            from bs4 import UnicodeDammit

            found = UnicodeDammit(bytes(sample), user_encodings=["utf-8", "windows-1252"])
            encoding = found.original_encoding or "utf-8"
            if kind := next((v for k, v in _NOT_TEXT.items() if sample.startswith(k)), None):
                raise AttawareError(f"{name} is {kind}. Give it the right suffix, or export it.")
            if (text := found.unicode_markup or "").rstrip("\0").count("\0") > 2 + len(text) / 1000:
                raise AttawareError(f"{name} is not text. Leave it out, or pass --encoding.")
            if not encoding.startswith("utf"):
                warn(f"{name} is not UTF-8, so it is read as {encoding.title()}. See --encoding.")
        try:
            b"a".decode(encoding, "ignore")
        except (LookupError, ValueError):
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
        """Numbered lines with their endings. A lone CR ends one only in a file with no LF."""
        with self.open("") as file:
            head = file.read(_CHUNK)
            ending = "\r" if "\r" in head[:-1] and not _ends_lines_with_lf(head) else "\n"
        with self.open(ending) as file:
            pieces = iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(pieces, start=1):
                if len(line) <= MAX_LINE_CHARACTERS or line.endswith(ending):
                    # Files joined by `cat` have a byte-order mark at each seam.
                    yield number, line.lstrip("\ufeff")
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
