"""A steered run with bad rows, which release 0.1.0 began and was interrupted in."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from attaware_jax.cli.main import run

STORED = Path(__file__).parents[1] / "stored" / "version-1"
SETTINGS = json.loads((STORED / "steered" / "out.jsonl.run.json").read_text())["settings"]
FLAGS = "--length 16 --avoid-span 0:12 --focus-column about --keep-columns --n-best 2 --beta 9"


def command(folder, model):
    paths = [folder / "in.jsonl", "-o", folder / "out.jsonl", "--model", model]
    return ["summarize", *map(str, paths), "--predictor", str(STORED / "small"), *FLAGS.split()]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "steered", tmp_path / "steered")


def test_resuming_decodes_only_the_missing_rows(folder, model):
    journal = folder / "out.jsonl.partial" / "0.jsonl"
    finished = {number: row | {"summary": "kept"} for number, row in lines_of(journal)}
    journal.write_text("".join(json.dumps(each) + "\n" for each in finished.items()))
    unbroken = lines_of(folder / "unbroken.jsonl")
    assert {unbroken[number]["error"] is None for number in finished} == {False, True}
    assert len(finished) < len(unbroken)

    assert run(command(folder, model)) == 3
    assert lines_of(folder / "out.jsonl") == [finished.get(*each) for each in enumerate(unbroken)]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_change_to_any_recorded_setting_is_refused(folder, model, name, capsys):
    path = folder / "out.jsonl.run.json"
    record = json.loads(path.read_text())
    record["settings"][name] = "another"
    path.write_text(json.dumps(record))
    assert run([*command(folder, model), "--precision", "float32"]) == 1
    assert f"{name} was another" in capsys.readouterr().err


def test_pickles(model, tmp_path, monkeypatch):
    shutil.copytree(model, tmp_path / "model")
    shutil.copytree(STORED / "small", tmp_path / "small")
    monkeypatch.chdir(tmp_path)
    summarizer, encoded, summary, explanation = pickle.loads((STORED / "pickled").read_bytes())
    assert summarizer.summarize(encoded, avoid=(0, 5), safeguards=()).tokens == summary.tokens
    assert summarizer.explain(summary).baseline.text == explanation.baseline.text
    assert "Beam search" in explanation.html


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
