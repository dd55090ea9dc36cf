import csv
import json
import shutil

import pytest

from attaware_jax.cli.steering import SteeringFlags
from tests import warned
from tests.cli.test_summarize import rows_of
from tests.summarize.test_steering import TEXT


@warned.of("length in tokens")
def test_flags_and_csv_cells_equal_the_apis_wishes(summarize, summarizer, predictor, tmp_path):
    cells = [
        ["text", "N", "about", "style"],
        [TEXT, "", "", ""],
        [TEXT, "12.0", "bell", f"{predictor}=2"],
        [TEXT, "", "[0, 12]", ""],
        [TEXT, "short", "", ""],
        [TEXT, "", "whale", ""],
    ]
    with (tmp_path / "in.csv").open("w") as file:
        csv.writer(file).writerows(cells)
    flags = "--length 15 --avoid June --length-column n --focus-column about --style-column style"
    result = summarize(tmp_path / "in.csv", *flags.split())
    *rows, no_number, no_phrase = rows_of(result.out)
    wishes = {"length": [15, 12, 15], "focus": [None, "bell", (0, 12)], "avoid": "June"}
    assert [(row["summary"], row["length_asked"], row["length_reached"]) for row in rows] == [
        (each.text, each.length_asked, len(each.tokens))
        for each in summarizer.summarize([TEXT] * 3, **wishes)
    ]
    assert "whole number" in no_number["error"]
    assert "'whale' is not in" in no_phrase["error"]
    assert result.status == 3


def test_a_cells_banned_words_add_to_the_flags():
    flags = SteeringFlags(ban=("fog",), ban_column="never")
    found = [flags.for_row({"never": cell})["ban"] for cell in ("rain", '["a", "b"]', "")]
    assert found == [["fog", "rain"], ["fog", "a", "b"], ["fog"]]


def test_a_budget_from_a_column(summarize, summarizer, tmp_path):
    budget = [0.1] * (len(TEXT) + 2)
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": TEXT, "mine": budget}))
    [row] = rows_of(summarize(tmp_path / "in.jsonl", "--budget-column", "mine").out)
    assert row["summary"] == summarizer.summarize(TEXT, budget=budget).text


def test_other_steering_is_another_run(summarize, table, tmp_path):
    command = [table(1), "-o", tmp_path / "out.jsonl", "--length"]
    assert summarize(*command, 12).status == 0
    assert "belongs to another run: steering" in summarize(*command, 13).err


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--focus whale", 1, "'whale' is not in the document"),
        ("--focus-span 3", 2, "START:END"),
        ("--length-column size", 1, "No column 'size'"),
    ],
)
def test_errors_are_one_line(summarize, tmp_path, flags, status, message):
    (tmp_path / "story.txt").write_text(TEXT)
    result = summarize(tmp_path / "story.txt", *flags.split())
    assert (result.status, result.out) == (status, "")
    assert result.err.count("\n") == 1 or status == 2  # The parser draws a box.
    assert message in result.err


def test_explain_writes_the_apis_page_and_replaces_only_its_own(
    attaware, tiny, summarizer, tmp_path
):
    story, page = tmp_path / "story.txt", tmp_path / "page.html"
    story.write_text(TEXT)
    for _ in range(2):
        assert attaware("explain", story, "-o", page, "--avoid", "bell", *tiny).status == 0
    assert page.read_text() == summarizer.explain(story, avoid="bell").html
    page.write_text("Mine.")
    assert "holds something else" in attaware("explain", story, "-o", page, *tiny).err
    assert page.read_text() == "Mine."


@pytest.mark.slow
def test_tune_saves_the_defaults_that_summarize_then_uses(
    attaware, model, predictor, table, tmp_path
):
    flags = ["--model", model, "--predictor", shutil.copytree(predictor, tmp_path / "own")]
    assert "Saved beta 5" in attaware("tune", table(8), *flags, "--betas", 5, "--gammas", 0, 1).out
    attaware("summarize", table(1), "-o", tmp_path / "out.jsonl", *flags)
    assert json.loads((tmp_path / "out.jsonl.run.json").read_text())["settings"]["beta"] == 5


@pytest.mark.slow
def test_ban_and_start_with_from_flags_and_cells(summarize, summarizer, tmp_path):
    word = summarizer.summarize(TEXT, start_with="So it").text.split()[-1]
    cells = [{"text": TEXT}, {"text": TEXT, "first": "[So]", "never": ["x", "y z"]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, cells)))
    flags = ["--ban", word, "--ban", "zebra", "--start-with", "So it", "--num-beams", 4]
    columns = ["--start-with-column", "first", "--ban-column", "never"]
    found = rows_of(summarize(tmp_path / "in.jsonl", *flags, *columns).out)
    options = {
        "ban": [[word, "zebra"], [word, "zebra", "x", "y z"]],
        "start_with": ["So it", "[So]"],
    }
    expected = summarizer.summarize([TEXT] * 2, **options)
    assert [row["summary"] for row in found] == [each.text for each in expected]
