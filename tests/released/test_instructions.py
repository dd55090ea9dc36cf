"""A T5 whose checkpoint names no prefix has one now. What began without it goes on without."""

import json

import pytest

from attaware_jax import AttawareError, AttawareWarning, load, train
from attaware_jax.cli.main import run
from tests import random_families, texts


@pytest.fixture
def t5(tmp_path):
    random_families.write(folder := tmp_path / "t5", "t5")
    (folder / "config.json").write_text(json.dumps(random_families.T5))
    return folder


def as_version_1(path, *absent):
    record = json.loads(path.read_text())
    settings = {name: value for name, value in record["settings"].items() if name not in absent}
    path.write_text(json.dumps(record | {"version": 1, "settings": settings}))


def test_every_t5_has_an_instruction(t5):
    for instruction, read in ((None, "summarize: Fog."), ("tl:", "tl: Fog."), ("", "Fog.")):
        tokenizer = load(t5, instruction=instruction)[1]
        assert tokenizer.decode(tokenizer.tokenize("Fog.").tokens) == read


@pytest.mark.slow
def test_a_run(t5, tmp_path):
    (source := tmp_path / "in.txt").write_text("Fog.")
    command = ["summarize", str(source), "--model", str(t5), "--method", "beam"]
    command += ["-o", str(tmp_path / "out.jsonl")]
    assert run([*command, "--instruction", ""]) == 0
    as_version_1(tmp_path / "out.jsonl.run.json", "instruction")
    assert run(command) == 0
    assert run([*command, "--instruction", "summarize:"]) == 1


@pytest.mark.slow
def test_a_training(t5, chat_model, tmp_path):
    pairs, folder = texts.pairs(4), tmp_path / "predictor"
    first = train(pairs, folder, model=t5, steps=1, instruction="", preset="small")
    as_version_1(folder / "training.json", "instruction", "window")
    assert train(pairs, folder, model=t5) == first
    with pytest.raises(AttawareError, match="training data was"):
        train(pairs, folder, model=t5, instruction="summarize:")

    folder = tmp_path / "chat"
    first = train(pairs, folder, model=chat_model, steps=1, instruction="Be brief.", preset="small")
    assert train(pairs, folder, model=chat_model) == first
    as_version_1(folder / "training.json", "instruction", "window")
    with pytest.warns(AttawareWarning, match="differ from those that this training began with"):
        assert train(pairs, folder, model=chat_model) == first
