"""What a release wrote must open in every later one. Never regenerate `stored/`: add to it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import Summarizer, load, train
from attaware_jax.budgets.networks import Features
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.cli.main import run
from attaware_jax.training.step import Stepper
from tests import random_chat
from tests.texts import DOCUMENTS, PAIRS

TRAINING = {"preset": "paper", "steps": 4, "checkpoint_every": 2, "batch_size": 2}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "stored" / "version-1", tmp_path / "stored")


def test_a_predictor(model, stored):
    summarizer = Summarizer.from_pretrained(
        model, predictor=stored / "training", precision="float32"
    )
    budget = summarizer.summarize(DOCUMENTS[0], preset="paper").budget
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


def test_a_guarded_beta_becomes_the_beta(stored):
    record = json.loads((path := stored / "small" / "predictor.json").read_text())
    path.write_text(json.dumps(record | {"decoding": {"beta": 250, "guarded_beta": 100}}))
    assert Predictor.load(path.parent).decoding == {"beta": 100}


@pytest.fixture
def second(tmp_path, model, monkeypatch):
    """What release 0.2 wrote, as the working folder of the commands that wrote it."""
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "release-0.2", tmp_path / "two")
    shutil.copytree(model, folder / "model")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("summarize in.jsonl -o cited.jsonl --predictor ranking --cite", 3),
        (
            "summarize in.jsonl -o unguarded.jsonl --predictor ranking "
            "--safeguards spacing --beta 9",
            3,
        ),
        ("cite pairs.jsonl -o checked.jsonl", 0),
    ],
)
def test_a_later_release_finishes_a_run_and_says_so(second, command, status, capsys):
    _, source, _, output, *_ = arguments = command.split()
    kept = dict(lines_of(second / f"{output}.partial" / "0.jsonl"))
    assert run([*arguments, "--model", "model"]) == status
    rows = lines_of(second / output)
    assert len(rows) == len(lines_of(second / source)) > len(kept)
    assert {number: rows[number] for number in kept} == kept
    assert all(list(row) == list(rows[0]) and (row["summary"] or row["error"]) for row in rows)
    assert "Release 0.2.0 wrote 3 rows" in capsys.readouterr().err
    record = json.loads((second / f"{output}.run.json").read_text())
    assert (record["versions"]["attaware-jax"], record["resumed"][0]["rows_kept"]) == ("0.2.0", 3)
    assert run([*arguments, "--model", "model"]) == status
    assert "already complete" in capsys.readouterr().err


def test_a_new_run_is_told_that_safeguards_are_gone(second, capsys):
    assert run(["summarize", "in.jsonl", "-o", "new.jsonl", "--safeguards"]) == 2
    assert "CHANGELOG" in capsys.readouterr().err


def test_a_training_keeps_its_preset_and_its_reading_of_white_space(second, monkeypatch):
    update, updates = Stepper.update, []
    monkeypatch.setattr(Stepper, "update", lambda *given: updates.append(1) or update(*given))
    command = "train pairs.jsonl -o training --model model --steps 4 --checkpoint-every 2"
    assert (run(command.split()), len(updates)) == (0, 2)
    assert Predictor.load("training").architecture.kind == "small"


def test_chosen_heads(second, monkeypatch):
    [path] = (second / "heads").iterdir()
    monkeypatch.setenv("ATTAWARE_CACHE", str(second))
    monkeypatch.setattr("attaware_jax.models.copying_heads.copying_scores", None)
    model, _ = load(random_chat.write(second / "chat"))
    assert list(map(list, model.pooling)) == json.loads(path.read_text())["heads"]


def test_a_changed_input_is_refused_whichever_release_began_the_run(model, stored, capsys):
    (stored / "in.jsonl").write_text((stored / "in.jsonl").read_text().replace(" a ", " one "))
    command = ["summarize", stored / "in.jsonl", "-o", stored / "out.jsonl", "--model", model]
    assert run([*map(str, command), "--method", "beam"]) == 1
    assert "input was" in capsys.readouterr().err


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_an_interrupted_file_run(model, stored):
    [line] = (stored / "out.jsonl.partial" / "0.jsonl").read_text().splitlines()
    number, finished = json.loads(line)
    command = ["summarize", stored / "in.jsonl", "-o", stored / "out.jsonl", "--model", model]
    assert run([*map(str, command), "--method", "beam"]) == 0
    rows = [json.loads(line) for line in (stored / "out.jsonl").read_text().splitlines()]
    assert (len(rows), rows[number]) == (3, finished)


@pytest.mark.parametrize("source", ["folder", "table.txt"])
def test_a_run_resumes_on_the_rows_that_its_release_saw(second, source, capsys):
    output = f"{source.removesuffix('.txt')}.jsonl"
    kept = dict(lines_of(second / f"{output}.partial" / "0.jsonl"))
    command = ["summarize", source, "-o", output, "--model", "model", "--predictor", "ranking"]
    assert run(command) == run(command) == 0
    rows = lines_of(second / output)
    assert (len(rows), {number: rows[number] for number in kept}) == (5, kept)
    assert ("such as 2.pdf" in capsys.readouterr().err) == (source == "folder")
