"""An interrupted run goes on to the same file; another run's output is left alone."""

import json
import resource
import signal
import time

import pytest

from attaware_jax import Model, Predictor
from attaware_jax.runs.journal import Journal
from attaware_jax.runs.run_output import RunOutput


@pytest.fixture
def interrupt(monkeypatch):
    """Makes the next run stop, as by Ctrl-C, after so many rows."""

    def after(rows):
        add, left = Journal.add, iter(range(rows))

        def adding(*arguments):
            if next(left, None) is None:
                monkeypatch.setattr(Journal, "add", add)
                raise KeyboardInterrupt
            add(*arguments)

        monkeypatch.setattr(Journal, "add", adding)

    return after


def wait_for_rows(process, journal):
    while not (journal.exists() and journal.read_bytes().count(b"\n") >= 5):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


@pytest.mark.slow
def test_signals_and_a_full_disk(start, tiny, table, tmp_path):
    command = ["summarize", table(400), *tiny, "-o"]
    out, journal = tmp_path / "out.csv", tmp_path / "out.csv.partial" / "0.jsonl"
    assert start(*command, tmp_path / "whole.csv").wait() == 0

    process = start(*command, out)
    wait_for_rows(process, journal)
    process.kill()
    assert process.wait() == -signal.SIGKILL

    process, size = start(*command, out), journal.stat().st_size
    while journal.stat().st_size < size + 500:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in process.communicate()[1]
    assert process.returncode == 130

    if hasattr(resource, "prlimit"):
        process, room = start(*command, out), journal.stat().st_size + 5000
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        assert "The disk is full" in process.communicate()[1]

    assert start(*command, out).wait() == 0
    assert out.read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_only_the_missing_rows_are_decoded(summarize, table, tmp_path, interrupt, monkeypatch):
    interrupt(5)
    assert summarize(table(), "-o", tmp_path / "out.jsonl").status == 130
    expected, encode, encoded = summarize(table()).out, Model.encode, []
    monkeypatch.setattr(Model, "encode", lambda *given: encoded.append(1) or encode(*given))
    assert summarize(table(), "-o", tmp_path / "out.jsonl").status == 0
    assert (tmp_path / "out.jsonl").read_text() == expected
    assert 0 < len(encoded) <= 7


@pytest.mark.slow
def test_a_run_keeps_the_precision_it_began_with(attaware, model, table, tmp_path, interrupt):
    command = ["summarize", table(), "--model", model, "--method", "beam"]
    expected = attaware(*command, "--precision", "int8").out
    assert expected != attaware(*command).out
    interrupt(2)
    attaware(*command, "--precision", "int8", "-o", tmp_path / "out.jsonl")
    assert attaware(*command, "-o", tmp_path / "out.jsonl").status == 0
    assert (tmp_path / "out.jsonl").read_text() == expected


@pytest.mark.parametrize("is_complete", [False, True])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--beta", 3], "beta was 12.0 and is now 3.0"),
        (["--precision", "int8"], "precision was float32"),
        (["--limit", 11], "input was 12 rows"),
        (["--keep-columns"], "fields was …"),
    ],
)
def test_other_settings_or_input_are_refused(
    summarize, table, tmp_path, interrupt, is_complete, flags, message
):
    command = [table(), "-o", tmp_path / "out.jsonl"]
    interrupt(99 if is_complete else 5)
    summarize(*command)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json*") if path.is_file()}
    result = summarize(*command, *flags)
    assert (result.status, message in result.err) == (1, True)
    assert before == {path: path.read_bytes() for path in before}


def test_a_file_of_the_users_is_replaced_only_on_request(summarize, table, tmp_path):
    out = tmp_path / "out.jsonl"
    out.write_text("mine\n")
    assert "--overwrite" in summarize(table(), "-o", out).err
    assert out.read_text() == "mine\n"
    assert summarize(table(), "-o", out, "--overwrite").status == 0
    assert "already complete" in summarize(table(), "-o", out).err
    out.write_text(out.read_text() + "my note\n")
    assert "has changed" in summarize(table(), "-o", out).err
    assert out.read_text().endswith("my note\n")


def test_a_second_run_on_the_same_output_is_refused(summarize, table, tmp_path, monkeypatch):
    command, add, second = [table(), "-o", tmp_path / "out.jsonl"], Journal.add, []

    def adding(*arguments):
        monkeypatch.setattr(Journal, "add", add)
        second.append(summarize(*command))
        add(*arguments)

    monkeypatch.setattr(Journal, "add", adding)
    assert summarize(*command).status == 0
    assert "Another run is writing" in second[0].err


def test_a_run_keeps_the_commit_that_its_revision_named(
    attaware, model, other_model, table, tmp_path, interrupt, monkeypatch
):
    commits = {"v1": model, None: other_model, model.name: model, other_model.name: other_model}

    def download(name, filename, revision=None):
        return str(commits[revision] / filename)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    command = ["summarize", table(), "--method", "beam", "--precision", "float32"]
    expected = attaware(*command, "--model", model).out
    command += ["--model", "team/model", "-o", tmp_path / "out.jsonl"]
    interrupt(2)
    assert attaware(*command, "--revision", "v1").status == 130
    record = json.loads((tmp_path / "out.jsonl.run.json").read_text())
    assert (record["settings"]["revision"], record["model_commit"]) == ("v1", model.name)

    commits["v1"] = commits["v2"] = other_model  # The tag has moved.
    assert "revision was v1" in attaware(*command, "--revision", "v2").err
    assert attaware(*command).status == 0
    assert (tmp_path / "out.jsonl").read_text() == expected


def test_input_that_is_rewritten_during_a_run_is_never_mixed_in(
    summarize, table, tmp_path, monkeypatch
):
    path, begin = table(), RunOutput.begin
    original, expected = path.read_text(), summarize(path).out

    def rewrite(*arguments):
        monkeypatch.setattr(RunOutput, "begin", begin)
        path.write_text(original.replace("baker", "maker"))
        begin(*arguments)

    monkeypatch.setattr(RunOutput, "begin", rewrite)
    assert "has changed at row" in summarize(path, "-o", tmp_path / "out.jsonl").err
    path.write_text(original)
    assert summarize(path, "-o", tmp_path / "out.jsonl").status == 0
    assert (tmp_path / "out.jsonl").read_text() == expected


def test_other_files_in_the_journals_folder_are_kept_and_ignored(
    summarize, table, tmp_path, interrupt
):
    command, folder = [table(), "-o", tmp_path / "out.jsonl"], tmp_path / "out.jsonl.partial"
    folder.mkdir()
    (folder / "0.jsonl").write_text('{"mine": 1}\n')
    assert "in the way" in summarize(*command, "--overwrite").err
    (folder / "0.jsonl").rename(folder / "mine.jsonl")
    interrupt(3)
    summarize(*command)
    (folder / "._0.jsonl").write_bytes(b"\0\5\x16\7")
    assert summarize(*command).status == 0
    assert [path.name for path in folder.iterdir()] == ["mine.jsonl"]


def test_a_resumed_run_never_guesses_its_encoding(
    summarize, table, tmp_path, interrupt, monkeypatch
):
    path = table()
    path.write_bytes(path.read_text().encode("utf-16"))
    interrupt(3)
    summarize(path, "-o", tmp_path / "out.jsonl")
    monkeypatch.setattr("bs4.UnicodeDammit", None)
    assert summarize(path, "-o", tmp_path / "out.jsonl").status == 0


def test_a_run_that_finished_while_this_one_loaded_is_left_alone(
    summarize, table, tmp_path, monkeypatch
):
    command, begin, theirs = [table(3), "-o", tmp_path / "out.jsonl"], RunOutput.begin, []

    def late(*arguments):
        monkeypatch.setattr(RunOutput, "begin", begin)
        assert summarize(*command, "--beta", 900).status == 0
        theirs.append((tmp_path / "out.jsonl").read_text())
        begin(*arguments)

    monkeypatch.setattr(RunOutput, "begin", late)
    result = summarize(*command)
    assert (result.status, "Another run wrote" in result.err) == (1, True)
    assert [(tmp_path / "out.jsonl").read_text()] == theirs


def test_unnamed_settings_come_from_the_record(summarize, table, tmp_path, interrupt, monkeypatch):
    expected = summarize(table(), "--beta", 900).out
    interrupt(2)
    summarize(table(), "-o", tmp_path / "out.jsonl", "--beta", 900)
    monkeypatch.setattr(Predictor, "decoding", {"gamma": 50.0})  # A default that has changed.
    assert summarize(table(), "-o", tmp_path / "out.jsonl").status == 0
    assert (tmp_path / "out.jsonl").read_text() == expected
