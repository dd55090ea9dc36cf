"""One summary's view, for notebooks and files: what a reader needs, then how it was written."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Generic, TypeVar

from attaware_jax.checking.sentence import Sentence
from attaware_jax.display.frame import how_it_was_checked, opening_of, styled, whole_page
from attaware_jax.display.sentences import CitedText, warnings_html
from attaware_jax.display.source_view import SourceView
from attaware_jax.display.steps_view import Choice, steps_html, words_of
from attaware_jax.files import write_atomically
from attaware_jax.text.grounding import of_the_unsupported
from attaware_jax.text.joined import Joined, in_the_whole
from attaware_jax.validation import check_value

Summary = TypeVar("Summary")  # A summary displays itself with this page, so it is not imported.


@dataclass(frozen=True, eq=False)
class Explanation(Generic[Summary]):
    """Why a summary says what it does. Displays itself in Jupyter and Colab.

    Attributes:
        summary: The summary that is explained.
        baseline: Beam search's summary of the same document.
        title: The document's name. By default its first words stand for it.
    """

    summary: Summary
    baseline: Summary | None = None
    _steps: Sequence[Choice] = field(default=(), repr=False)
    _sentences: Sequence[Sentence] = field(default=(), repr=False)
    title: str | None = field(default=None, kw_only=True)

    @property
    def html(self) -> str:
        """A whole page that needs no other file."""
        return whole_page(self._heading(), self._repr_html_())

    def save(self, path: str | Path) -> None:
        """Write `html` to a file."""
        write_atomically(check_value("path", path, Path), self.html.encode(errors="replace"))

    def _heading(self) -> str:
        document = self.summary.document  # type: ignore[attr-defined]
        name = opening_of(document)
        if isinstance(document, Joined) and len(document.texts) > 1:
            name = f"{len(document.texts):,} texts, from {name}"
        return f"Summary of {self.title or name}"

    def _repr_html_(self) -> str:
        summary: Any = self.summary
        source = SourceView(summary)
        rules = "".join(
            source.lighting(number, steps[0].first, [step.attention for step in steps])
            for number, steps in enumerate(words_of(self._steps))
        )
        # A notebook holds many views, whose rules and links must not mix.
        content = f"{rules}{summary.text}{summary.document}".encode(errors="replace")
        name = "v" + hashlib.sha256(content).hexdigest()[:12]
        cited, left = CitedText(self._sentences, name), steps_html(self._steps)
        numbers = {in_the_whole(summary.document, s): n for n, s in enumerate(cited.sources, 1)}
        if self.baseline:
            left += (
                f'<h2>For comparison</h2><p class="text">{escape(str(self.baseline))}</p>'
                '<p class="note">Beam search, the usual way to run this model, wrote that.</p>'
            )
        view = (
            f'<div class="reading"><h1 dir="auto">{escape(self._heading())}</h1>'
            f"{cited.html(summary.text, summary.unsupported)}"
            f"{warnings_html([*of_the_unsupported(summary.unsupported), *summary.warnings])}"
            f"{how_it_was_checked(self._sentences)}</div>"
            "<details><summary>The whole document, and how the summary was written</summary>"
            f'<div class="columns">{left and f"<div>{left}</div>"}'
            f"<div><h2>Document</h2>{source.html(numbers)}</div></div></details>"
        )
        return styled(view, name, rules.replace("&", f".{name}"))
