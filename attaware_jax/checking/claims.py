"""Checks a summary's sentences against one document, and says why one is weak."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from attaware_jax.checking.premises import Premises
from attaware_jax.checking.sentence import WEAK
from attaware_jax.checking.verifier import Overlap, Verifier
from attaware_jax.errors import AttawareError
from attaware_jax.text.prose import Prose
from attaware_jax.text.qualifiers import (
    changes_a_duty,
    changes_a_negation,
    drops_a_condition,
    drops_an_allegation,
)
from attaware_jax.text.quantities import misstated
from attaware_jax.text.sentences import Span
from attaware_jax.text.words import has_word
from attaware_jax.validation import shown

_COPIED = 0.97
_FAULTY = 0.25  # Of its support, which makes it weak.
_OVERTURNED = 0.5  # The probability of a contradiction.
_LONGEST = 1000  # Characters that the verifier reads of a sentence.


class Verdict(NamedTuple):
    support: float | None
    reason: str = ""
    overturned_by: Span | None = None


class Checker:
    """It remembers its verdicts, as a search's hypotheses share many sentences."""

    def __init__(self, prose: Prose, verifier: Verifier) -> None:
        self._text, self._verifier, self._premises = prose.text, verifier, Premises(prose)
        self._verdicts: dict[str, Verdict] = {}

    def __call__(
        self, sentences: Sequence[str], cited: Mapping[str, Span] | None = None
    ) -> list[Verdict]:
        """`cited` has a sentence's best source, in the document as it was given."""
        new = [each for each in dict.fromkeys(sentences) if each not in self._verdicts]
        claims = {each: Prose.of(each).text for each in new if has_word(each)}
        premises, starts = self._premises, self._premises.spans[:, 0]
        passages = {}
        for given, claim in claims.items():
            source = (cited or {}).get(given)
            numbers = np.flatnonzero(starts == source[0]).tolist() if source else []
            passages[claim] = premises.for_claim(claim, numbers)
        supports, later = self._supports(passages), self._overturning(list(passages))
        for given, claim in claims.items():
            support = supports[claim]
            if fault := self._fault(claim, passages[claim], claim in later):
                self._verdicts[given] = Verdict(_FAULTY * support, fault, later.get(claim))
            else:
                self._verdicts[given] = Verdict(support, self._doubt() * (support < WEAK))
        return [self._verdicts.get(each, Verdict(None)) for each in sentences]

    def _supports(self, passages: Mapping[str, str]) -> dict[str, float]:
        """A sentence that is copied whole needs no verifier."""
        premises, whole = self._premises, 1.0 if self._verifier == Overlap() else _COPIED
        sources = {claim: premises.sentences[premises.nearest(claim)] for claim in passages}
        asked = [claim for claim in passages if _spelt(claim) != _spelt(sources[claim])]
        pairs = [passages[each] for each in asked], [each[:_LONGEST] for each in asked]
        given: Any = self._verifier(*pairs) if asked else []
        values = np.asarray(given)
        is_numeric = values.shape == (len(asked),) and values.dtype.kind in "biuf"
        if not (is_numeric and np.all((values >= 0) & (values <= 1))):
            raise AttawareError(
                f"The verifier gave {shown(given)} for {len(asked)} sentences. "
                "Give a list with a probability from 0 to 1 for each."
            )
        return dict.fromkeys(passages, whole) | dict(zip(asked, map(float, values), strict=True))

    def _overturning(self, claims: Sequence[str]) -> dict[str, Span]:
        premises, contradiction = self._premises, getattr(self._verifier, "contradiction", None)
        if contradiction is None:
            return {}
        pairs = [(claim, number) for claim in claims for number in premises.revising(claim)]
        texts = [premises.passage([n]) for _, n in pairs], [each[:_LONGEST] for each, _ in pairs]
        likeliest_last = sorted(zip(contradiction(*texts), pairs, strict=True)) if pairs else []
        return {
            claim: tuple(premises.spans[number].tolist())
            for probability, (claim, number) in likeliest_last
            if probability > _OVERTURNED
        }

    def _fault(self, claim: str, passage: str, is_overturned: bool) -> str:
        if figures := list(misstated(claim, self._text)):
            return f"The document does not have the figure {figures[0]}."
        if is_overturned:
            return "A later passage says otherwise."
        if changes_a_duty(claim, passage):
            return "The document differs on whether this must or may be done."
        number, sentences = self._premises.nearest(claim), self._premises.sentences
        if changes_a_negation(claim, sentences[number]):
            return 'It differs from the document by a "not".'
        if drops_a_condition(claim, sentences[number]):
            return "The document says this only on a condition."
        if drops_an_allegation(claim, sentences[number], sentences[number - 1] * (number > 0)):
            return "The document gives this as an allegation, and not as a fact."
        return ""

    def _doubt(self) -> str:
        if self._verifier == Overlap():
            return "Few of its words stand together in the document."
        return "The nearest passages do not seem to say this."


def _spelt(sentence: str) -> str:
    """A question states nothing, so its mark counts."""
    return " ".join(sentence.casefold().rstrip(".! ").split())
