"""What says how likely a passage is to bear a sentence out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from os import PathLike, fspath
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float

from attaware_jax.errors import AttawareError
from attaware_jax.models.choices import DEFAULT_VERIFIER
from attaware_jax.models.judge import END, Judge, sigmoid
from attaware_jax.text.grounding import share_found
from attaware_jax.text.words import WORD, stem
from attaware_jax.validation import shown

Values = Float[np.ndarray, " sentence"]

_PROMPT = (
    '{passage}\nBased on the paragraph above can we conclude that "{sentence}"?\n\n'
    "OPTIONS:\n- Yes\n- It's impossible to say\n- No"
)
_MINICHECK = f"predict: {{passage}}{END}{{sentence}}"
_CALIBRATION = (0.02, 0.61, -1.33)  # From `python -m decode.support`.


class Verifier(Protocol):
    """Any function or object that checks sentences against passages."""

    def __call__(self, passages: Sequence[str], sentences: Sequence[str], /) -> Any:
        """For each pair, the probability that the passage bears the sentence out."""


@dataclass(frozen=True)
class Entailment:
    """The default verifier: a T5 is asked whether the passage implies the sentence.

    Attributes:
        judge: The model.
        prompt: With the fields `{passage}` and `{sentence}`.
        answers: The words for yes and no. A third, for "cannot tell", lets it find contradictions.
        calibration: The log-odds of support are the sum of a constant, the judge's log-odds and
            the sentence's `edited` share, with these three weights.

    Example:
        >>> aa.Entailment.named("google/flan-t5-small").judge.name
        'google/flan-t5-small'
    """

    judge: Judge = field(default_factory=Judge)
    prompt: str = field(default=_PROMPT, repr=False)
    answers: tuple[str, ...] = ("Yes", "No", "It")
    calibration: tuple[float, float, float] = _CALIBRATION

    @classmethod
    def named(cls, name: str) -> "Entailment":
        """An instruction-tuned T5 or a MiniCheck-Flan-T5. Only the default one is calibrated."""
        if name == DEFAULT_VERIFIER:
            return cls()
        if "minicheck" in name.lower():
            return cls(Judge(name), _MINICHECK, ("1", "0"), (0, 1, 0))
        return cls(Judge(name), calibration=(0, 1, 0))

    def __call__(self, passages: Sequence[str], sentences: Sequence[str]) -> Values:
        return sigmoid(self.features(passages, sentences) @ self.calibration)

    def features(
        self, passages: Sequence[str], sentences: Sequence[str]
    ) -> Float[np.ndarray, "sentence 3"]:
        """What `calibration` weighs.

        The judge is too ready to accept the passage's own wording with a small change. So the
        third, `edited`, is the share of word pairs that the passage has, or 0 if it has them all.
        """
        yes, no, *_ = self._logits(passages, sentences).T
        return np.column_stack([np.ones(len(yes)), yes - no, [*map(_edited, passages, sentences)]])

    def contradiction(self, passages: Sequence[str], sentences: Sequence[str]) -> Values:
        """The probability that each passage says otherwise. 0 if there are only two `answers`."""
        if len(self.answers) < 3:
            return np.zeros(len(sentences))
        yes, no, open_, *_ = self._logits(passages, sentences).T
        return sigmoid(no - np.logaddexp(yes, open_))

    def _logits(
        self, passages: Sequence[str], sentences: Sequence[str]
    ) -> Float[np.ndarray, "sentence answer"]:
        prompts = [
            self.prompt.format(passage=passage.replace(END, " "), sentence=own.replace(END, " "))
            for passage, own in zip(passages, sentences, strict=True)
        ]
        return self.judge.logits(prompts, self.answers)


@dataclass(frozen=True)
class Overlap:
    """The share of a sentence's words that the passage has. It is blind to meaning.

    Example:
        >>> aa.Overlap()(["Thick fog fell."], ["Fog lifted."])
        [0.5]
    """

    def __call__(self, passages: Sequence[str], sentences: Sequence[str]) -> list[float]:
        return list(map(share_found, sentences, passages))


def verifier_for(given: Any) -> Verifier:
    if given is None:
        return Overlap()
    if isinstance(given, str | PathLike) and fspath(given):
        return Entailment.named(fspath(given))
    if callable(given) and not isinstance(given, type):
        return given
    raise AttawareError(
        f"The verifier is {shown(given)}. Give a T5's name, a function, or None for word overlap."
    )


def _edited(passage: str, sentence: str) -> float:
    known, own = (list(pairwise(map(stem, WORD.findall(each)))) for each in (passage, sentence))
    found = sum(map(set(known).__contains__, own))
    return found / len(own) if found < len(own) else 0.0
