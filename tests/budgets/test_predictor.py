import json
import shutil

import jax
import numpy as np
import pytest
from flax import nnx

from attaware_jax import AttawareError, Summarizer
from attaware_jax.budgets.networks import Architecture, Features
from attaware_jax.budgets.predictor import SHIPPED, Predictor
from tests import random_bart, warned
from tests.texts import DOCUMENTS


@pytest.mark.parametrize("kind", ["small", "paper"])
def test_padding_changes_no_prediction(kind):
    random = np.random.RandomState(0)
    network = Architecture(kind, 16, 64, 2, 2, 24).build(nnx.Rngs(0))
    network = jax.tree.map(lambda x: x + 0.1 * np.float32(random.rand(*x.shape)), network)
    padded = Features(random.randn(1, 64, 16), random.rand(1, 64, 2), np.arange(64)[None] < 30)
    predict = jax.jit(lambda features: network(features))
    with jax.default_matmul_precision("highest"):
        budget, unpadded = predict(padded), predict(jax.tree.map(lambda x: x[:, :30], padded))
    np.testing.assert_allclose(budget[:, :30], unpadded, rtol=1e-3, atol=1e-9)
    assert not budget[:, 30:].any()


def test_the_papers_network_has_26_million_parameters():
    architecture = Architecture("paper", 1024, 1024, 2, 16, 4096)
    network = nnx.eval_shape(lambda: architecture.build(nnx.Rngs(0)))
    assert round(sum(array.size for array in jax.tree.leaves(network)) / 1e6) == 26


@pytest.mark.parametrize(
    ("name", "pairs"), [("news", 1500), ("news2", 1500), ("xsum", 1188), ("tldr", 1981)]
)
def test_a_shipped_predictor_is_small_and_names_its_model(name, pairs):
    predictor = Predictor.load(name)
    assert predictor.model_name == "facebook/bart-large-cnn"
    assert predictor.training["pairs"] >= pairs
    assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) < 5e6


def test_the_chat_models_predictor_names_its_model_and_heads():
    predictor = Predictor.load("news-smollm2")
    assert predictor.model_name == "HuggingFaceTB/SmolLM2-360M-Instruct"
    assert len(predictor.pooling) == 16


def test_a_model_without_a_predictor_says_what_to_do(model):
    with pytest.raises(AttawareError, match="attaware train"):
        Summarizer.from_pretrained(model).summarize(DOCUMENTS[0], budget="predictor")


def test_a_missing_predictor(model, tmp_path):
    with pytest.raises(AttawareError, match="No predictor folder at"):
        Summarizer.from_pretrained(model, predictor=tmp_path / "absent")
    with pytest.raises(AttawareError, match=r"has no predictor\.json"):
        Summarizer.from_pretrained(model, predictor=tmp_path)


def test_a_predictor_of_other_shapes_is_always_refused(predictor, tmp_path):
    wider = random_bart.write(tmp_path, d_model=32)
    with pytest.raises(AttawareError, match=r"width 16.*width 32"):
        Summarizer.from_pretrained(wider, predictor=predictor, allow_other_model=True)


@warned.of_the_cap
def test_a_predictor_for_other_weights_needs_the_flag(other_model, predictor):
    with pytest.raises(AttawareError, match="allow_other_model"):
        Summarizer.from_pretrained(other_model, predictor=predictor)
    allowed = Summarizer.from_pretrained(other_model, predictor=predictor, allow_other_model=True)
    assert allowed.summarize(DOCUMENTS[0]).budget.sum() > 10


def test_a_copy_of_the_model_is_the_same_model(model, predictor, summarizer, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    loaded = Summarizer.from_pretrained(copy, predictor=predictor, precision="float32")
    assert loaded.summarize(DOCUMENTS[0]).tokens == summarizer.summarize(DOCUMENTS[0]).tokens


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda record: record.update(version=99), "version 99.*Upgrade"),
        (lambda record: record["architecture"].update(hidden=7), "damaged"),
        (lambda record: record.pop("base_model"), "damaged"),
    ],
)
def test_a_damaged_or_later_predictor(predictor, tmp_path, edit, message):
    path = shutil.copytree(predictor, tmp_path / "copy") / "predictor.json"
    record = json.loads(path.read_text())
    edit(record)
    path.write_text(json.dumps(record))
    with pytest.raises(AttawareError, match=message):
        Predictor.load(path.parent)
