import re

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

from attaware_jax import AttawareError, evaluate
from attaware_jax.evaluation.report import estimate
from attaware_jax.text.sentences import split_sentences
from tests.texts import DOCUMENTS, REFERENCES


def scores_of(summary, reference, document="-"):
    scores = evaluate([summary], [reference], documents=[document]).scores["system"]
    return {name: values.item() for name, values in scores.items()}


def test_a_hand_worked_case():
    scores = scores_of("a b c a b c", "a b d", document="a b")
    expected = {
        "rouge1_precision": 100 * 2 / 6,
        "rouge1_recall": 100 * 2 / 3,
        "rouge1": 100 * 4 / 9,
        "rouge2": 100 * 2 / 7,
        "words": 6,
        "novel_words": 100 * 2 / 6,
        "repeated_trigrams": 25,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_rouge_l_is_summary_level():
    assert scores_of("Dogs bark. Cats sleep.", "Cats sleep .\nDogs bark .")["rougeLsum"] == 100


def test_latin_text_scores_as_rouge_score_does():
    summary, reference = (
        "Zoë's cafés opened.\nPrices rose 3.5%.",
        "Prices are rising.\nA café opens.",
    )
    theirs = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True)
    ours = scores_of(summary.replace("\n", " "), reference)
    for name, expected in theirs.score(reference, summary).items():
        assert ours[name] == pytest.approx(100 * expected.fmeasure)


@pytest.mark.parametrize(
    ("summary", "reference"),
    [("кот спит", "Кот ест"), ("猫睡", "猫吃"), ("बिल्ली सोई", "बिल्ली जागी")],
)
def test_other_scripts_are_kept(summary, reference):
    assert scores_of(summary, reference)["rouge1"] == 50


def test_sentence_ends():
    sentences = ["Mr. J. Li left the U.S. on 3.5 legs.", '"Why?"', "No one knows .", "好。", "Done"]
    assert split_sentences(" ".join(sentences)) == sentences
    assert split_sentences("it rains . it pours .") == ["it rains .", "it pours ."]


def test_the_interval_is_seeded_and_as_wide_as_theory_says():
    values = np.random.RandomState(0).normal(1, 10, 400)
    mean, low, high = estimate(values)
    assert (mean - low, high - mean) == pytest.approx([1.96 * values.std() / 20] * 2, rel=0.05)
    assert estimate(values) == (mean, low, high) != estimate(values, seed=1)


def test_differences_are_paired_with_the_first_system():
    longer = [document + " Extra" for document in DOCUMENTS]
    evaluation = evaluate({"base": DOCUMENTS, "longer": longer}, REFERENCES)
    assert evaluation.difference("longer", "words") == (1, 1, 1)
    assert evaluation.mean("longer", "words").high - evaluation.mean("longer", "words").low > 1
    assert "minus base" in str(evaluation)


def test_a_summary_scores_as_its_text_and_an_empty_one_scores_zero(summarizer):
    summary = summarizer.summarize(DOCUMENTS[0])
    assert evaluate([summary, ""], [summary.text] * 2).scores["system"]["rouge1"].tolist() == [
        100,
        0,
    ]


@pytest.mark.parametrize(
    ("summaries", "references", "message"),
    [
        (["a"], ["a", "b"], "2 documents but 1 system output"),
        (["a", None], ["a", "b"], "Document 1: The summary is missing"),
        (["a"], [" "], "reference is empty"),
        ([], [], "nothing to score"),
    ],
)
def test_bad_input(summaries, references, message):
    with pytest.raises(AttawareError, match=message):
        evaluate(summaries, references)


def test_accented_words_stay_whole_outside_english():
    scores = evaluate(["Bố tới bến cũ chờ."], ["Bà tôi bán cá ở chợ."]).scores["system"]
    assert (scores["rouge1"], scores["words"]) == (0, 5)


def test_a_metric_of_ones_own_with_its_p_value_and_frame():
    systems = {"short": ["a"] * 5, "long": ["a b", "a bc", "a b", "a bcd", "a b"]}
    result = evaluate(systems, ["a"] * 5, metrics={"size": lambda summary, _: len(summary)})
    # Two of the 32 choices of signs are as extreme as five gains.
    assert (result.p_value("long", "size"), result.p_value("short")) == (2 / 32, 1)
    assert re.search(r"\+2\.60 \[.*\], p = 0\.062", str(result))
    assert result.to_frame().groupby("system")["size"].sum().to_dict() == {"long": 18, "short": 5}
    with pytest.raises(AttawareError, match="The metric size"):
        evaluate(["a"], ["a"], metrics={"size": lambda *_: "big"})
