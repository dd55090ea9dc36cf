import itertools
import math
import re

import numpy as np
import pytest
from scipy import stats

from attaware_jax.budgets.losses import mention_loss
from attaware_jax.text.overlap import Mentions, expected_overlaps

TEXT = "The ferry left the quay."
# <s>, "The", " fer", "ry", " left", " the", " quay", ".", </s>
SPANS = np.array([(0, 0), (0, 3), (3, 7), (7, 9), (9, 14), (14, 18), (18, 23), (23, 24), (0, 0)])
RATES = np.random.RandomState(0).rand(len(SPANS), 2)
PLACES = {"the": [1, 5], "ferry": [2], "left": [4], "quay": [6]}


def chance(word, count):
    first, further = RATES[PLACES[word]].sum(axis=0)
    absent = math.exp(-first)
    return (1 - absent) * stats.poisson.pmf(count - 1, further) if count else absent


def test_a_word_is_numbered_on_its_first_token_and_counted_in_any_case():
    word, count = Mentions.of(TEXT, SPANS, "the Ferry, the THE boat")
    assert word.tolist() == [0, 1, 2, 0, 3, 1, 4, 0, 0]
    assert count.tolist() == [0, 3, 1, 0, 0, 0, 0, 0, 0]


def test_words_that_were_cut_off_are_unknown():
    word, _ = Mentions.of(TEXT, SPANS[[0, 1, 2, 3, 8]], "quay")
    assert word.tolist() == [0, 1, 2, 0, 0]


@pytest.mark.parametrize("summary", ["The ferry, the the boat.", "Quay", "Boats sank", ""])
def test_the_expected_overlap_is_the_mean_over_all_references(summary):
    words = re.findall(r"\w+", summary.lower())
    shared = sum(
        chance(word, count) * min(count, words.count(word))
        for word, count in itertools.product(PLACES, range(30))
    )
    [found] = expected_overlaps([summary], TEXT, SPANS, RATES, length=50)
    assert found == pytest.approx(2 * shared / (len(words) + 41))


def test_the_loss_is_the_references_negative_log_likelihood():
    word, count = Mentions.of(TEXT, SPANS, "the ferry the")
    likelihood = chance("the", 2) * chance("ferry", 1) * chance("left", 0) * chance("quay", 0)
    [loss] = mention_loss(RATES[None], Mentions(word[None], count[None]))
    assert loss == pytest.approx(-math.log(likelihood), rel=1e-4)
