"""A summary's sentences, with where each came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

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
            None for one with no letter or digit, which claims nothing.
        sources: Best first.
        unsupported: Its names and figures that the document lacks.
        reason: Why it is weak, in plain words, or else empty.
        overturned_by: A later sentence that says otherwise, if any. It is among the `sources`.
        measure: "overlap" if `support` is only a share of words, as with `verifier=None`.
    """

    text: str
    support: float | None
    sources: tuple[Source, ...]
    unsupported: tuple[str, ...] = ()
    reason: str = ""
    overturned_by: Source | None = None
    measure: Literal["support", "overlap"] = "support"

    @property
    def is_weak(self) -> bool:
        """Whether `support` is under 0.5, which earns a warning."""
        return self.support is not None and self.support < WEAK


def doubts(sentences: Sequence[Sentence]) -> list[str]:
    """As warnings."""
    return of_the_unsupported(unsupported_in(sentences)) + [
        f"Sentence {number} has weak {sentence.measure}: {sentence.reason}"
        for number, sentence in enumerate(sentences, start=1)
        if sentence.is_weak
    ]


def unsupported_in(sentences: Sequence[Sentence]) -> list[str]:
    return list(dict.fromkeys(word for each in sentences for word in each.unsupported))


def to_record(sentence: Sentence) -> dict[str, Any]:
    """As a file run's rows hold it."""
    score = None if sentence.support is None else round(sentence.support, 3)
    sources = [vars(each) | {"share": round(each.share, 3)} for each in sentence.sources]
    for each in sources:
        if each["name"] is None:
            del each["part"], each["name"]
    record = {"text": sentence.text, sentence.measure: score, "sources": sources}
    if sentence.reason:
        record["reason"] = sentence.reason
    if sentence.overturned_by:
        record["overturned_by"] = sentence.sources.index(sentence.overturned_by)
    return record


def from_record(record: Mapping[str, Any]) -> Sentence:
    measure: Any = "overlap" if "overlap" in record else "support"
    sources = tuple(Source(**each) for each in record["sources"])
    later = sources[record["overturned_by"]] if "overturned_by" in record else None
    reason = record.get("reason", "")
    return Sentence(record["text"], record[measure], sources, (), reason, later, measure)
