"""Whatever a public function or a flag is given, it answers or raises our error, at once."""

import inspect
import itertools
import random
import re
import threading
import warnings
from dataclasses import fields

import jax
import numpy as np
import pytest

import attaware_jax as aa
from attaware_jax.cli.main import run
from attaware_jax.data.input import InputOptions
from attaware_jax.scheduler.scheduler import Scheduler
from attaware_jax.search import Likelihood, programs
from attaware_jax.training.options import TrainingOptions
from attaware_jax.tuning.grid import Grid
from tests.texts import DOCUMENTS, PAIRS

pytestmark = pytest.mark.filterwarnings("ignore::attaware_jax.AttawareWarning")

TEXT = DOCUMENTS[0]


class Accepted(BaseException):
    """The checks are over, and the slow work would begin."""


def odd_values():
    nested = []
    nested.append(nested)
    numbers = [10**400, -(10**400), 10**5000, 2**63, 10**6, -1, 0, 1.5, 1e300, float("nan"), True]
    texts = ["", "/" + "x" * 300, "/a\0b", b"bytes"]
    endless = [itertools.count(), itertools.repeat("a"), range(10**30)]
    others = [[], [None], [10**400], {}, {1: 2}, (0, 10**5000), nested, object(), np.zeros((2, 2))]
    return [*numbers, *texts, *endless, *others, len]


@pytest.fixture
def calls(summarizer, model, predictor, tmp_path, monkeypatch):
    """Each public function with good arguments, and the names behind its `**options`."""

    def accept(*_, **__):
        raise Accepted

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Scheduler, "map", accept)
    monkeypatch.setattr("attaware_jax.training.api.RunFolder", accept)
    monkeypatch.setattr("attaware_jax.training.api.load", lambda *_, **__: parts)
    monkeypatch.setattr("attaware_jax.models.loading.Transformer", accept)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", accept)
    monkeypatch.setattr("datasets.load_dataset", accept)
    monkeypatch.setattr("attaware_jax.data.objects.MOST_DOCUMENTS", 1000)
    monkeypatch.setattr("attaware_jax.models.tokenizer.MOST_DOCUMENTS", 1000)
    parts = bart, tokenizer = summarizer.model, summarizer.tokenizer
    generation, keywords = {"generation": bart.generation}, [*parameters(summarizer.summarize)]
    reading, training, grid = (
        [f.name for f in fields(k)] for k in (InputOptions, TrainingOptions, Grid)
    )
    tiny = {"data": PAIRS, "output": "out", "model": model}
    return {
        "summarize": (summarizer.summarize, {"documents": TEXT}, []),
        "summarize many": (summarizer.summarize, {"documents": DOCUMENTS[:2]}, []),
        "stream": (lambda **k: next(summarizer.stream(**k), None), {"documents": [TEXT]}, keywords),
        "compare": (summarizer.compare, {"documents": TEXT, "systems": {"a": {}}}, []),
        "warm_up": (summarizer.warm_up, {}, ["length", "beams"]),
        "encode": (summarizer.encode, {"documents": TEXT}, []),
        "trace": (summarizer.trace, {"document": TEXT, "summary": "A bell."}, []),
        "cite": (summarizer.cite, {"document": TEXT, "summary": "A bell."}, []),
        "explain": (summarizer.explain, {"summary": TEXT}, ["length"]),
        "Summarizer": (aa.Summarizer, {"model": bart, "tokenizer": tokenizer}, []),
        "from_pretrained": (aa.Summarizer.from_pretrained, {"model": model}, []),
        "load": (aa.load, {"name": model}, []),
        "Predictor.load": (aa.Predictor.load, {"name": predictor}, []),
        "Predictor.new": (aa.Predictor.new, {"model": bart}, []),
        "Predictor.save": (summarizer.predictor.save, {"folder": "saved"}, []),
        "with_pooling": (bart.with_pooling, {}, []),
        "tokenizer": (tokenizer, {"texts": TEXT}, []),
        "targets": (tokenizer.targets, {"references": TEXT}, []),
        "tokenize": (tokenizer.tokenize, {"text": TEXT}, []),
        "decode": (tokenizer.decode, {"tokens": [5]}, []),
        "make_search": (aa.make_search, generation | {"scorer": Likelihood()}, []),
        "checkpoint_search": (aa.checkpoint_search, generation, ["beams", "max_length"]),
        "make_sampling": (aa.make_sampling, generation | {"keys": jax.random.key(0)}, []),
        "make_constraints": (aa.make_constraints, generation, []),
        "rows": (
            lambda **k: next(iter(aa.rows(**k)), None),
            {"data": PAIRS},
            ["references", *reading],
        ),
        "evaluate": (aa.evaluate, {"summaries": ["A."], "references": ["B."]}, []),
        "train": (aa.train, tiny, reading + training),
        "tune": (aa.tune, tiny | {"predictor": predictor}, grid),
    }


def parameters(function):
    named = inspect.signature(function).parameters.values()
    return (each.name for each in named if each.kind is not each.VAR_KEYWORD)


@pytest.mark.slow
def test_public_functions(calls):
    raw = {}
    for label, (function, good, more) in calls.items():
        for name in dict.fromkeys([*good, *parameters(function), *more]):
            for number, value in enumerate(odd_values()):
                try:
                    function(**good | {name: value})
                except (aa.AttawareError, Accepted):
                    pass
                except Exception as error:
                    raw.setdefault(f"{label}({name}=)", (number, repr(error)[:100]))
    assert not raw, "\n".join(f"{call}: {found}" for call, found in raw.items())


@pytest.mark.slow
@pytest.mark.parametrize("command", ["summarize", "cite", "explain", "train", "tune", "evaluate"])
def test_flags(calls, command, model, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert run([command, "--help"]) == 0
    flags = sorted(set(re.findall(r"(--[\w-]+) [A-Z{\[]", capsys.readouterr().out)))
    (tmp_path / "in.csv").write_text("text,summary\nIt rained.,Rain.\nIt snowed.,Snow.\n")
    usual = ["in.csv"] if command == "evaluate" else ["-o", "out.jsonl", f"--model={model}"]
    values = ["9" * 5000, "9" * 400, "-1", "nan", "1e999", "", "x" * 300, "0:" + "9" * 5000]
    monkeypatch.setenv("ATTAWARE_DEBUG", "1")
    assert len(flags) > 8
    for flag in flags:
        for value in random.Random(flag).sample(values, 3):
            try:
                assert run([command, "in.csv", *usual, f"{flag}={value}"]) in (0, 2, 3)
            except (aa.AttawareError, Accepted):
                continue


@pytest.mark.parametrize(
    "options", [{"beams": 5000}, {"samples": 10**6}, {"beta": 10**400}, {"length": 10**400}]
)
def test_a_number_past_its_limit_is_told_the_limit(summarizer, options):
    with pytest.raises(aa.AttawareError, match="over the limit of"):
        summarizer.summarize(TEXT, **options)


def test_settings_that_cannot_do_what_they_seem_to_get_a_warning(summarizer):
    with pytest.warns(aa.AttawareWarning, match="whole effect at 1"):
        summarizer.summarize(TEXT, avoid_strength=50)
    long_text = " ".join(DOCUMENTS[:6])
    summary = summarizer.summarize(long_text, windows=True, length=70, max_length=30)
    assert any("caps each part" in warning for warning in summary.warnings)


def test_explaining_leaves_the_warning_filters_alone(summarizer, monkeypatch):
    summary, before, seen = summarizer.summarize(TEXT), list(warnings.filters), []
    summarize = summarizer.summarize

    def looking(*given, **options):
        other = threading.Thread(target=lambda: seen.append(list(warnings.filters)))
        other.start()
        other.join()
        return summarize(*given, **options)

    monkeypatch.setattr(summarizer, "summarize", looking)
    summarizer.explain(summary)
    assert seen == [before]


def test_old_programs_are_freed(monkeypatch):
    monkeypatch.setattr(programs, "MOST_SHAPES", 2)
    double = programs.jit_per_shape()(lambda x: 2 * x)
    client = jax.devices()[0].client
    before = len(client.live_executables())
    for size in range(1, 9):
        assert double(size)(np.ones(size, np.float32)).tolist() == [2] * size
    assert len(client.live_executables()) - before <= 2
