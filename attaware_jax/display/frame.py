"""What every page has. There is no script: style rules highlight, and links scroll."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from attaware_jax.checking.sentence import Sentence
from attaware_jax.errors import AttawareError

_MARK = '<meta name="generator" content="attaware-jax">'
_HEAD = f"""<!doctype html><html lang="en"><head>{_MARK}<meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
content="default-src 'none'; style-src 'unsafe-inline'">"""
_TITLE_WORDS = 10


def whole_page(title: str, view: str) -> str:
    return (
        f"{_HEAD}<title>{escape(title)}</title></head>"
        f'<body style="margin: 1rem auto; padding: 0 1rem; max-width: 70rem">{view}</body></html>\n'
    )


def styled(content: str, name: str = "", rules: str = "") -> str:
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    return f'<div class="attaware {name}"><style>{style}{rules}</style>{content}</div>'


def opening_of(text: str) -> str:
    """Stands for a document that has no name."""
    words = text[:400].strip().partition("\n")[0].split()
    return f"“{' '.join(words[:_TITLE_WORDS]).rstrip('.')}{'…' * (len(words) > _TITLE_WORDS)}”"


def how_it_was_checked(sentences: Sequence[Sentence]) -> str:
    measures = {each.measure for each in sentences if each.support is not None}
    how = "Its sentences have not been checked."
    if "overlap" in measures:
        how = "Only the overlap of its words with the document was checked, and not their meaning."
    elif measures:
        how = "Each sentence was checked by a model, which misses some errors."
    return f'<p class="note">{how} Read the sources before you rely on it.</p>'


def check_is_free(path: Path) -> None:
    """Only one of our own pages is replaced."""
    if path.is_file():
        with path.open("rb") as file:
            if (head := file.read(200)) and _MARK.encode() not in head:
                raise AttawareError(
                    f"{path} holds something else. Choose another output, or pass --overwrite."
                )
