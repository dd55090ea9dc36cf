"""Focus and avoid, as changes to a budget and to cross attention.

A budget alone only punishes, so it can neither bring a sentence in nor keep one out reliably.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from attaware_jax.models.cache import MASKED
from attaware_jax.text.sentences import Span

_FOCUS_BIAS = 2.0


class Emphasis(NamedTuple):
    """Attention sinks, such as <s> and full stops, hold much of a budget but are no content."""

    focus: Bool[np.ndarray, " source"]
    avoid: Bool[np.ndarray, " source"]
    is_content: Bool[np.ndarray, " source"]
    focus_strength: float
    avoid_strength: float

    @property
    def hides_all(self) -> bool:
        is_hiding = self.avoid_strength >= 1 and self.avoid.any()
        return bool(is_hiding and self.avoid[self.is_content].all())

    def bias(self) -> Float[np.ndarray, " source"]:
        """To add to the cross-attention logits."""
        away = np.log1p(-self.avoid_strength) if self.avoid_strength < 1 else MASKED
        return (self.focus * _FOCUS_BIAS * self.focus_strength + self.avoid * away).astype(
            "float32"
        )

    def edit(self, budget: Float[np.ndarray, " source"]) -> Float[np.ndarray, " source"]:
        """Keeps the sum. At strength 1, the focus gets at least half of the content's budget."""
        edited = budget * (1 - self.avoid * min(self.avoid_strength, 1))
        if not edited.any():
            edited = 1.0 - self.avoid
        focus, rest = self.focus & self.is_content, ~self.focus & self.is_content
        lacking = (1 - 0.5**self.focus_strength) * edited[focus | rest].sum() - edited[focus].sum()
        if focus.any() and lacking > 0:
            edited[rest] *= 1 - lacking / edited[rest].sum()
            edited[focus] += lacking / focus.sum()
        return with_length(edited, budget.sum())


def with_length(
    budget: Float[np.ndarray, " source"], length: float
) -> Float[np.ndarray, " source"]:
    return (budget * (length / budget.sum())).astype(np.float32)


def covered(
    tokens: Int[np.ndarray, "source 2"], spans: Sequence[Span]
) -> Bool[np.ndarray, " source"]:
    """Which tokens' characters overlap any of the spans."""
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    return ((tokens[:, :1] < ends) & (tokens[:, 1:] > starts) & (tokens[:, 1:] > 0)).any(axis=1)


def content(text: str, tokens: Int[np.ndarray, "source 2"]) -> Bool[np.ndarray, " source"]:
    return np.array([any(map(str.isalnum, text[start:end])) for start, end in tokens])
