import numpy as np
import pytest

from attaware_jax import METHODS, AttawareError, Hypothesis, ranking
from attaware_jax.ranking import Context, rank, weighted

TEXT = "A baker sold the mill at dawn. Two divers found a bell. The school won a prize in June."
SPANS = np.array([(place, place + 1) for place in range(len(TEXT))])
CONTEXT = Context(TEXT, SPANS, np.full(len(TEXT), 20 / len(TEXT)))


def written(*texts):
    """One that does not end with a full stop hit the cap. Each is less likely than the last."""
    return [
        Hypothesis(text, 0, text[-1:] not in ".", tuple(text.encode()), SPANS, search_score=-place)
        for place, text in enumerate(texts)
    ]


def brevity(hypotheses, context):
    return [-len(each.text) for each in hypotheses]


@pytest.mark.parametrize(
    ("ranker", "context", "expected"),
    [
        (ranking.SearchScore(), {}, [0, -1, -2]),
        (ranking.Complete(), {}, [0, 0, -1]),
        (ranking.KnownNames(), {}, [0, 0, -2]),
        (ranking.KeepsLead(), {}, [0, -1, 0]),
        (ranking.NoPadding(), {}, [0, 0, -1]),
        (ranking.NearLength(), {}, [-0.1, -0.2, -0.2]),
        (ranking.NearLength(), {"length": 4, "length_unit": "words"}, [-0.25, -0.25, 0]),
        (ranking.KeepsFocus(), {"focus": ["Two divers found a bell.", "Fog."]}, [-1, -0.5, -1]),
        (weighted((2, ranking.SearchScore()), (0.5, weighted((2, brevity)))), {}, [-22, -26, -20]),
    ],
)
def test_hand_worked_scores(ranker, context, expected):
    hypotheses = written("A baker sold the mill.", "Two divers found a bell.", "In Ohio, 9 swam,")
    assert ranker(hypotheses, Context(**vars(CONTEXT) | context)) == pytest.approx(expected)


def test_expected_overlap_of_one_certain_word():
    rates = np.zeros((len(TEXT), 2))
    rates[TEXT.index("baker"), 0] = 50
    context = Context(TEXT, SPANS, CONTEXT.budget, rates)
    found = ranking.ExpectedOverlap()(written("A baker sang.", "Fog."), context)
    assert found == pytest.approx([2 / (3 + 0.82 * 20), 0])


def test_a_sample_does_not_vote_for_itself():
    searched, *samples = written("A b, c.", "a b", "c")
    found = ranking.Agreement()([searched, samples[0]], Context(TEXT, SPANS, samples=samples))
    assert found == pytest.approx([((4 / 5 + 2 / 3) / 2 + 1 / 4) / 2, 0])


@pytest.mark.parametrize(
    ("texts", "winner"),
    [
        (["Divers swam in Ohio.", "Divers swam 9 in Ohio.", "Divers swam."], 2),
        (["Divers swam 9 in Ohio.", "Divers swam in Ohio.", "Divers swam to"], 1),
        (["Two divers found a bell.", "A baker sold the mill."], 1),
        (["", "Divers swam in Ohio."], 1),
        (["Divers sang.", "Divers swam."], 0),
    ],
)
def test_the_default_passes_over_faults(texts, winner):
    ranker = METHODS["attention"].ranker.without(ranking.ExpectedOverlap)
    assert rank(ranker, written(*texts), CONTEXT)[0].text == texts[winner]


def test_the_list_is_sorted_by_the_scores_and_ties_keep_their_order():
    found = rank(brevity, written("Ccc.", "B.", "A."), CONTEXT)
    assert [(h.text, h.score, h.search_score) for h in found] == [
        ("B.", -2, -1),
        ("A.", -2, -2),
        ("Ccc.", -4, 0),
    ]


@pytest.mark.parametrize(
    ("ranker", "message"),
    [
        (lambda *_: [1], "a number for each"),
        (lambda *_: [1, np.nan], "no NaN"),
        (lambda *_: ["a", "b"], "a number for each"),
        (lambda *_: None, "a number for each"),
        (ranking.SearchScore, "an instance"),
        (ranking.ExpectedOverlap(), "word rates"),
        (ranking.Agreement(), "samples=16"),
    ],
)
def test_bad_rankers(ranker, message):
    with pytest.raises(AttawareError, match=message):
        rank(ranker, written("A.", "B."), CONTEXT)


@pytest.mark.parametrize("term", [brevity, (brevity, 1), (1, ranking.Complete), (np.nan, brevity)])
def test_bad_terms(term):
    with pytest.raises(AttawareError, match="term"):
        weighted(term)


def test_a_sentence_that_says_nothing_new_counts_against_a_hypothesis():
    found = written("A baker sold the old mill. The mill was sold.", "It sold. It was not sold.")
    assert ranking.NoRepeats()(found, CONTEXT) == [-1, 0]
