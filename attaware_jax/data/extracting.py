"""The text of a PDF, a Word file, a page or a mail. Nothing in a file is fetched or run."""

import email
import email.policy
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from attaware_jax.data.limits import (
    MAX_DOCUMENT_CHARACTERS,
    MAX_UNPACKED_BYTES,
    too_large,
    too_long,
)
from attaware_jax.errors import AttawareError, warn

_HYPHEN_AT_A_BREAK = re.compile("[\x02\ufffe]")  # PDFium's.
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def _pdf(content: bytes, name: str) -> str:
    import pypdfium2

    pages, size = list[str](), 0
    with closing(pypdfium2.PdfDocument(content)) as pdf:
        for page in pdf:
            with closing(page):
                pages.append(page.get_textpage().get_text_range())
            if (size := size + len(pages[-1])) > MAX_DOCUMENT_CHARACTERS:
                raise too_long("document")
    if (blank := sum(not page.strip() for page in pages)) == len(pages):
        raise AttawareError(f"{name} has no text, and may be a scan. Run OCR on it first.")
    if blank:
        warn(f"{blank:,} of the {len(pages):,} pages of {name} have no text, and may be scans.")
    return _HYPHEN_AT_A_BREAK.sub("-\n", "\n".join(pages).replace("\r\n", "\n"))


def _docx(content: bytes, name: str) -> str:
    """By its XML, as `Paragraph.text` misses tracked insertions and the fields of a form."""
    import docx

    check_unpacked_size(content)
    parts = docx.Document(io.BytesIO(content)).element.body.iter(f"{_WORD}*")
    gaps = {"p": "\n\n", "br": "\n", "tab": " ", "noBreakHyphen": "-"}
    named = ((each.tag.removeprefix(_WORD), each) for each in parts)
    return "".join(each.text or "" if tag == "t" else gaps.get(tag, "") for tag, each in named)


def _html(content: bytes | str, name: str) -> str:
    import trafilatura

    article = trafilatura.extract(content, include_comments=False)
    if not article:
        raise AttawareError(f"{name} has no article. If a script writes it, save it as a PDF.")
    return re.sub("\n+", "\n\n", article)


def _eml(content: bytes, name: str) -> str:
    mail: Any = email.message_from_bytes(content, policy=email.policy.default)
    if (body := mail.get_body(("plain", "html"))) is None:
        raise AttawareError(f"{name} has no text. Save its attachments, and summarise those.")
    if attached := [each.get_filename() for each in mail.walk() if each.is_attachment()]:
        warn(f"The attachments of {name} are not read: {', '.join(map(str, attached))}.")
    text = body.get_content()
    text = _html(f"<html>{text}</html>", name) if body.get_content_subtype() == "html" else text
    return f"{mail['subject'] or ''}\n\n{text}".replace("\r\n", "\n")


EXTRACTORS: dict[str, Callable[[bytes, str], str]] = {
    "pdf": _pdf,
    "docx": _docx,
    "html": _html,
    "eml": _eml,
}


def check_unpacked_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise too_large()


@contextmanager
def unreadable(name: str, kind: str) -> Iterator[None]:
    """Each library has errors of its own for a bad file."""
    try:
        yield
    except (AttawareError, Warning, ImportError, MemoryError):
        raise
    except Exception as error:
        raise AttawareError(
            f"{name} cannot be read as {kind.upper()}. It may be encrypted or damaged: "
            "save a copy with no password."
        ) from error
