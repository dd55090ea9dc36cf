"""The summary as the model wrote it: word by word, and step by step."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class Choice(NamedTuple):
    """One step of decoding. `text` is what its token adds, which may be nothing.

    `attention` is over its own window, which starts at source token `first`.
    """

    text: str
    log_probability: float
    attention_score: float | None
    attention: Float[np.ndarray, " window"]
    first: int = 0


def words_of(steps: Sequence[Choice]) -> list[list[Choice]]:
    words: list[list[Choice]] = []
    for step in steps:
        if step.text and (not words or step.text[0].isspace() or step.text[0] >= "\u2e80"):
            words.append([step])
        elif step.text:
            words[-1].append(step)
    return words


def steps_html(steps: Sequence[Choice]) -> str:
    words = "".join(_word(number, own) for number, own in enumerate(words_of(steps)))
    rows = "".join(
        f"<tr><td>{t}<td>{escape(text.strip()) or '·'}<td>{log_probability:.2f}"
        f"<td>{'' if score is None else format(score, '.3f')}"
        for t, (text, log_probability, score, *_) in enumerate(steps, start=1)
    )
    return rows and (
        f'<h2>Word by word</h2><p class="text" dir="auto">{words}</p><p class="note">Point at a '
        "word, or tab to it, to see where the model looked as it wrote it.</p>"
        '<details><summary>Each step</summary><div class="steps" tabindex="0"><table><tr>'
        f"<th>step<th>token<th>log-probability<th>attention score{rows}</table></div></details>"
    )


def _word(number: int, steps: Sequence[Choice]) -> str:
    text = "".join(step.text for step in steps)
    tip = f"log-probability {sum(step.log_probability for step in steps):.2f}"
    if steps[-1].attention_score is not None:
        tip += f", attention score {steps[-1].attention_score:.3f}"
    return (
        f'{" " * (number > 0 and text[0].isspace())}<span class="word w{number}" tabindex="0" '
        f'title="{tip}">{escape(text.strip())}</span>'
    )
