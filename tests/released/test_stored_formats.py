"""What a release wrote must open in every later one. Never regenerate `stored/`: add to it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import Summarizer, train
from attaware_jax.budgets.networks import Features
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.cli.main import run
from attaware_jax.training.step import Stepper
from tests.texts import DOCUMENTS, PAIRS

TRAINING = {"preset": "paper", "steps": 4, "checkpoint_every": 2, "batch_size": 2}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "stored" / "version-1", tmp_path / "stored")


def test_a_predictor(model, stored):
    summarizer = Summarizer.from_pretrained(
        model, predictor=stored / "training", precision="float32"
    )
    budget = summarizer.summarize(DOCUMENTS[0], safeguards=()).budget
    assert budget.sum() == pytest.approx(125.6, rel=1e-3)


def test_the_small_network_still_means_the_same():
    random, network = np.random.RandomState(0), Predictor.load("news").network
    features = Features(random.randn(1, 5, 1024) / 10, random.rand(1, 5, 2), np.ones((1, 5), bool))
    assert network(features)[0].tolist() == pytest.approx(
        [3.243, 3.181, 0.408, 2.558, 4.119], rel=0.01
    )


def test_an_interrupted_training_run_and_its_targets(model, stored, monkeypatch):
    update, updates = Stepper.update, []
    monkeypatch.setattr(Stepper, "update", lambda *given: updates.append(1) or update(*given))
    monkeypatch.setattr("attaware_jax.training.batches.compute_examples", None)
    data = {"data": PAIRS[:2], "validation": PAIRS[2:3], "cache": stored / "targets"}
    result = train(**data, output=stored / "training", model=model, **TRAINING)
    assert (result.step, len(updates)) == (4, 2)


@pytest.mark.slow
def test_a_training_run_with_no_checkpoint_starts_as_it_began(model, stored):
    log = stored / "training" / "metrics.jsonl"
    began = json.loads(log.read_text().splitlines()[0])["loss"]
    shutil.rmtree(stored / "training" / "checkpoints")
    train(PAIRS[:2], stored / "training", validation=PAIRS[2:3], model=model, **TRAINING)
    assert json.loads(log.read_text().splitlines()[0])["loss"] == pytest.approx(began, rel=1e-3)


def test_an_interrupted_file_run(model, stored):
    [line] = (stored / "out.jsonl.partial" / "0.jsonl").read_text().splitlines()
    number, finished = json.loads(line)
    command = ["summarize", stored / "in.jsonl", "-o", stored / "out.jsonl", "--model", model]
    assert run([*map(str, command), "--method", "beam"]) == 0
    rows = [json.loads(line) for line in (stored / "out.jsonl").read_text().splitlines()]
    assert (len(rows), rows[number]) == (3, finished)
