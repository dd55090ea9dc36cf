"""A tuning run of the default predictor, which release 0.1.0 stopped after its first round."""

import json
import shutil
from pathlib import Path

import pytest

from attaware_jax import Predictor, Summarizer, tune

STORED = Path(__file__).parents[1] / "stored" / "version-1"
UNBROKEN = json.loads((STORED / "tuning-run" / "unbroken.json").read_text())
PAIRS = [tuple(pair) for pair in UNBROKEN["pairs"]]
GRID = {"betas": [900], "gammas": [0, 5], "precision": "float32"}


@pytest.fixture(autouse=True)
def _two_defaults(tmp_path, monkeypatch):
    for name, stored in {"news": "small", "news2": "training"}.items():
        shutil.copytree(STORED / stored, tmp_path / "shipped" / name)
    monkeypatch.setattr("attaware_jax.budgets.predictor.SHIPPED", tmp_path / "shipped")
    monkeypatch.setattr("attaware_jax.tuning.api._PAIRS_PER_ROUND", 2)
    monkeypatch.setenv("ATTAWARE_CACHE", str(tmp_path / "cache"))


def test_it_decodes_only_the_missing_round_and_ends_as_it_would_have(model, tmp_path, monkeypatch):
    shutil.copytree(STORED / "tuning-run", tmp_path / "cache")
    compare, decoded = Summarizer.compare, []

    def counted(self, documents, *args, **options):
        decoded.extend(documents)
        return compare(self, documents, *args, **options)

    monkeypatch.setattr(Summarizer, "compare", counted)
    result = tune(PAIRS, tmp_path / "tuned", model=model, **GRID)
    assert decoded == [document for document, _ in PAIRS[2:]]
    assert list(result.scores.values()) == UNBROKEN["scores"]
    assert Predictor.load(result.folder).digest() == Predictor.load("news").digest()


@pytest.mark.parametrize(("is_new", "name"), [(True, "news2"), (False, "news")])
def test_only_a_new_folder_gets_todays_default(model, tmp_path, monkeypatch, is_new, name):
    monkeypatch.setattr("attaware_jax.tuning.rounds.Rounds.scores", lambda *_: [[1, 2], [3, 5]])
    if not is_new:
        shutil.copytree(STORED / "small", tmp_path / "tuned")
    result = tune(PAIRS, tmp_path / "tuned", model=model, **GRID)
    assert Predictor.load(result.folder).digest() == Predictor.load(name).digest()
