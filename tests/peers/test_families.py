"""Every family against transformers, and through the whole library."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest

from attaware_jax import Summarizer, train
from attaware_jax.models.judge import END, Judge
from attaware_jax.search import MinP, Temperature, TopK, TopP
from tests import random_families, texts, warned
from tests.peers.test_transformers import ARTICLE, NOTICE, generate, their_model

pytestmark = [pytest.mark.peers, warned.of_the_cap]


@pytest.fixture(scope="module", params=random_families.FAMILIES)
def folder(request, tmp_path_factory):
    return random_families.write(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="module")
def ours(folder):
    return Summarizer.from_pretrained(folder, precision="float32")


def assert_same_logits_and_attention(ours, name, source, inputs, tolerance):
    import torch

    inputs = np.array([ours.model.generation.decoder_start_token_id, *inputs[1:]])
    encoded, targets = ours.model.encode(source[None], source[None] > -1), np.roll(inputs, -1)[None]
    logits, attention = ours.model.teacher_force(encoded, targets)
    per_head = ours.model.teacher_force(encoded, targets, per_head=True).attention
    source, inputs = (torch.tensor(each[None], dtype=torch.long) for each in (source, inputs))
    with torch.no_grad():
        model = their_model(name, attn_implementation="eager")
        expected = model(source, decoder_input_ids=inputs, output_attentions=True)
    pooled = torch.cat(expected.cross_attentions).mean(dim=(0, 1))
    np.testing.assert_allclose(logits, expected.logits, atol=tolerance)
    np.testing.assert_allclose(attention[0, :, : source.shape[1]], pooled, atol=tolerance / 10)
    np.testing.assert_allclose(per_head[0], torch.cat(expected.cross_attentions), atol=tolerance)


def test_logits_and_pooled_cross_attention(ours, folder):
    source = ours.encode(texts.DOCUMENTS[0]).source_tokens
    assert_same_logits_and_attention(ours, folder, source, np.arange(60, 100), 2e-4)


def test_beam_search(ours, folder):
    theirs, task = their_model(folder), random_families.TASK if "t5" in folder.name else {}
    found = ours.summarize(texts.DOCUMENTS[:8], method="beam")
    for summary in found:
        expected = generate(theirs, summary.source_tokens, **task)
        assert list(summary.hypotheses[0].tokens) == expected[0, 1:].tolist()
    assert len({summary.tokens for summary in found}) > 1


@pytest.mark.parametrize("folder", ["pegasus", "flan-t5"], indirect=True)
def test_the_oracle_samples_and_training(ours, folder, tmp_path):
    text, reference = texts.PAIRS[0]
    oracle = ours.summarize(text, budget="oracle", reference=reference)
    assert oracle.budget.sum() == pytest.approx(len(reference) + 1)
    samples = []

    def noting(hypotheses, context):
        samples.extend(context.samples)
        return [0] * len(hypotheses)

    sampled = ours.summarize(text, budget="samples", ranker=noting)
    mean = np.mean([s.spent for s in samples], 0)
    np.testing.assert_allclose(sampled.budget, mean * min(1, len(mean) / mean.sum()), atol=1e-5)
    assert train(texts.pairs(18), tmp_path, model=folder, steps=12).step > 0
    assert ours.summarize(text, style=tmp_path).budget.sum() == pytest.approx(25, abs=8)


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "int8"])
def test_every_precision(ours, folder, precision):
    options = {"budget": "oracle", "reference": texts.REFERENCES[0]}
    narrow = Summarizer.from_pretrained(folder, precision=precision)
    found, expected = (each.summarize(texts.DOCUMENTS[0], **options) for each in (narrow, ours))
    assert np.isfinite(found.score)
    assert 0 < np.abs(found.budget - expected.budget).sum() < 0.1 * expected.budget.sum()


def test_a_checkpoint_that_transformers_saved_itself(ours, folder, tmp_path):
    their_model(folder).save_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").write_bytes(Path(folder, "tokenizer.json").read_bytes())
    again = Summarizer.from_pretrained(tmp_path, precision="float32").model
    assert again.fingerprint == ours.model.fingerprint
    assert jax.tree.structure(again.network) == jax.tree.structure(ours.model.network)


@pytest.mark.real_weights
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_real_t5(name):
    from transformers import AutoTokenizer

    ours, theirs = Summarizer.from_pretrained(name, precision="float32"), their_model(name)
    tokenizer, task = AutoTokenizer.from_pretrained(name), theirs.config.task_specific_params
    settings = dict(task["summarization"])
    prefix = settings.pop("prefix")
    summary, source = ours.summarize(ARTICLE, method="beam"), tokenizer(prefix + ARTICLE).input_ids
    assert summary.source_tokens.tolist() == source
    assert list(summary.tokens) == generate(theirs, source, **settings)[0, 1:].tolist()
    assert summary.text == tokenizer.decode(summary.tokens, skip_special_tokens=True).strip()
    inputs = np.array([0, *summary.tokens])
    assert_same_logits_and_attention(ours, name, summary.source_tokens, inputs, 2e-3)
    assert ours.encode("One </s> two <pad>").source_tokens.tolist().count(1) == 1

    half = Summarizer.from_pretrained(name, precision="float16")
    found, expected = (each.encode(NOTICE).states for each in (half, ours))
    np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("folder", ["flan-t5"], indirect=True)
def test_the_judges_logits(folder):
    import torch
    from tokenizers import Tokenizer

    peer, spell = their_model(folder), Tokenizer.from_file(str(folder / "tokenizer.json")).encode
    prompts = ["is fog wet", f"fog fell{END}it is wet", "a", "the bell rang " * 3, "no"]
    answers = [spell(each).ids[0] for each in ("a", "no")]
    for prompt, found in zip(prompts, Judge(str(folder)).logits(prompts, ("a", "no")), strict=True):
        tokens = torch.tensor([[t for part in prompt.split(END) for t in spell(part).ids]])
        start = torch.tensor([[peer.config.decoder_start_token_id]])
        expected = peer(tokens, decoder_input_ids=start).logits[0, 0, answers].detach()
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_mt5(tmp_path):
    random_families.write(tmp_path, "flan-t5")
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_type": "mt5"}))
    ours = Summarizer.from_pretrained(tmp_path, precision="float32")
    source = ours.tokenizer.tokenize("Fog fell.").tokens
    assert_same_logits_and_attention(ours, tmp_path, source, np.arange(60, 100), 5e-4)


@pytest.mark.parametrize(
    ("ours", "name", "value"),
    [
        (Temperature, "Temperature", 0.7),
        (TopK, "TopK", 5),
        (TopP, "TopP", 0.8),
        (MinP, "MinP", 0.1),
    ],
)
def test_each_truncation(ours, name, value):
    import torch
    import transformers

    scores = np.float32(2 * np.random.RandomState(0).randn(6, 40))
    expected = getattr(transformers, f"{name}LogitsWarper")(value)(None, torch.tensor(scores))
    np.testing.assert_allclose(ours(value)(scores[None], None)[0], expected, rtol=1e-6)
