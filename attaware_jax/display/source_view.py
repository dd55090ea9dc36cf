"""The document, with its words shaded and its cited sentences numbered."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from jaxtyping import Float

from attaware_jax.text.joined import in_the_whole
from attaware_jax.text.sentences import Span
from attaware_jax.text.words import FUNCTION_WORD, are_words, has_word

_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+(?:['’.,-][^\W\u2e80-\u9fff]+)*")
_LIT_WORDS = 8
_UNREAD_SHOWN = 200  # Characters, at each end of a stretch.
_LEGEND = {
    "budget": "the attention that a good summary would spend",
    "spent": "the attention that this one spent",
    "overspent": "what it spent beyond the budget",
}


class SourceView:
    """Only content is shaded, as sinks such as <s>, full stops and "the" would wash it out."""

    def __init__(self, summary: Any) -> None:
        self._summary, text = summary, summary.document
        starts, ends = summary.source_spans.T
        self._read = sorted(in_the_whole(text, each) for each in summary.read)
        words = (word for span in self._read for word in _WORD.finditer(text, *span))
        self._spans = [word.span() for word in words if not FUNCTION_WORD.fullmatch(word[0])]
        word_starts, word_ends = np.array([*self._spans, (len(text), len(text))]).T
        self._word_of = np.array(np.searchsorted(word_ends[:-1], starts, side="right"))
        is_word = are_words(text, summary.source_spans)
        self._word_of[(word_starts[self._word_of] >= ends) | ~is_word] = len(self._spans)

    def lighting(
        self, number: int, first: int, attention: Sequence[Float[np.ndarray, " window"]]
    ) -> str:
        """Rules, with & for the view, that light what summary word `number` attended to."""
        spent = np.sum(attention, axis=0)
        words, owners = np.unique(self._word_of[first : first + len(spent)], return_inverse=True)
        total = np.bincount(owners, spent)[words < len(self._spans)]
        # The pointer wins over the keyboard's focus.
        active = f"&:is(:has(.w{number}:hover),:has(.w{number}:focus):not(:has(.word:hover)))"
        shades = total / total.max(initial=1e-9)
        brightest = [word for word in np.argsort(-shades)[:_LIT_WORDS] if shades[word] > 0.05]
        return "".join(f"{active} .s{words[i]}{{--lit:{shades[i]:.2f}}}" for i in brightest)

    def html(self, numbers: Mapping[Span, int]) -> str:
        summary, text = self._summary, self._summary.document
        layers = {"spent": self._total(summary.spent)}
        if summary.budget is not None:
            over = self._total(np.maximum(summary.spent - summary.budget, 0))
            layers = {"budget": self._total(summary.budget), **layers, "overspent": over}
        # At one position, tags close from the inside and open from the outside.
        tags = list(self._word_tags(layers))
        for (start, end), number in numbers.items():
            tags.append((start, 2, f'<cite data-number="{number}">'))
            tags.append((end, 1, "</cite>"))
        borders = [place for span in self._read for place in span]
        tags += [(place, 1, "") for place in (*borders, len(text))]
        pieces, position, has_unread = list[str](), 0, False
        for place, _, tag in sorted(tags):
            piece = text[position:place]
            is_unread = has_word(piece) and not bisect_right(borders, position) % 2
            pieces += _unread(piece) if is_unread else escape(piece), tag
            position, has_unread = place, has_unread or is_unread
        buttons = "".join(
            f'<label><input type="radio" name="shade" value="{layer}"{" checked" * (not index)}> '
            f"{layer}</label>"
            for index, layer in enumerate(layers)
        )
        legend = "".join(
            f'<p class="note legend {layer}">Darker words have more of {_LEGEND[layer]}.</p>'
            for layer in layers
        )
        legend += '<p class="note">Grey text was not read.</p>' * has_unread
        return (
            f'<form aria-label="Shade the document by">{buttons}</form>{legend}'
            f'<div class="text source" dir="auto" tabindex="0">{"".join(pieces)}</div>'
        )

    def _word_tags(
        self, layers: Mapping[str, Float[np.ndarray, " word"]]
    ) -> Iterator[tuple[int, int, str]]:
        full = max(np.percentile(layers["spent"], 97) if self._spans else 0, 1e-9)
        for word, (start, end) in enumerate(self._spans):
            shades = ";".join(f"--{k}:{min(v[word] / full, 1):.2f}" for k, v in layers.items())
            tip = ", ".join(f"{k} {v[word]:.2f}" for k, v in layers.items())
            yield start, 3, f'<span class="s{word}" title="{tip}" style="{shades}">'
            yield end, 0, "</span>"

    def _total(self, values: Float[np.ndarray, " source"]) -> Float[np.ndarray, " word"]:
        count = len(self._spans)
        return np.bincount(self._word_of, values, count + 1)[:count] if count else np.zeros(0)


def _unread(text: str) -> str:
    if (left_out := len(text) - 2 * _UNREAD_SHOWN) > _UNREAD_SHOWN:
        text = f"{text[:_UNREAD_SHOWN]} [… {left_out:,} characters …] {text[-_UNREAD_SHOWN:]}"
    return f'<small class="unread">{escape(text)}</small>'
