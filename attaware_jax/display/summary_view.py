"""The summary, with links to its numbered sources, its doubts marked, and its steps."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from attaware_jax.text.grounding import of_the_unsupported
from attaware_jax.text.joined import in_the_whole
from attaware_jax.text.words import WORD


class Choice(NamedTuple):
    """One step of decoding. `text` is what its token adds, which may be nothing.

    `attention` is over its own window, which starts at source token `first`.
    """

    text: str
    log_probability: float
    attention_score: float | None
    attention: Float[np.ndarray, " window"]
    first: int = 0


class SummaryView:
    def __init__(self, summary: Any, steps: Sequence[Choice], sentences: Sequence[Any]) -> None:
        self._summary, self._steps, self._sentences = summary, steps, sentences
        self._sources = {self._span(s): s for each in sentences for s in each.sources}
        self.numbers = {span: number for number, span in enumerate(self._sources, start=1)}
        self.words = _words(steps)

    def html(self, name: str) -> str:
        sources = "".join(
            f'<li><a href="#{name}-{self.numbers[span]}">{escape(source.text)}</a>'
            f"{_name(source)}</li>"
            for span, source in self._sources.items()
        )
        return (
            f'<h2>Summary</h2><p class="text lead" dir="auto">{self._text(name)}</p>'
            + "".join(self._notes())
            + (sources and f'<h2>Sources</h2><ol dir="auto">{sources}</ol>')
        )

    def table(self) -> str:
        rows = "".join(
            f"<tr><td>{t}<td>{escape(text.strip()) or '·'}<td>{log_probability:.2f}"
            f"<td>{'' if score is None else format(score, '.3f')}"
            for t, (text, log_probability, score, *_) in enumerate(self._steps, start=1)
        )
        return rows and (
            '<details><summary>Each step</summary><div class="steps" tabindex="0"><table><tr>'
            f"<th>step<th>token<th>log-probability<th>attention score{rows}</table></div></details>"
        )

    def _span(self, source: Any) -> tuple[int, int]:
        return in_the_whole(self._summary.document, source)

    def _text(self, name: str) -> str:
        texts = ["".join(step.text for step in steps) for steps in self.words]
        texts = texts or re.findall(r"\s*\S+", self._summary.text)
        # Steps and sentences may differ in their white space, so the rest is counted.
        starts, ends = [0, *accumulate(map(_size, texts))], list(self._sentence_ends())
        pieces = []
        for number, group in groupby(range(len(texts)), lambda i: bisect_right(ends, starts[i])):
            words = "".join(self._word(index, texts[index]) for index in group)
            pieces.append(self._linked(words, number, name) if number < len(ends) else words)
        return "".join(pieces)

    def _sentence_ends(self) -> Iterator[int]:
        text, end = self._summary.text, 0
        for sentence in self._sentences:
            end = text.find(sentence.text, end) + len(sentence.text)
            yield _size(text[:end])

    def _linked(self, words: str, number: int, name: str) -> str:
        sentence = self._sentences[number]
        cited = [self.numbers[self._span(each)] for each in sentence.sources]
        link = f' href="#{name}-{cited[0]}"' if cited else ""
        marks = ",".join(f'<a href="#{name}-{each}">{each}</a>' for each in cited)
        return (
            f'{" " * words.startswith(" ")}<a class="sentence{" weak" * sentence.is_weak}"{link} '
            f'title="support {sentence.support:.2f}">{words.lstrip()}</a><sup>{marks}</sup>'
        )

    def _word(self, number: int, text: str) -> str:
        space = " " * (number > 0 and text[0].isspace())
        shown = "".join(
            f"<mark>{part}</mark>" if part in self._summary.unsupported else escape(part)
            for part in re.split(f"({WORD.pattern})", text.strip())
        )
        if not self.words:
            return space + shown
        steps = self.words[number]
        tip = f"log-probability {sum(step.log_probability for step in steps):.2f}"
        if steps[-1].attention_score is not None:
            tip += f", attention score {steps[-1].attention_score:.3f}"
        return f'{space}<span class="word w{number}" tabindex="0" title="{tip}">{shown}</span>'

    def _notes(self) -> Iterator[str]:
        summary = self._summary
        note = f"{summary.length_reached} {summary.length_unit}"
        note += f", of {summary.length_asked} asked." if summary.length_asked else "."
        note += " Choose a sentence to go to its source." * bool(self.numbers)
        note += " Point at a word, or tab to it, to see what it attended to." * bool(self.words)
        if any(each.is_weak for each in self._sentences):
            note += ' A <span class="weak">wavy line</span> marks weak support.'
        yield f'<p class="note">{note}</p>'
        for each in dict.fromkeys([*of_the_unsupported(summary.unsupported), *summary.warnings]):
            yield f'<p class="warning">{escape(each)}</p>'


def _words(steps: Sequence[Choice]) -> list[list[Choice]]:
    words: list[list[Choice]] = []
    for step in steps:
        if step.text and (not words or step.text[0].isspace() or step.text[0] >= "\u2e80"):
            words.append([step])
        elif step.text:
            words[-1].append(step)
    return words


def _name(source: Any) -> str:
    name = f"text {source.name}" if isinstance(source.name, int) else source.name
    return "" if name is None else f' <span class="note">({escape(str(name))})</span>'


def _size(text: str) -> int:
    return len("".join(text.split()))
