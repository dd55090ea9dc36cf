import json
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from attaware_jax.cli.main import run
from tests import texts


@pytest.fixture
def attaware(capfd):
    """Runs the command in this process."""

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture
def tiny(model, predictor):
    return ["--model", model, "--predictor", predictor, "--precision", "float32"]


@pytest.fixture
def summarize(attaware, tiny):
    return lambda *arguments: attaware("summarize", *tiny, *arguments)


@pytest.fixture
def start(monkeypatch):
    """Starts the command as a process of its own, on the CPU."""
    processes = []
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    # A shell's background jobs ignore Ctrl-C, and would pass that on.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)

    def call(*arguments, **options):
        command = [sys.executable, "-m", "attaware_jax", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(command, **pipes | options))
        return processes[-1]

    yield call
    signal.signal(signal.SIGINT, inherited)
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def table(tmp_path):
    """Writes so many pairs as JSON Lines."""

    def write(count=12, name="pairs.jsonl"):
        rows = (
            {"id": f"doc-{number}", "document": document, "summary": reference}
            for number, (document, reference) in enumerate(texts.pairs(count))
        )
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write
