"""train/, decode/, the example and the notebooks, on a tiny model."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import Predictor, Summarizer, load
from decode import baselines, beyond, budgets, domains, paper, precisions, report, steering
from decode.scores import Scores
from decode.setup import HUB, Setup, read_pairs
from examples import own_model
from tests import random_bart, texts, warned
from train import news, styles
from train import paper as paper_recipe

pytestmark = [pytest.mark.scripts, warned.of_the_cap]
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name in HUB:
        (folder / name).mkdir()
        for seed, split in enumerate(("train", "validation", "validation_extra", "test")):
            rows = (json.dumps({"document": d, "summary": s}) for d, s in texts.pairs(4, seed))
            (folder / name / f"{split}.jsonl.gz").write_bytes(
                gzip.compress("\n".join(rows).encode())
            )
    return folder


def test_the_experiments_run_resume_and_report(
    data, model, predictor, summarizer, tmp_path, monkeypatch, capsys
):
    setup = Setup(data, tmp_path / "results", model=str(model), predictor=str(predictor))
    styles.main(tmp_path / "styles", data=data, model=str(model), init=str(predictor))
    monkeypatch.setattr(steering, "LENGTHS", (12,))
    monkeypatch.setattr(steering, "LONG_LENGTH", 40)
    monkeypatch.setattr(paper, "BEAM_SIZES", (1,))
    monkeypatch.setattr(beyond, "TEST_ROWS", range(2, 4))
    monkeypatch.setattr(beyond, "ROUNDS", 1)
    monkeypatch.setattr(beyond, "TESTED", dict(list(beyond.TESTED.items())[:3]))
    steps = [
        lambda: baselines.main(setup),
        lambda: paper.main(setup),
        lambda: domains.main(setup, tmp_path / "styles"),
        lambda: beyond.main("test", setup),
        lambda: beyond.main("time", setup),
        lambda: steering.main("validation", setup),
        lambda: precisions.main(setup, ("int8",)),
    ]
    for step in steps:
        step()
    documents = [document for document, _ in texts.pairs(4, seed=3)]
    found = Scores(setup.results, "cnn_dailymail-test")
    lengths = [len(each.tokens) for each in summarizer.summarize(documents)]
    assert [line["tokens"] for line in found.lines["attention"].values()] == lengths

    budgets.main(setup, tmp_path / "figures")
    monkeypatch.setattr(Summarizer, "_run", None)
    for step in steps:
        step()
    with pytest.raises(SystemExit, match="another --results"):
        found.pin("system attention", {"beta": 1})
    report.main(setup.results, tmp_path / "figures")
    printed = capsys.readouterr().out
    for name in ("CTRL", "shuffled", "consensus", "adapted on 200", "long, in windows", "int8"):
        assert f"| {name} |" in printed
    assert len(list((tmp_path / "figures").glob("*.png"))) == 5


@pytest.mark.parametrize("name", paper_recipe.RECIPES)
@warned.of("but the cap is 40")
def test_the_papers_recipes(data, model, tmp_path, name, monkeypatch, capsys):
    monkeypatch.setitem(paper_recipe.RECIPES[name][1], "max_length", 40)
    paper_recipe.main(name, tmp_path, data=data, model=str(model), steps=2)
    assert json.loads((tmp_path / "predictor.json").read_text())["training"]["batch_size"] == 36
    assert "minus beam" in capsys.readouterr().out


def test_the_news_recipe(data, model, tmp_path):
    news.main(data, tmp_path, pairs=6, model=str(model))
    assert json.loads((tmp_path / "predictor.json").read_text())["training"]["pairs"] == 6


def test_the_hubs_columns_become_pairs(monkeypatch):
    import datasets

    rows = datasets.Dataset.from_dict({"source": [["A b.", "C."]], "target": [["Own.", "Other."]]})
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: rows)
    assert read_pairs(None, "scitldr", "test") == [("A b. C.", "Own.")]


def test_a_budget_cures_omissions_and_repeats_in_a_model_of_ones_own():
    plain, guided = own_model.main(count=100).values()
    for fault in ("omissions", "repeats"):
        assert np.mean(guided[fault]) < np.mean(plain[fault]) / 2


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook(path, predictor, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    model = random_bart.write(tmp_path / "model", max_position_embeddings=2048)
    Predictor.new(load(model)[0], "paper").save(tmp_path / "untrained")
    for cell in notebook.cells:
        cell.source = cell.source.replace("facebook/bart-large-cnn", str(model))
        cell.source = cell.source.replace('load("news"', 'load("untrained"')
    nbclient.execute(notebook, cwd=str(tmp_path))
