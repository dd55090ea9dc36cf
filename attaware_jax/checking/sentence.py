"""A summary's sentences, with where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from attaware_jax.text.grounding import of_the_unsupported

MIN_SHARE, WEAK = 0.1, 0.5


@dataclass(frozen=True)
class Source:
    """A sentence of the document that a summary's sentence draws on.

    Attributes:
        start: Its first character in the document, as you gave it.
        end: The one after its last.
        share: Its part of the evidence. All of the document's sentences share 1.
        text: `document[start:end]`.
        part: Which text of a `Collection` it is in. `start` and `end` count in that text.
        name: That text's name, or None outside a `Collection`.
    """

    start: int
    end: int
    share: float
    text: str
    part: int = 0
    name: Any = None


@dataclass(frozen=True)
class Sentence:
    """One sentence of a summary.

    Attributes:
        text: As the summary has it.
        support: From 0 to 1, how likely the document is to bear it out. A high score is no proof.
        sources: Best first.
    """

    text: str
    support: float
    sources: tuple[Source, ...]

    @property
    def is_weak(self) -> bool:
        """Whether `support` is under 0.5, which earns a warning."""
        return self.support < WEAK


def doubts(unsupported: Sequence[str], sentences: Sequence[Sentence]) -> list[str]:
    """As warnings."""
    return of_the_unsupported(unsupported) + [
        f"Sentence {number} has weak support. Check it against its sources."
        for number, sentence in enumerate(sentences, start=1)
        if sentence.is_weak
    ]
