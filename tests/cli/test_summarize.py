import csv
import gzip
import io
import json
import os
import socket
import subprocess
import sys

import pytest

from tests import warned
from tests.texts import DOCUMENTS, REFERENCES


def rows_of(content):
    return [json.loads(line) for line in content.splitlines()]


def test_a_text_file_and_standard_input_print_the_summary(
    summarize, summarizer, tmp_path, monkeypatch
):
    expected = summarizer.summarize(DOCUMENTS[0]).text + "\n"
    (tmp_path / "story.txt").write_text(DOCUMENTS[0] + "\n")
    assert summarize(tmp_path / "story.txt").out == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DOCUMENTS[0].encode())))
    assert summarize("-").out == expected


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--method beam --max-length 12", {"method": "beam", "max_length": 12}),
        ("--budget oracle --beta 5", {"budget": "oracle", "reference": REFERENCES, "beta": 5}),
    ],
)
@warned.of_the_cap
def test_rows_equal_the_apis_in_input_order(summarize, summarizer, table, tmp_path, flags, options):
    (tmp_path / "pairs.jsonl.gz").write_bytes(gzip.compress(table().read_bytes()))
    result = summarize(tmp_path / "pairs.jsonl.gz", *flags.split())
    assert result.status == 0
    assert [(row["id"], row["summary"], row["hit_cap"]) for row in rows_of(result.out)] == [
        (f"doc-{number}", summary.text, summary.hit_cap)
        for number, summary in enumerate(summarizer.summarize(DOCUMENTS, **options))
    ]


def test_the_three_output_formats_agree(summarize, table, tmp_path):
    for name in ("out.jsonl", "out.csv", "out.txt"):
        assert (
            summarize(table(), "-o", tmp_path / name, "--keep-columns", "--n-best", 2).status == 0
        )
    rows = rows_of((tmp_path / "out.jsonl").read_text())
    cells = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    summaries = [row["summary"] for row in rows]
    assert [row["summary"] for row in cells] == summaries
    assert (tmp_path / "out.txt").read_text().splitlines() == summaries
    assert [row["input_summary"] for row in rows] == REFERENCES
    assert {len(row["n_best"]) for row in rows} == {2}


def test_bad_rows_are_marked_and_the_rest_go_on(summarize, tmp_path):
    lines = ['{"text": "Fine."}', "{broken", '{"text": " "}', json.dumps({"text": "x" * 200})]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    result = summarize(tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl", "--no-windows")
    rows = rows_of((tmp_path / "out.jsonl").read_text())
    assert [(row["id"], row["tokens_cut"]) for row in rows] == [
        (1, 0),
        (2, None),
        (3, None),
        (4, 74),
    ]
    assert "line 2: Not valid JSON" in result.err
    assert "line 3: The document is empty" in rows[2]["error"]
    assert result.status == 3
    assert summarize(tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl").status == 3


@pytest.mark.slow
def test_shards_join_into_the_whole(summarize, table):
    shards = [summarize(table(), "--shard", f"{index}/5").out for index in range(5)]
    assert "".join(shards) == summarize(table()).out
    assert all(shards)


def test_the_record_beside_the_output(summarize, table, tmp_path):
    summarize(table(), "-o", tmp_path / "out.jsonl", "--limit", 8, "--no-ban-bos")
    record = json.loads((tmp_path / "out.jsonl.run.json").read_text())
    assert (record["format"], record["version"]) == ("attaware-run", 2)
    assert {"beta": 12, "precision": "float32", "ban_bos": False}.items() <= record[
        "settings"
    ].items()
    assert record["settings"]["input"].startswith("8 rows")
    assert "jax" in record["versions"]
    assert not (tmp_path / "out.jsonl.partial").exists()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("absent.txt", 1, "No such file or folder: absent.txt"),
        ("INPUT --model ./absent", 1, "No model folder at ./absent"),
        ("INPUT --predictor ./absent", 1, "No predictor folder at ./absent"),
        ("INPUT --column story", 1, "No column 'story'"),
        ("INPUT -o INPUT", 1, "The output is the input"),
        ("INPUT -o out.xlsx", 1, "End its name in .jsonl"),
        ("INPUT --method magic", 2, "attention"),
        ("INPUT --beams many", 2, "--beams"),
        ("INPUT --beams 0", 2, "at least 1"),
        ("INPUT --bemas 2", 2, "--bemas"),
        ("INPUT --shard 4/4", 2, "I from 0"),
        ("INPUT --processes 2", 2, "go together"),
    ],
)
def test_errors_are_one_line(summarize, table, flags, status, message):
    result = summarize(*[table() if flag == "INPUT" else flag for flag in flags.split()])
    assert (result.status, result.out) == (status, "")
    assert result.err.count("\n") == 1 or status == 2  # The parser draws a box.
    assert message in result.err


@pytest.mark.parametrize("flags", [["INPUT", "--model", "team/model"], ["team/articles"]])
@pytest.mark.slow
def test_no_network_is_one_line(table, tmp_path, flags):
    impatient = "import time; time.sleep = bool; from attaware_jax.cli.main import main; main()"
    command = [sys.executable, "-c", impatient, "summarize"]
    command += [table() if flag == "INPUT" else flag for flag in flags]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HOME": tmp_path}
        result = subprocess.run(command, env=os.environ | hub, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "the network" in line) == (1, True)


def test_missing_arguments_are_named(attaware):
    result = attaware("train")
    assert (result.status, "INPUT" in result.err, "--output" in result.err) == (2, True, True)


def test_running_out_of_memory_is_one_line(summarize, table, monkeypatch):
    def load(*_, **__):
        raise MemoryError

    monkeypatch.setattr("attaware_jax.summarize.summarizer.load", load)
    assert summarize(table()).err.startswith("attaware: error: Not enough memory.")


def test_help_does_not_wait_for_jax():
    command = [sys.executable, "-X", "importtime", "-m", "attaware_jax", "summarize", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--precision" in result.stdout
    assert "tyro" in imported
    assert imported.isdisjoint({"jax", "transformers", "datasets"})
