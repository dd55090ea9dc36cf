"""Our rankers. Each measures one thing, and `weighted` adds them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.ranking.hypothesis import Context, Hypothesis
from attaware_jax.text.agreement import agreements
from attaware_jax.text.grounding import says, sentences_of, share_found, skipped_lead, unsupported
from attaware_jax.text.overlap import expected_overlaps
from attaware_jax.text.words import content_stems

Hypotheses = Sequence[Hypothesis]

_OWN_WORDS = 0.6  # A sentence with less of its words in the source is padding.


@dataclass(frozen=True)
class SearchScore:
    """The scorer's final score, which `gamma` and `length_penalty` change."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        return [each.search_score for each in hypotheses]


@dataclass(frozen=True)
class ExpectedOverlap:
    """The unigram F1 to expect with an unseen reference of the budget's length, from 0 to 1."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        if context.rates is None or context.budget is None:
            raise AttawareError(
                "ExpectedOverlap needs a budget and word rates. Use a method with a budget, and a "
                "predictor of the preset 'ranking', such as news2."
            )
        source = context.document, context.source_spans, np.asarray(context.rates)
        length = float(np.sum(context.budget))
        return expected_overlaps([each.text for each in hypotheses], *source, length)


@dataclass(frozen=True)
class Agreement:
    """The mean unigram and bigram F1 with the samples other than itself: minimum Bayes risk."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        if not context.samples:
            raise AttawareError("Agreement needs samples. Pass samples=16, or method='consensus'.")
        others = [each for each in hypotheses if each not in context.samples]
        votes = agreements(*([each.text for each in part] for part in (others, context.samples)))
        by_hypothesis = dict(zip([*others, *context.samples], votes, strict=True))
        return [by_hypothesis[each] for each in hypotheses]


@dataclass(frozen=True)
class NearLength:
    """Minus the miss of the length to aim for, as a share of it."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        target, unit = context.length, context.length_unit
        if target is None:
            if context.budget is None:
                raise AttawareError("NearLength needs a length or a budget. Pass length=.")
            target, unit = float(np.sum(context.budget)), "tokens"
        return [-abs(each.length(unit) / target - 1) for each in hypotheses]


@dataclass(frozen=True)
class Complete:
    """−1 for a hypothesis that the length cap cut off."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        return [-each.hit_cap for each in hypotheses]


@dataclass(frozen=True)
class KnownNames:
    """−1 for each name or number that the document lacks."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        return [-len(unsupported(each.text, context.document)) for each in hypotheses]


@dataclass(frozen=True)
class NoPadding:
    """−1 for each sentence mostly of words that the document lacks, as a model writes to go on."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        return [
            -sum(share_found(one, context.document) < _OWN_WORDS for one in sentences_of(text))
            for text in map(str, hypotheses)
        ]


@dataclass(frozen=True)
class NoRepeats:
    """−1 each time that a sentence has no word of fact beyond those of an earlier one."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        def repeats(text: str) -> int:
            stems = [set(content_stems(each)) for each in sentences_of(text)]
            return sum(len(b) > 1 and b <= a for a, b in combinations(stems, 2))

        return [-repeats(each.text) for each in hypotheses]


@dataclass(frozen=True)
class KeepsLead:
    """−1 for skipping the first sentence of a source of up to 128 tokens. The others lean on it."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        source = context.document, context.source_spans
        return [-bool(skipped_lead(each.text, *source)) for each in hypotheses]


@dataclass(frozen=True)
class KeepsFocus:
    """Minus the share of the sentences in `context.focus` that a hypothesis leaves out."""

    def __call__(self, hypotheses: Hypotheses, context: Context) -> list[float]:
        focus, count = context.focus, max(len(context.focus), 1)
        return [-sum(not says(each.text, one) for one in focus) / count for each in hypotheses]
