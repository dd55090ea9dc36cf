import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from attaware_jax import AttawareError
from attaware_jax.budgets import edits
from tests import texts, warned

TEXT = "A baker sold the mill at dawn. Two divers found a bell. The school won a prize in June."
DIVERS = slice(1 + TEXT.index("Two"), 1 + TEXT.index(" The school"))
LONG = " ".join(document for document, _ in texts.pairs(5)) + " A zebra ran."


@pytest.mark.parametrize(
    ("focus", "avoid", "strength", "expected"),
    [
        ([0, 1, 1, 0], [0] * 4, 1, [4, 1.5, 1.5, 3]),
        ([0, 1, 1, 0], [0] * 4, 2, [4, 2.25, 2.25, 1.5]),
        ([0, 0, 0, 1], [0] * 4, 1, [4, 1, 1, 4]),
        ([0] * 4, [0, 1, 1, 0], 1, [5, 0, 0, 5]),
        ([0] * 4, [0, 0, 0, 1], 0.5, [5, 1.25, 1.25, 2.5]),
    ],
)
def test_hand_worked_edits_keep_the_sum(focus, avoid, strength, expected):
    focus, avoid, is_content = np.array([focus, avoid, [0, 1, 1, 1]], bool)
    edited = edits.away_from(np.float32([4, 1, 1, 4]), avoid, strength)
    edited = edits.with_length(edits.toward(edited, focus, is_content, strength), 10)
    assert edited.tolist() == pytest.approx(expected)


def test_the_length_asked_for_is_reached_and_compiles_nothing(terse, compilations):
    terse.summarize(TEXT, length=12)
    compilations.clear()
    for length in (10, 16):
        summary = terse.summarize(TEXT, length=length)
        assert (summary.length_asked, summary.length_reached) == (length, length)
        assert summary.budget.sum() == pytest.approx(length)
    assert compilations == []


@warned.of("length in words")
@warned.of("hit the length cap")
def test_words_are_converted_at_the_documents_rate(terse):
    summary = terse.summarize(TEXT, length=3, length_unit="words")
    assert summary.budget.sum() == pytest.approx(3 * len(TEXT) / len(TEXT.split()) + 2)
    assert summary.length_reached == len(summary.text.split())


def test_avoid_hides_a_sentence_and_focus_draws_attention_to_it(summarizer):
    plain = summarizer.summarize(TEXT)
    avoiding = summarizer.summarize(TEXT, avoid="divers", windows=False)
    focused = summarizer.summarize(TEXT, focus="divers")
    assert np.flatnonzero(avoiding.spent == 0).tolist() == list(range(DIVERS.start, DIVERS.stop))
    assert not avoiding.budget[DIVERS].any()
    shares = [each.spent[DIVERS].sum() / len(each.tokens) for each in (plain, focused)]
    assert shares[1] > 1.5 * shares[0]
    assert summarizer.summarize(TEXT, focus="divers", focus_strength=0).tokens == plain.tokens


def test_a_clauses_number_is_no_part_of_the_focus(summarizer):
    seen = []

    def ranker(hypotheses, context):
        seen.extend(context.focus)
        return [0] * len(hypotheses)

    summarizer.summarize("5. Fees are due.\n6. Fraud ends it.", focus="fraud", ranker=ranker)
    assert set(seen) == {"Fraud ends it."}


def test_each_document_has_its_own_wishes_and_needs_no_encoder(summarizer, monkeypatch):
    wishes = [{"length": 14, "focus": "bell"}, {}, {"focus": [(0, 12), "June"]}]
    expected = [summarizer.summarize(TEXT, **each).tokens for each in wishes]
    encoded = summarizer.encode([TEXT] * 3)
    monkeypatch.setattr(type(summarizer.model), "encoder_states", None)
    found = summarizer.summarize(encoded, **dict(pd.DataFrame(wishes).items()))
    assert [each.tokens for each in found] == expected
    assert len(set(expected)) == 3


def test_styles_blend_by_their_weights(summarizer, predictor, tmp_path):
    path = shutil.copytree(predictor, tmp_path / "short") / "predictor.safetensors"
    tensors = load_file(path)
    tensors["typical_length"] /= 2
    save_file(tensors, path)
    blended = summarizer.summarize(TEXT, style={predictor: 1, path.parent: 3})
    np.testing.assert_allclose(blended.budget, summarizer.summarize(TEXT).budget * 5 / 8, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TEXT, {"focus": "whale"}, "'whale' is not in the document"),
        (TEXT, {"focus": "bell", "avoid": "divers"}, "avoided too"),
        (LONG, {"focus": "zebra", "avoid": "zebra", "windows": True}, "avoided too"),
        (TEXT, {"avoid": (0, len(TEXT))}, "All of the document"),
        (LONG, {"focus": "zebra", "windows": False}, "windows=True"),
        (LONG, {"budget": [1] * 500}, "one value for each"),
        (TEXT, {"length": 0}, "at least 1"),
        (TEXT, {"length": 2.5}, "whole number"),
        (TEXT, {"length": 30, "max_length": 20}, "allow 0 to 19"),
        (TEXT, {"length": 500}, "allow 0 to 127"),
        (TEXT, {"lenght": 5}, "Did you mean 'length'"),
        (TEXT, {"style": "team/haiku"}, "Unknown style.*news2.* for facebook.*; news-smollm2 for"),
        (TEXT, {"style": "news"}, "cannot read"),
        (TEXT, {"style": {}}, "sum to 0"),
        ([TEXT, "No match."], {"focus": "bell"}, "Document 1"),
        ([TEXT] * 3, {"length": [9, 9]}, "3 documents but 2"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_wishes(summarizer, text, options, message):
    with pytest.raises(AttawareError, match=message):
        summarizer.summarize(text, **options)
