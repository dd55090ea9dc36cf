"""train/, decode/, the example and the notebooks, on a tiny model."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import Predictor, Summarizer, __version__, load
from benchmarks.processes import converse
from decode import (
    baselines,
    budgets,
    chat,
    citations,
    domains,
    entailment,
    headline,
    networks,
    paper,
    report,
    selection,
    steering,
    support,
    supported,
)
from decode.scores import Scores
from decode.setup import HUB, Setup, read_pairs
from examples import own_model
from tests import random_bart, texts, warned
from tests.plain import PLAIN
from train import chat as chat_recipe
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


@warned.of_nonsense
def test_the_experiments_run_resume_and_report(
    data, model, predictor, summarizer, tmp_path, monkeypatch, capsys
):
    setup = Setup(data, tmp_path / "results", model=str(model), predictor=str(predictor))
    styles.main(tmp_path / "styles", data=data, model=str(model), init=str(predictor))
    monkeypatch.setattr(steering, "LENGTHS", (12,))
    monkeypatch.setattr(steering, "OTHER_UNITS", {"words": 3})
    monkeypatch.setattr(paper, "BEAM_SIZES", (1,))
    steps = [
        lambda: baselines.main(setup),
        lambda: paper.main(setup),
        lambda: domains.main(setup, tmp_path / "styles"),
        lambda: headline.main(setup),
        lambda: steering.main("validation", setup),
    ]
    for step in steps:
        step()
    documents = [document for document, _ in texts.pairs(4, seed=3)]
    found = Scores(setup.results, paper.NAME)
    lengths = [len(each.tokens) for each in summarizer.summarize(documents, **PLAIN)]
    assert [line["tokens"] for line in found.lines["attention"].values()] == lengths

    budgets.main(setup, tmp_path / "figures")
    monkeypatch.setattr(Summarizer, "compare", None)
    for step in steps:
        step()
    with pytest.raises(SystemExit, match="another --results"):
        found.pin("system attention", {"beta": 1})
    report.main(setup.results, tmp_path / "figures")
    printed = capsys.readouterr().out
    for name in ("CTRL", "shuffled", "default", "adapted on 200", "length 3 words"):
        assert f"| {name} |" in printed
    assert len(list((tmp_path / "figures").glob("*.png"))) == 4


@warned.of_nonsense
def test_the_headline_is_what_a_plain_call_gives(data, model, predictor, summarizer, tmp_path):
    headline.main(Setup(data, tmp_path, model=str(model), predictor=str(predictor)))
    lines = Scores(tmp_path, headline.NAME).lines
    summaries = summarizer.summarize([document for document, _ in texts.pairs(4, seed=3)])
    lengths = [len(each.tokens) for each in summaries]
    assert [line["tokens"] for line in lines[headline.DEFAULT].values()] == lengths
    assert lines.keys() == headline.SYSTEMS.keys()


def test_gains_are_weighted_to_the_splits_own_mix(tmp_path, capsys):
    scores = Scores(tmp_path, "test")
    for row, (is_cnn, gain) in enumerate([(1, 10), (1, 30), (0, 1), (0, 2), (0, 3)]):
        for name, level in (("beam", 40), ("ours", 40 + gain)):
            scores.note(name, row, **dict.fromkeys(report.ROUGES + report.EXTRA, level))
        scores.note("a third", row, cnn=is_cnn)
    report.weighted(scores, ["beam", "ours"])
    # 0.095 · 20 + 0.905 · 2
    assert "| ours | 43.71 / 43.71 / 43.71 | +3.71 [" in capsys.readouterr().out


@pytest.mark.parametrize("name", paper_recipe.RECIPES)
@warned.of("but the cap is 40")
def test_the_papers_recipes(data, model, tmp_path, name, monkeypatch, capsys):
    monkeypatch.setitem(paper_recipe.RECIPES[name][1], "max_length", 40)
    paper_recipe.main(name, tmp_path, data=data, model=str(model), steps=2)
    assert json.loads((tmp_path / "predictor.json").read_text())["training"]["batch_size"] == 36
    assert "minus beam" in capsys.readouterr().out


def test_citations_and_support_are_measured(model, tmp_path, monkeypatch, capsys):
    def rows(name):
        for document, summary in texts.pairs(6):
            if name == "qags":
                sound = f"It says {document.split()[0]}."
                yield {
                    "document": document,
                    "sentences": [sound, "Zip."],
                    "supported": [True, False],
                }
            else:
                spans = {"spans": [[0, len(document)], [0, 0]], "votes": [2, 1], "rouge1": [0, 1]}
                yield {"document": document, "sentence": summary, **spans}

    for name, files in {"qags": ["cnndm"], "sourcesum": ["xsum_pegasus", "cnn_pegasus"]}.items():
        (tmp_path / name).mkdir()
        for file in files:
            content = "\n".join(map(json.dumps, rows(name))).encode()
            (tmp_path / name / f"{file}.jsonl.gz").write_bytes(gzip.compress(content))
    setup = Setup(tmp_path, tmp_path / "results", model=str(model))
    citations.main(setup)
    support.main(setup, ["cnndm"])
    printed = capsys.readouterr().out
    assert "| cnndm | 1.000 [1.000, 1.000] | 1.000 [1.000, 1.000] | 6 of 6" in printed
    assert "| cnn_pegasus | 6 | 1.000 [1.000, 1.000] | 0.500" in printed
    monkeypatch.setattr(Summarizer, "from_pretrained", None)
    citations.main(setup)
    support.main(setup, ["cnndm"])
    assert capsys.readouterr().out == printed


@warned.of_nonsense
def test_the_supported_method_is_measured(data, model, predictor, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(entailment, "mnli", lambda: lambda premise, sentence: 0.25)
    setup = Setup(data, tmp_path, model=str(model), predictor=str(predictor))
    supported.main(setup, ["news"])
    assert "| not entailed | attention | supported |" in capsys.readouterr().out
    for line in Scores(tmp_path / "supported", "news").lines["supported"].values():
        assert line["failed"] == line["sentences"] > 0


@warned.of_nonsense
def test_selection_is_measured(data, model, predictor, tmp_path, capsys):
    pairs = [(" ".join([document] * 3), summary) for document, summary in texts.pairs(4)]
    query = {"query": "Who won at Zot?", "references": ["Ann."], "spans": [[0, 40]]}
    sets = {
        "scisummnet": [{"document": d, "summary": s} for d, s in pairs],
        "multi_news": [{"documents": [d, s], "summary": s} for d, s in pairs],
        "qmsum": [
            {"id": name, "document": f"Ann won at Zot. {pairs[0][0]}", "queries": [query]}
            for name in ("Bed1", "ES1")
        ],
    }
    for name, rows in sets.items():
        (data / name).mkdir()
        content = "\n".join(map(json.dumps, rows)).encode()
        (data / name / "validation.jsonl.gz").write_bytes(gzip.compress(content))
    selection.main(Setup(data, tmp_path, model=str(model), predictor=str(predictor)), length=30)
    printed = capsys.readouterr().out
    assert printed.count("| selected |") == 2
    lines = Scores(tmp_path / "selection", "qmsum-validation").lines[__version__]
    assert [(x["refused"], x["marked"] > 0) for x in lines.values()] == [(0, True)] * 2
    assert selection.marked_share([(0, 10), (20, 30)], [(5, 22)]) == 35


@warned.of_nonsense
def test_the_papers_network_is_trained_and_scored(data, model, predictor, tmp_path):
    folder = tmp_path / "paper"
    news.main(data, folder, model=str(model), recipe="paper")
    networks.main(Setup(data, tmp_path, model=str(model), predictor=str(predictor)), folder)
    summarizer = Summarizer.from_pretrained(model, predictor=folder, precision="float32")
    found = summarizer.summarize([document for document, _ in texts.pairs(4, 3)], preset="paper")
    lines = Scores(tmp_path, networks.NAME).lines["paper preset"].values()
    assert [line["tokens"] for line in lines] == [len(each.tokens) for each in found]
    expected = [each.budget.sum() for each in found]
    assert [line["budget"] for line in lines] == pytest.approx(expected, abs=0.01)


@warned.of_nonsense
def test_a_chat_model_is_measured(data, chat_model, tmp_path, monkeypatch, capsys):
    for table in ("SYSTEMS", "RIVALS", "CONSENSUS"):
        monkeypatch.setattr(chat, table, {key: {"method": "beam"} for key in getattr(chat, table)})
    monkeypatch.setattr(chat, "WORDS", (3,))
    monkeypatch.setattr(chat, "ROWS", {"validation": 1, "default": 3, "test": 2, "lengths": 3})
    setup = Setup(data, tmp_path, limit=1, model=str(chat_model))
    with pytest.raises(SystemExit, match="validation` first"):
        chat.main("test", setup)
    for experiment in chat.ROWS:
        chat.main(experiment, setup)
    tuned, tested = (Scores(tmp_path / "chat", split) for split in ("validation", "test"))
    assert tested.lines.keys() == {*chat.SYSTEMS, "consensus", chat.CONTROL}
    assert tested.record[f"system {chat.CONTROL}"]["length"] == tuned.mean("attention", "tokens")
    assert tested.lines["attention"][0]["cnn"] == 0
    assert Scores(tmp_path / "chat", "default").lines["attention"].keys() == {1}
    assert Scores(tmp_path / "chat", "lengths").lines["length=3"].keys() == {1}
    assert "| prompt for 3 |" in capsys.readouterr().out

    for rows in tested.lines.values():
        rows[1] = rows[0]
    del tested.lines["consensus"][1]
    tested.save()
    chat.main("test", setup)
    tables = capsys.readouterr().out.strip().split("\n\n")
    sizes = {("| consensus |" in table, table.split()[1]) for table in tables}
    assert sizes == {(False, "2"), (True, "1")}


def test_a_benchmark_says_when_a_systems_process_is_killed():
    program = "import os; print(2 * int(input()), flush=True); input(); os.kill(os.getpid(), 9)"
    with converse("-c", program) as ask:
        assert ask(21) == 42
        with pytest.raises(SystemExit, match=r"status -9\. .* smaller batches"):
            ask(1)


def test_the_judge_is_shown_the_sentences_that_have_the_summarys_words():
    document = "Fog fell. Bo ran. It was late. Cy hid the van. Ana sang. Owls flew."
    found = entailment.premise_for("Ana and Bo hid vans.", document)
    assert found == "Bo ran. Cy hid the van. Ana sang."


def test_the_news_recipe(data, model, tmp_path):
    news.main(data, tmp_path, pairs=6, model=str(model))
    assert json.loads((tmp_path / "predictor.json").read_text())["training"]["pairs"] == 6


def test_the_chat_recipe(data, chat_model, tmp_path, monkeypatch):
    monkeypatch.setattr(chat_recipe, "_HELD_OUT", slice(2))
    chat_recipe.main(data, tmp_path, pairs=3, model=str(chat_model))
    assert Predictor.load(tmp_path).training["pairs"] == 3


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
        cell.source = cell.source.replace("google-t5/t5-small", str(model))
        cell.source = cell.source.replace('load("news"', 'load("untrained"')
    nbclient.execute(notebook, cwd=str(tmp_path))
