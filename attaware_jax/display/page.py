"""One view for notebooks and files. It has no script: style rules highlight, and links scroll."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Generic, TypeVar

from attaware_jax.display.source_view import SourceView
from attaware_jax.display.summary_view import Choice, SummaryView
from attaware_jax.files import write_atomically
from attaware_jax.validation import check_value

Summary = TypeVar("Summary")  # A summary displays itself with this page, so it is not imported.

MARK = '<meta name="generator" content="attaware-jax">'
_HEAD = f"""<!doctype html><html lang="en"><head>{MARK}<meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Summary</title></head><body style="margin: 1rem 2rem">"""


@dataclass(frozen=True, eq=False)
class Explanation(Generic[Summary]):
    """Why a summary says what it does. Displays itself in Jupyter and Colab.

    Attributes:
        summary: The summary that is explained.
        baseline: Beam search's summary of the same document.
    """

    summary: Summary
    baseline: Summary | None = None
    _steps: Sequence[Choice] = field(default=(), repr=False)
    _sentences: Sequence[Any] = field(default=(), repr=False)

    @property
    def html(self) -> str:
        """A whole page that needs no other file."""
        return f"{_HEAD}{self._repr_html_()}</body></html>\n"

    def save(self, path: str | Path) -> None:
        """Write `html` to a file."""
        write_atomically(check_value("path", path, Path), self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        summary: Any = self.summary
        source, view = SourceView(summary), SummaryView(summary, self._steps, self._sentences)
        rules = "".join(
            source.lighting(number, steps[0].first, [step.attention for step in steps])
            for number, steps in enumerate(view.words)
        )
        # A notebook holds many views, whose rules and links must not mix.
        content = f"{rules}{summary.text}{summary.document}".encode(errors="replace")
        name = "v" + hashlib.sha256(content).hexdigest()[:12]
        style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
        style += rules.replace("&", f".{name}")
        left = view.html(name)
        if self.baseline:
            left += f'<h2>Beam search</h2><p class="text">{escape(str(self.baseline))}</p>'
        return (
            f'<div class="attaware {name}"><style>{style}</style><div class="columns">'
            f"<div>{left}{view.table()}</div>"
            f"<div><h2>Document</h2>{source.html(name, view.numbers)}</div></div></div>"
        )
