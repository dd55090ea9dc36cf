import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from attaware_jax import AttawareError, AttawareWarning
from attaware_jax.budgets import edits
from attaware_jax.models.splitting import split
from tests import texts, warned
from tests.random_bart import BOS, EOS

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
    avoiding, focused = (summarizer.summarize(TEXT, **{k: "divers"}) for k in ("avoid", "focus"))
    assert np.flatnonzero(avoiding.spent == 0).tolist() == list(range(DIVERS.start, DIVERS.stop))
    assert not avoiding.budget[DIVERS].any()
    shares = [each.spent[DIVERS].sum() / len(each.tokens) for each in (plain, focused)]
    assert shares[1] > 1.5 * shares[0]
    assert summarizer.summarize(TEXT, focus="divers", focus_strength=0).tokens == plain.tokens


def test_each_document_has_its_own_wishes_and_needs_no_encoder(summarizer, monkeypatch):
    wishes = [{"length": 14, "avoid": "bell"}, {}, {"focus": (0, 12), "avoid": ["bell", "June"]}]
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
        (LONG, {"focus": "zebra"}, "windows=True"),
        (LONG, {"windows": True, "budget": [1] * 128}, "one window"),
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


class TestWindows:
    @pytest.mark.parametrize(
        "text", [LONG, "word " * 90, "x" * 300, "汉字" * 80, "A b." + " " * 9000 + "C d."], ids=len
    )
    def test_every_character_lands_in_exactly_one(self, tokenizer, text):
        parts = split(tokenizer, 128, text)
        assert all(len(part.tokens) <= 128 and not part.cut for part in parts)
        decoded = [tokenizer.decode(part.tokens.tolist()) for part in parts]
        assert "".join("".join(decoded).split()) == "".join(text.split())
        assert text != LONG or all(each.endswith(".") for each in decoded)

    def test_the_windows_share_the_length_and_the_last_one_is_read(self, terse):
        summary = terse.summarize(LONG, windows=True, length=125)
        assert (summary.tokens_cut, summary.warnings) == (0, ())
        assert summary.length_reached == pytest.approx(125, abs=6)
        assert (summary.tokens.count(BOS), summary.tokens.count(EOS)) == (1, 1)
        assert summary.spent[summary.source_spans[:, 0] >= LONG.index("zebra")].sum() > 0.1
        attention = terse.trace(LONG, summary).attention
        np.testing.assert_allclose(attention.sum(axis=0), summary.spent, atol=1e-4)
        assert attention.nnz <= 128 * attention.shape[0]
        assert 'class="word w1"' in terse.explain(summary).html

    def test_too_short_a_length_keeps_the_focus_and_says_so(self, terse):
        with pytest.warns(AttawareWarning, match="room for only 1 of"):
            summary = terse.summarize(LONG, windows=True, length=16, focus="zebra")
        assert summary.source_spans.max() == len(LONG)

    def test_a_short_document_is_as_without(self, summarizer):
        assert summarizer.summarize(TEXT, windows=True).tokens == summarizer.summarize(TEXT).tokens
