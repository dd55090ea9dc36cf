"""Minimum Bayes risk: the candidate that agrees most with the model's own samples wins."""

import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")


def words_in(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def agreements(searched: Sequence[str], samples: Sequence[str]) -> list[float]:
    """The mean agreement of each text of both lists with the samples, itself left out.

    Agreement is the mean of the unigram and the bigram F1.
    """
    texts, numbers = [*searched, *samples], dict[str, int]()
    words = list(map(words_in, texts))
    ids = np.array([numbers.setdefault(w, len(numbers)) for each in words for w in each], int)
    owners = np.repeat(np.arange(len(texts)), [len(each) for each in words])
    is_within = owners[1:] == owners[:-1]
    bigrams = (ids[:-1] * len(numbers) + ids[1:])[is_within], owners[1:][is_within]
    votes = _half_f1(ids, owners, len(texts)) + _half_f1(*bigrams, len(texts))
    is_voter = ~np.eye(len(texts), dtype=bool) & (np.arange(len(texts)) >= len(searched))
    # Sorted, so that equal texts get equal sums wherever they stand.
    totals = np.sort(votes * is_voter).sum(axis=1)
    return (totals / np.maximum(is_voter.sum(axis=1), 1)).tolist()


def _half_f1(
    grams: Int[np.ndarray, " gram"], owners: Int[np.ndarray, " gram"], texts: int
) -> Float[np.ndarray, "text text"]:
    kinds, columns = np.unique(grams, return_inverse=True)
    counts = np.zeros((texts, len(kinds)), np.int32)
    np.add.at(counts, (owners, columns), 1)
    shared, sizes = np.array([np.minimum(row, counts).sum(axis=1) for row in counts]), counts.sum(1)
    return shared / np.maximum(sizes + sizes[:, None], 1)
