"""One page for all the rows of a file run, the weakest first."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from attaware_jax.checking.sentence import Sentence, from_record
from attaware_jax.display.frame import how_it_was_checked, styled, whole_page
from attaware_jax.display.sentences import CitedText, warnings_html

Row = Mapping[str, Any]


def run_page(name: str, rows: Iterable[Row]) -> str:
    cited = [(row, list(map(from_record, row["sentences"] or ()))) for row in rows]
    cited.sort(key=lambda each: _soundness(*each))
    weak = sum(any(one.is_weak for one in sentences) for _, sentences in cited)
    failed = sum(bool(row["error"]) for row, _ in cited)
    written = len(cited) - failed
    counts = f"Sentences to check in {weak:,} of {written:,} summaries. The weakest come first."
    if failed:
        counts += f" Rows that could not be read: {failed:,}."
    title = f"Summaries of {name}"
    how = how_it_was_checked([one for _, sentences in cited for one in sentences])
    sections = "".join(_section(f"r{number}", *each) for number, each in enumerate(cited))
    content = f'<div class="reading"><h1>{escape(title)}</h1><p>{counts}</p>{how}{sections}</div>'
    return whole_page(title, styled(content))


def _soundness(row: Row, sentences: list[Sentence]) -> float:
    supports = [each.support for each in sentences if each.support is not None]
    return -1 if row["error"] else min(supports, default=1)


def _section(name: str, row: Row, sentences: list[Sentence]) -> str:
    heading = f"Row {row['id']}" if str(row["id"]).isdigit() else str(row["id"])
    text = CitedText(sentences, name).html(row["summary"] or "", row.get("unsupported") or ())
    warnings = warnings_html(filter(None, [row["error"], *(row["warnings"] or ())]))
    return f"<section><h3>{escape(heading)}</h3>{text}{warnings}</section>"
