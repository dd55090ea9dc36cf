"""Where output goes, and how the command ends."""

import io
import json
import signal
import socket
import subprocess
import sys
import time

import pytest

from attaware_jax.cli.steering import SteeringFlags
from tests.texts import DOCUMENTS


@pytest.mark.parametrize("command", ["summarize", "explain"])
@pytest.mark.parametrize("output", ["t.source", "t.target", "hard.txt", "soft.txt"])
def test_the_input_is_never_overwritten_by_any_name(attaware, tmp_path, command, output):
    for name in ("t.source", "t.target"):
        (tmp_path / name).write_text("It rained.\n")
    (tmp_path / "hard.txt").hardlink_to(tmp_path / "t.source")
    (tmp_path / "soft.txt").symlink_to(tmp_path / "t.source")
    result = attaware(command, tmp_path / "t", "-o", tmp_path / output, "--overwrite")
    assert "The output is the input" in result.err
    assert (tmp_path / output).read_text() == "It rained.\n"


@pytest.mark.slow
def test_nor_when_it_is_redirected(start, table):
    with (path := table()).open() as file:
        process = start("summarize", "-o", path, "--overwrite", stdin=file)
        assert "The output is the input" in process.communicate()[1]


def test_a_dash_a_slash_and_a_tilde(summarize, table, tmp_path, monkeypatch):
    path = table(2)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    expected = summarize(path).out
    assert summarize(path, "-o", "-").out == expected
    assert "is a folder" in summarize(path, "-o", "new/").err
    summarize(path, "--output=~/x.jsonl")
    assert (tmp_path / "home" / "x.jsonl").read_text() == expected
    assert {each.name for each in tmp_path.iterdir()} == {"home", path.name}


@pytest.mark.parametrize(
    ("cell", "length"),
    [("1,000", 1000), ("1 000", 1000), ("40,0", 40), ("40.00", 40), (7.0, 7), ("1.000", "1.000")],
)
def test_a_length_as_spreadsheets_write_it(cell, length):
    assert SteeringFlags(length_column="n").for_row({"n": cell}) == {"length": length}


def test_a_cell_that_no_file_can_be_called_spoils_only_its_row(summarize, tmp_path):
    styles, path = ["x" * 300, "a\0b", "~nobody-at-all/x", None], tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps({"text": DOCUMENTS[0], "s": s}) + "\n" for s in styles))
    result = summarize(path, "--style-column", "s")
    found = [json.loads(line)["error"] is None for line in result.out.splitlines()]
    assert (result.status, found) == (3, [False, False, False, True])


SWALLOWERS = {
    "a callback": "gc.callbacks.append(lambda *_: signal.raise_signal(2)); gc.collect()",
    "another error": "try: signal.raise_signal(signal.SIGINT)\n    except BaseException: 1 / 0",
}


@pytest.mark.parametrize("name", SWALLOWERS)
def test_ctrl_c_ends_the_command_wherever_it_lands(name):
    program = f"""
import gc, signal, sys
from attaware_jax.cli import main, summarize
def run(self):
    {SWALLOWERS[name]}
    return 0
signal.signal(signal.SIGINT, signal.default_int_handler)
summarize.Summarize.run, sys.argv = run, ["attaware", "summarize"]
main.main()
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, "Interrupted" in ended.stderr) == (130, True)


def test_ctrl_c_raises_nothing_into_an_import(tmp_path):
    (tmp_path / "fragile.py").write_text(
        "import os, signal\ntry: signal.raise_signal(2)\nexcept BaseException: os.abort()"
    )
    program = """
import signal, sys
from attaware_jax.cli import main, summarize
signal.signal(signal.SIGINT, signal.default_int_handler)
summarize.Summarize.run, sys.argv = lambda _: __import__("fragile"), ["attaware", "summarize"]
sys.path.append(folder)
main.main()
"""
    assert (
        subprocess.run([sys.executable, "-c", f"folder = {str(tmp_path)!r}{program}"]).returncode
        == 130
    )


def test_a_terminal_is_shown_escape_codes_as_text(summarize, tmp_path, monkeypatch):
    assert "\\x1b[2J.txt" in summarize("\x1b[2J.txt").err
    (path := tmp_path / "one.txt").write_text(DOCUMENTS[0])
    assert summarize(path, "--start-with", "a\x1b[2J").out.startswith("a\x1b[2J")
    terminal = type("Terminal", (io.BytesIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(terminal))
    summarize(path, "--start-with", "a\x1b[2J")
    assert terminal.getvalue().startswith(b"a\\x1b[2J")


@pytest.mark.slow
def test_sigterm_ends_a_distributed_run(start, tiny, table, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    flags = ["--coordinator", address, "--processes", 1, "--process-id", 0]
    process = start("summarize", table(400), *tiny, *flags, "-o", tmp_path / "out.jsonl")
    while not (tmp_path / "out.jsonl.run.json").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 130
