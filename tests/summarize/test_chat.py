"""A chat model through the same calls as any other."""

import json
import shutil
import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest

import attaware_jax as aa
from attaware_jax.cli.main import run
from attaware_jax.search import TokenKinds, length
from tests import random_families, texts, warned

pytestmark = [warned.of_the_cap, warned.of("No predictor ships"), warned.of("summaries have")]

TEXT, REFERENCE = "The ferry is late. It has been foggy since dawn. Nobody minds.", "It is foggy."
QUICK = {"max_length": 40}


@pytest.fixture(scope="module")
def trained(chat_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat predictor")
    return aa.train(texts.pairs(18), folder, model=chat_model, steps=12, pooling=[(1, 2)])


@pytest.fixture(scope="module")
def chat(chat_model, trained):
    return aa.Summarizer.from_pretrained(chat_model, predictor=trained.folder)


def in_text(summary):
    return summary.source_spans[:, 1] > 0


def test_a_predictor_learns_and_brings_its_heads(chat, trained):
    assert trained.step > 0
    assert chat.model.pooling == trained.predictor.pooling == ((1, 2),)
    assert chat.summarize(texts.DOCUMENTS[0], **QUICK).budget.sum() == pytest.approx(24, abs=8)


def test_a_shipped_one_is_the_default_unless_other_heads_were_chosen(
    chat, chat_model, trained, predictor, tmp_path, monkeypatch
):
    trained.predictor.save(tmp_path / "news-smollm2")
    for name in ("news", "news2"):
        shutil.copytree(predictor, tmp_path / name)
    monkeypatch.setattr("attaware_jax.budgets.predictor.SHIPPED", tmp_path)
    model, tokenizer = aa.load(chat_model)
    unnamed = aa.Summarizer(model, tokenizer)
    assert unnamed.model.pooling == ((1, 2),) != model.pooling
    assert unnamed.summarize(TEXT, **QUICK).tokens == chat.summarize(TEXT, **QUICK).tokens
    assert aa.Summarizer(model.with_pooling([(0, 1)]), tokenizer).predictor is None


def test_every_budget_lies_on_the_document_alone(chat):
    systems = {name: QUICK | {"budget": name} for name in ("predictor", "oracle", "samples")}
    found = chat.compare(TEXT, systems, reference=REFERENCE)
    assert found["oracle"].budget.sum() == pytest.approx(len(REFERENCE) + 1)
    for summary in found.values():
        assert summary.budget[in_text(summary)].all()
        assert not summary.budget[~in_text(summary)].any()
        assert summary.spent[in_text(summary)].sum() == pytest.approx(len(summary.tokens), 1e-4)


def at_step(t):
    return lambda self, log_probs, step: jnp.broadcast_to(step.t == t, log_probs.shape[:-1])


@pytest.mark.parametrize(
    ("length", "options", "may_end"),
    [(16, {}, True), (24, {}, False), (16, {"preset": "paper"}, False)],
)
def test_a_summary_may_end_with_a_sentence_past_half_its_budget(
    chat, length, options, may_end, monkeypatch
):
    monkeypatch.setattr(TokenKinds, "ends_sentence", at_step(10))
    is_text = in_text(chat.summarize(TEXT, **QUICK))
    budget = is_text * length / is_text.sum()
    own = {"beams": 3, "min_length": 9, "no_repeat_ngram_size": 5}  # Compiled for this test alone.
    found = chat.summarize(TEXT, budget=budget, **QUICK, **own, **options).hypotheses
    assert (sum(len(each.tokens) == 10 for each in found) == 3) == may_end


def test_a_stop_is_offered_at_a_short_length(chat, monkeypatch):
    monkeypatch.setattr(TokenKinds, "ends_sentence", at_step(13))
    monkeypatch.setattr(length, "_PLAUSIBLE", 1e-30)  # Random weights find no stop plausible.
    found = chat.summarize(TEXT, method="beam", beams=5, length=12)
    assert chat.tokenizer.pieces[found.tokens[11]] in (b".", b"!", b"?")


def test_an_instruction_for_one_call_or_for_all(chat, chat_model, trained):
    told = aa.Summarizer.from_pretrained(chat_model, predictor=trained.folder, instruction="Cut.")
    expected, usual = told.summarize(TEXT, **QUICK), chat.summarize(TEXT, **QUICK)
    for document in (TEXT, chat.encode(TEXT)):
        found = chat.compare(document, {"told": QUICK | {"instruction": "Cut."}, "usual": QUICK})
        assert [each.tokens for each in found.values()] == [expected.tokens, usual.tokens]
    assert expected.tokens != usual.tokens
    np.testing.assert_allclose(chat.trace(TEXT, expected).attention.sum(0), expected.spent, 0, 1e-4)


def test_an_instruction_replaces_the_prefix_of_t5(tmp_path):
    tokenizer = aa.load(random_families.write(tmp_path, "t5"), instruction="Cut:")[1]
    [tokens], [mask] = tokenizer("Fog.")
    assert [tokenizer.decode(tokens[mask == kind]) for kind in (2, 1)] == ["Cut:", "Fog."]


def test_steering(chat):
    summary = chat.summarize(TEXT, avoid="ferry", start_with="Fog", **QUICK)
    assert summary.text.startswith("Fog")
    assert summary.read[0].start > len("The ferry is late.")
    with pytest.warns(aa.AttawareWarning, match="Nothing in the document"):
        assert chat.summarize(TEXT, about="volcanoes", **QUICK).text == ""


@warned.of("support")
@warned.of("document lacks")
def test_citations_and_the_page_show_only_the_document(chat):
    summary = chat.summarize(TEXT, cite=True, **QUICK)
    for found, expected in zip(summary.sentences, chat.cite(TEXT, summary), strict=True):
        assert found.support == pytest.approx(expected.support, abs=1e-4)
    [sentence] = chat.cite(TEXT, REFERENCE, min_share=0)
    assert sorted(each.text for each in sentence.sources) == [
        "It has been foggy since dawn.",
        "Nobody minds.",
        "The ferry is late.",
    ]
    assert "short sentences" not in chat.explain(summary)._repr_html_()


@pytest.mark.slow
@warned.of("caps each part")
def test_windows_consensus_and_tuning(chat, chat_model, trained, tmp_path):
    long = " ".join(texts.DOCUMENTS[:6])
    summary = chat.summarize(long, windows=True, method="consensus", samples=4, **QUICK)
    assert summary.tokens_cut == 0
    options = {"model": chat_model, "predictor": trained.folder, "betas": [4], "gammas": [0, 1]}
    assert aa.tune(texts.PAIRS[:2], tmp_path, instruction="Cut.", **options).beta == 4


@pytest.mark.slow
def test_a_file_run_records_its_instruction(chat_model, tmp_path, capsys):
    rows, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    rows.write_text(json.dumps({"document": TEXT}))
    command = ["summarize", str(rows), "-o", str(output), "--model", str(chat_model)]
    assert run([*command, "--method", "beam", "--instruction", "Cut."]) == 0
    assert run([*command, "--method", "beam", "--instruction", "Trim."]) != 0
    assert "instruction was Cut. and is now Trim." in capsys.readouterr().err


@pytest.mark.slow
def test_with_no_torch_nothing_says_that_models_are_unavailable(chat_model):
    load = f"import attaware_jax as aa; aa.load({str(chat_model)!r})"
    program = f"import sys; sys.modules['torch'] = None; {load}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"PyTorch" not in result.stderr
