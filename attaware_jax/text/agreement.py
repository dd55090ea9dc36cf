"""Minimum Bayes risk: the candidate that agrees most with the model's own samples wins."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")

Bags = tuple[Counter[str], Counter[tuple[str, str]]]


def agreements(searched: Sequence[str], samples: Sequence[str]) -> list[float]:
    """The mean agreement of each text of both lists with the samples, itself left out."""
    bags = [_bags(text) for text in (*searched, *samples)]
    voters = list(enumerate(bags))[len(searched) :]
    votes = (
        [_agreement(candidate, voter) for other, voter in voters if other != index]
        for index, candidate in enumerate(bags)
    )
    return [sum(each) / max(len(each), 1) for each in votes]


def _bags(text: str) -> Bags:
    words = _WORD.findall(text.casefold())
    return Counter(words), Counter(pairwise(words))


def _agreement(left: Bags, right: Bags) -> float:
    """The mean of the unigram and the bigram F1."""
    pairs: zip[tuple[Counter, Counter]] = zip(left, right, strict=True)
    return sum((a & b).total() / max(a.total() + b.total(), 1) for a, b in pairs)
