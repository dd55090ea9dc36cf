import pickle
from pathlib import Path

import datasets
import jax
import numpy as np
import pandas as pd
import pyarrow
import pytest
from safetensors.numpy import load_file, save_file

import attaware_jax
from attaware_jax import AttawareError, AttawareWarning, Summarizer, Summary
from tests import random_bart, warned
from tests.plain import PLAIN
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS, REFERENCES

TEXT = DOCUMENTS[0]


def tokens(summaries):
    return [summary.tokens for summary in summaries]


def test_every_public_name_is_there():
    names = [name for name in attaware_jax.__all__ if name != "METHODS"]
    assert [getattr(attaware_jax, name).__name__ for name in names] == names


@pytest.mark.parametrize("method", ["attention", "beam"])
@pytest.mark.slow
def test_alone_in_a_batch_or_in_a_longer_bucket_the_tokens_are_the_same(summarizer, method):
    documents = ["A short one.", *DOCUMENTS]
    alone = [summarizer.summarize(document, method=method) for document in documents]
    assert all(isinstance(summary, Summary) for summary in alone)
    assert len(set(tokens(alone))) > 6
    assert tokens(summarizer.summarize(documents, method=method)) == tokens(alone)


def test_spent_attention_and_scores_equal_a_teacher_forced_recomputation(summarizer, numpy_bart):
    for summary in summarizer.summarize(DOCUMENTS, **PLAIN):
        for found in summary.hypotheses:
            logits, attention = numpy_bart.decode(summary.source_tokens, [EOS, *found.tokens[:-1]])
            np.testing.assert_allclose(found.spent, attention.sum(axis=0), atol=1e-4)
            t, length = np.arange(1, len(logits) + 1), summary.budget.sum()
            log_p = logits[t - 1, found.tokens] - np.log(np.exp(logits).sum(axis=1))
            within = np.minimum(attention.cumsum(axis=0), summary.budget).sum(axis=1) / t
            reward = -np.abs(t - length / np.sqrt(2) - 0.5) / length
            total = log_p[1 : -1 if found.hit_cap else None].sum()  # Forced tokens score 0.
            assert found.log_probability == pytest.approx(log_p.sum(), rel=1e-4)
            total += 12 * (np.log(within) + 1.5 * reward).sum()
            assert found.score == pytest.approx(total / len(t), rel=1e-4)


def test_beta_zero_with_the_baselines_settings_is_beam_search(summarizer):
    settings = {"min_length": 6, "length_penalty": 2, "ban_bos": False} | PLAIN
    same = summarizer.summarize(DOCUMENTS, beta=0, **settings)
    assert tokens(same) == tokens(summarizer.summarize(DOCUMENTS, method="beam"))


def test_new_numbers_compile_nothing(summarizer, compilations):
    budget = summarizer.summarize(TEXT).budget
    summarizer.summarize(TEXT, budget=budget)
    compilations.clear()
    summarizer.summarize(DOCUMENTS[1], beta=3, gamma=0, min_length=9, max_length=30)
    summarizer.summarize(TEXT, budget=budget[::-1] / 2, length_penalty=0.5)
    assert compilations == []
    summarizer.summarize(TEXT, no_repeat_ngram_size=7)
    assert compilations


def test_an_encoded_document_gives_the_same_summary_without_the_encoder(summarizer, monkeypatch):
    expected, encoded = summarizer.summarize(DOCUMENTS), summarizer.encode(DOCUMENTS)
    monkeypatch.setattr(type(summarizer.model), "encoder_states", None)
    assert tokens(summarizer.summarize(encoded)) == tokens(expected)
    assert summarizer.summarize(encoded[0]).tokens == expected[0].tokens


def test_another_models_encoding_is_refused(summarizer, other_model):
    with pytest.raises(AttawareError, match="Encode it again"):
        summarizer.summarize(Summarizer.from_pretrained(other_model).encode(TEXT))


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "int8"])
@pytest.mark.slow
@warned.of_the_cap
def test_narrow_precisions_with_padding_keep_float32_sums(model, predictor, precision):
    narrow = Summarizer.from_pretrained(model, predictor=predictor, precision=precision)
    summary = narrow.summarize("Short, so mostly padding.")
    assert summary.spent.dtype == summary.budget.dtype == np.float32
    assert summary.spent.sum() == pytest.approx(len(summary.tokens), abs=1e-4)
    assert np.isfinite(summary.score)


@pytest.mark.slow
def test_jaxs_64_bit_mode_changes_nothing(model, predictor, summarizer):
    expected = summarizer.summarize(TEXT).tokens
    jax.config.update("jax_enable_x64", True)
    try:
        wide = Summarizer.from_pretrained(model, predictor=predictor, precision="float32")
        assert wide.summarize(TEXT).tokens == expected
    finally:
        jax.config.update("jax_enable_x64", False)


class TestLengths:
    def test_the_callers_maximum_beats_the_checkpoints_minimum(self, summarizer):
        with pytest.warns(AttawareWarning, match="length cap"):
            summary = summarizer.summarize(TEXT, method="beam", max_length=4)
        assert (len(summary.tokens), summary.tokens[-1], summary.hit_cap) == (3, EOS, True)

    def test_the_callers_minimum_beats_the_checkpoints_maximum(self, summarizer):
        assert len(summarizer.summarize(TEXT, min_length=40).tokens) >= 40

    @warned.of_the_cap
    @pytest.mark.slow
    def test_a_long_budget_raises_the_cap_of_its_document_alone(self, tmp_path):
        endless = Summarizer.from_pretrained(random_bart.write(tmp_path, end_bias=-20))
        budgets = [np.full(len(TEXT) + 2, length / (len(TEXT) + 2)) for length in (20, 61, 20)]
        summaries = endless.summarize([TEXT] * 3, budget=budgets, batch_size=1)
        assert [len(summary.tokens) for summary in summaries] == [39, 74, 39]
        with pytest.warns(AttawareWarning, match="asks for 61 tokens, but the cap is 30"):
            assert len(endless.summarize(TEXT, budget=budgets[1], max_length=30).tokens) == 29

    def test_a_long_document_says_how_much_was_cut(self, summarizer):
        with pytest.warns(AttawareWarning, match="last 874 of the document's 1,002 tokens"):
            summary = summarizer.summarize("x" * 1000, windows=False)
        assert (summary.tokens_cut, len(summary.budget), len(summary.spent)) == (874, 128, 128)

    @warned.of_the_cap
    def test_a_source_shorter_than_the_minimum_warns(self, summarizer):
        with pytest.warns(AttawareWarning, match="invent facts"):
            summarizer.summarize("Hi", method="beam")
        assert "invent" not in str(summarizer.summarize("Hi").warnings)


class TestOddOutput:
    def biased(self, folder, token, amount):
        path = random_bart.write(folder) / "model.safetensors"
        tensors = load_file(path)
        tensors["final_logits_bias"][0, token] += amount
        save_file(tensors, path)
        return Summarizer.from_pretrained(folder, precision="float32")

    def test_a_second_start_token_is_banned_except_in_the_baseline(self, tmp_path):
        fond_of_bos = self.biased(tmp_path, BOS, 12)
        assert BOS in fond_of_bos.summarize(TEXT, method="beam").tokens[1:]
        assert BOS not in fond_of_bos.summarize(TEXT, budget="oracle", reference="Yes.").tokens[1:]

    def test_a_winner_that_decodes_to_nothing_gives_way(self, tmp_path):
        summary = self.biased(tmp_path, EOS, 15).summarize(TEXT, method="beam", min_length=0)
        assert all(each.text for each in summary.hypotheses)
        assert summary.text == summary.hypotheses[0].text

    @warned.of("the cap is 3")
    @warned.of("hit the length cap")
    def test_nothing_at_all_is_flagged(self, summarizer):
        with pytest.warns(AttawareWarning, match="decoded to nothing"):
            assert summarizer.summarize(TEXT, max_length=3).text == ""

    @pytest.mark.slow
    def test_the_default_never_loops_where_the_papers_settings_do(self, tmp_path):
        looping, options = (
            self.biased(tmp_path, 80, 12),
            {"budget": np.full(len(TEXT) + 2, 0.3), "min_length": 25},
        )

        def repeats(found, n=3):
            runs = [found[start : start + n] for start in range(len(found) - n + 1)]
            return len(runs) - len(set(runs))

        assert repeats(looping.summarize(TEXT, **options).tokens, 17) == 0  # Within one word.
        assert repeats(looping.summarize(TEXT, **options | PLAIN).tokens) == 0
        assert repeats(looping.summarize(TEXT, preset="paper", **options).tokens) > 10

    def test_a_model_that_gives_nan_is_an_error(self, tmp_path):
        with pytest.raises(AttawareError, match="NaN"):
            self.biased(tmp_path, 80, np.nan).summarize(TEXT, method="beam")


class TestBadInput:
    def test_a_budget_may_hold_zeros(self, summarizer):
        budget = np.zeros(len(TEXT) + 2)
        budget[:10] = 2
        summary = summarizer.summarize(TEXT, budget=budget)
        np.testing.assert_array_equal(summary.budget, budget)
        assert np.isfinite(summary.score)

    @pytest.mark.parametrize(
        ("budget", "message"),
        [
            ([0, 0, 0, 0], "all zero"),
            ([1, -1, 1, 1], "negative"),
            ([1, np.nan, 1, 1], "NaN"),
            ([1, 1, 1], "has 4 tokens"),
            (["a"] * 4, "not an array of numbers"),
            ("psychic", "Choose from predictor, oracle"),
            ("oracle", "needs a reference"),
        ],
    )
    def test_bad_budgets(self, summarizer, budget, message):
        with pytest.raises(AttawareError, match=message):
            summarizer.summarize("Hi", budget=budget)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"min_length": 9, "max_length": 8}, "above max_length"),
            ({"max_length": 129}, "128 positions"),
            ({"beams": 0}, "at least 1"),
            ({"beams": 2.5}, "whole number"),
            ({"beta": float("nan")}, "finite number"),
            ({"method": "magic"}, "Choose from attention, beam"),
            ({"bemas": 2}, "Did you mean 'beams'"),
            ({"num_beams": 2, "beams": 3}, "another name"),
            ({"batch_size": 0}, "at least 1"),
        ],
    )
    def test_bad_options(self, summarizer, options, message):
        with pytest.raises(AttawareError, match=message):
            summarizer.summarize(TEXT, **options)

    @pytest.mark.parametrize(
        ("documents", "message"),
        [
            ("", "is empty"),
            (" \n\t\u200b", "is empty"),
            ([TEXT, None], "Document 1: The document is missing"),
            (pd.Series([TEXT, TEXT, np.nan]), "Document 2: The document is missing"),
            (b"bytes", "of type bytes"),
            (Path("article.txt"), "No such file"),
            ({"text": [TEXT], "body": [TEXT]}, "'text' or 'body'"),
        ],
    )
    def test_bad_documents(self, summarizer, documents, message):
        with pytest.raises(AttawareError, match=message):
            summarizer.summarize(documents)

    def test_a_bad_document_is_found_before_any_is_decoded(self, summarizer, monkeypatch):
        monkeypatch.setattr(type(summarizer.model), "encoder_states", None)
        with pytest.raises(AttawareError, match="Document 999"):
            summarizer.summarize([TEXT] * 999 + [""])

    def test_one_reference_for_many_documents(self, summarizer):
        with pytest.raises(AttawareError, match="2 documents but 1 reference"):
            summarizer.summarize(DOCUMENTS[:2], budget="oracle", reference="ab")


class TestContainers:
    TABLE = {"Article": DOCUMENTS, "highlights": REFERENCES}  # noqa: RUF012

    @pytest.mark.parametrize(
        "make",
        [
            lambda table: tuple(table["Article"]),
            lambda table: iter(table["Article"]),
            lambda table: np.array(table["Article"]),
            lambda table: pd.Series(table["Article"], index=range(12, 0, -1)),
            lambda table: pd.DataFrame(table),
            lambda table: pyarrow.table(table),
            lambda table: pyarrow.table(table)["Article"],
            lambda table: datasets.Dataset.from_dict(table),
            lambda table: datasets.Dataset.from_dict(table)["Article"],
            lambda table: datasets.Dataset.from_dict(table).to_iterable_dataset(),
            lambda table: pd.DataFrame(table).to_dict("records"),
        ],
    )
    def test_each_gives_a_list_in_order(self, summarizer, make):
        assert tokens(summarizer.summarize(make(self.TABLE))) == tokens(
            summarizer.summarize(DOCUMENTS)
        )

    def test_no_documents(self, summarizer):
        assert summarizer.summarize([]) == []

    def test_a_tables_own_references_serve_the_oracle(self, summarizer):
        expected = summarizer.summarize(DOCUMENTS, budget="oracle", reference=REFERENCES)
        found = summarizer.summarize(pd.DataFrame(self.TABLE), budget="oracle")
        assert tokens(found) == tokens(expected)

    def test_inside_dataset_map(self, summarizer):
        dataset = datasets.Dataset.from_dict(self.TABLE)
        expected = [summary.text for summary in summarizer.summarize(DOCUMENTS)]
        by_row = dataset.map(lambda row: {"out": summarizer.summarize(row).text})
        by_batch = dataset.map(
            lambda batch: {"out": [each.text for each in summarizer.summarize(batch)]}, batched=True
        )
        assert list(by_row["out"]) == list(by_batch["out"]) == expected

    def test_a_pickle_holds_no_weights(self, summarizer):
        pickled = pickle.dumps(summarizer)
        assert len(pickled) < 2000
        assert pickle.loads(pickled).summarize(TEXT).tokens == summarizer.summarize(TEXT).tokens


@warned.of("")
def test_sampling_by_transformers_names(summarizer):
    text, options = "The ferry is late.", {"min_length": 0, "max_length": 12}
    greedy = summarizer.summarize(text, method="beam", beams=1, **options)
    cut = summarizer.summarize(text, method="sample", top_k=1, **options)
    hot = summarizer.summarize(text, method="sample", temperature=50, **options)
    assert cut.tokens == greedy.tokens != hot.tokens
    with pytest.warns(AttawareWarning, match="ignores top_p"):
        summarizer.summarize(text, top_p=0.9)
