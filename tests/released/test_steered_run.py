"""A steered run with bad rows, which release 0.1.0 began and was interrupted in."""

import json
import shutil
from pathlib import Path

import pytest

from attaware_jax.cli.main import run
from tests.released.test_stored_formats import lines_of

STORED = Path(__file__).parents[1] / "stored" / "version-1"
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
    assert {row["error"] is None for row in finished.values()} == {False, True}

    assert run(command(folder, model)) == 3
    rows = lines_of(folder / "out.jsonl")
    assert len(rows) == 9 > len(finished)
    assert {n: row for n, row in enumerate(rows) if row["summary"] == "kept"} == finished


@pytest.mark.parametrize("name", ["input", "steering", "beta", "model", "predictor", "seed"])
def test_a_change_to_any_recorded_setting_is_refused(folder, model, name, capsys):
    path = folder / "out.jsonl.run.json"
    record = json.loads(path.read_text())
    record["settings"][name] = "another"
    path.write_text(json.dumps(record))
    assert run([*command(folder, model), "--precision", "float32"]) == 1
    assert f"{name} was another" in capsys.readouterr().err
