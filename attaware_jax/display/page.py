"""One view for notebooks and files. It has no script: style rules do the highlighting."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float

from attaware_jax.files import write_atomically
from attaware_jax.validation import check_value

Summary = TypeVar("Summary")  # A summary displays itself with this page, so it is not imported.

MARK = '<meta name="generator" content="attaware-jax">'
_HEAD = f"""<!doctype html><html lang="en"><head>{MARK}<meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Summary</title></head><body style="margin: 1rem 2rem">"""
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+(?:['’.,-][^\W\u2e80-\u9fff]+)*")
_LIT_WORDS = 8


class Choice(NamedTuple):
    """One step of decoding. `text` is what its token adds, which may be nothing."""

    text: str
    log_probability: float
    attention_score: float | None
    attention: Float[np.ndarray, " source"]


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

    @property
    def html(self) -> str:
        """A whole page that needs no other file."""
        return f"{_HEAD}{self._repr_html_()}</body></html>\n"

    def save(self, path: str | Path) -> None:
        """Write `html` to a file."""
        write_atomically(check_value("path", path, Path), self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        summary: Any = self.summary
        words = _SourceWords(summary)
        spoken = _spoken_words(self._steps)
        rules = [words.lighting(number, steps) for number, steps in enumerate(spoken)]
        name = "v" + hashlib.sha256("".join(rules).encode()).hexdigest()[:12]
        style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
        style += "".join(rules).replace("&", f".{name}")
        text = "".join(map(_spoken_word, range(len(spoken)), spoken)) or escape(summary.text)
        left = [
            f'<h2>Summary</h2><p class="text" dir="auto">{text}</p>',
            *_notes(summary, bool(spoken)),
        ]
        if self.baseline:
            left.append(f'<h2>Beam search</h2><p class="text">{escape(str(self.baseline))}</p>')
        return (
            f'<div class="attaware {name}"><style>{style}</style><div class="columns">'
            f"<div>{''.join(left)}{_table(self._steps)}</div>"
            f"<div><h2>Source</h2>{words.html()}</div></div></div>"
        )


class _SourceWords:
    """Only words get shaded, so that sinks such as <s> and full stops cannot wash them out."""

    def __init__(self, summary: Any) -> None:
        self._summary = summary
        starts, ends = summary.source_spans.T
        self._read = int(ends.max(initial=0))
        self._spans = [m.span() for m in _WORD.finditer(summary.document, 0, self._read)]
        word_starts, word_ends = np.array([*self._spans, (self._read, self._read)]).T
        self._word_of = np.array(np.searchsorted(word_ends[:-1], starts, side="right"))
        self._word_of[word_starts[self._word_of] >= ends] = len(self._spans)

    def total(self, values: Float[np.ndarray, " source"]) -> Float[np.ndarray, " word"]:
        count = len(self._spans)
        return np.bincount(self._word_of, values, count + 1)[:count] if count else np.zeros(0)

    def lighting(self, number: int, steps: Sequence[Choice]) -> str:
        """Rules, with & for the view, that light what summary word `number` attended to."""
        attention = self.total(np.sum([step.attention for step in steps], axis=0))
        # The pointer wins over the keyboard's focus.
        active = f"&:is(:has(.w{number}:hover),:has(.w{number}:focus):not(:has(.word:hover)))"
        shades = attention / attention.max(initial=1e-9)
        brightest = [word for word in np.argsort(-shades)[:_LIT_WORDS] if shades[word] > 0.05]
        return "".join(f"{active} .s{word}{{--lit:{shades[word]:.2f}}}" for word in brightest)

    def html(self) -> str:
        summary, text = self._summary, self._summary.document
        layers = {"spent": self.total(summary.spent)}
        if summary.budget is not None:
            over = np.maximum(summary.spent - summary.budget, 0)
            layers = {"budget": self.total(summary.budget), **layers, "overspent": self.total(over)}
        full = max(np.percentile(layers["spent"], 97) if self._spans else 0, 1e-9)
        pieces, position = [], 0
        for word, (start, end) in enumerate(self._spans):
            shades = (f"--{k}:{min(v[word] / full, 1):.2f}" for k, v in layers.items())
            tip = ", ".join(f"{k} {v[word]:.2f}" for k, v in layers.items())
            pieces.append(
                f'{escape(text[position:start])}<span class="s{word}" title="{tip}" '
                f'style="{";".join(shades)}">{escape(text[start:end])}</span>'
            )
            position = end
        pieces.append(escape(text[position : self._read]) + " […]" * bool(summary.tokens_cut))
        buttons = "".join(
            f'<label><input type="radio" name="shade" value="{name}"{" checked" * (not index)}> '
            f"{name}</label>"
            for index, name in enumerate(layers)
        )
        return (
            f'<form aria-label="Shade the source by">{buttons}</form>'
            f'<div class="text source" dir="auto" tabindex="0">{"".join(pieces)}</div>'
        )


def _spoken_words(steps: Sequence[Choice]) -> list[list[Choice]]:
    words: list[list[Choice]] = []
    for step in steps:
        if step.text and (not words or step.text[0].isspace() or step.text[0] >= "\u2e80"):
            words.append([step])
        elif step.text:
            words[-1].append(step)
    return words


def _spoken_word(number: int, steps: Sequence[Choice]) -> str:
    text = "".join(step.text for step in steps)
    tip = f"log-probability {sum(step.log_probability for step in steps):.2f}"
    if steps[-1].attention_score is not None:
        tip += f", attention score {steps[-1].attention_score:.3f}"
    space = " " * (number > 0 and text[0].isspace())
    attributes = f'class="word w{number}" tabindex="0" title="{tip}"'
    return f"{space}<span {attributes}>{escape(text.strip())}</span>"


def _notes(summary: Any, can_point: bool) -> Iterator[str]:
    note = f"{summary.length_reached} {summary.length_unit}"
    note += f", of {summary.length_asked} asked." if summary.length_asked else "."
    note += " Point at a word, or tab to it, to see what it attended to." * can_point
    yield f'<p class="note">{note}</p>'
    lacking = [f"Not in the source: {', '.join(summary.unsupported)}."] * bool(summary.unsupported)
    yield from (f'<p class="warning">{escape(each)}</p>' for each in (*lacking, *summary.warnings))


def _table(steps: Sequence[Choice]) -> str:
    rows = "".join(
        f"<tr><td>{t}<td>{escape(text.strip()) or '·'}<td>{log_probability:.2f}"
        f"<td>{'' if score is None else format(score, '.3f')}"
        for t, (text, log_probability, score, _) in enumerate(steps, start=1)
    )
    return rows and (
        '<details><summary>Each step</summary><div class="steps" tabindex="0"><table><tr><th>step'
        f"<th>token<th>log-probability<th>attention score{rows}</table></div></details>"
    )
