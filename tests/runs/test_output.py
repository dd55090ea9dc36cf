import csv
import datetime
import io
import json

import pytest

from attaware_jax.runs.journal import Journal
from attaware_jax.runs.output import Layout


def through_csv(value):
    layout = Layout("csv", ["summary"])
    content = (layout.header() + layout.line({"summary": value})).decode("utf-8-sig")
    return next(csv.DictReader(io.StringIO(content, newline="")))["summary"]


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1"])
def test_a_formula_stays_text(cell):
    assert through_csv(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-12.5", "a = b", 'two\nlines, "quoted"', "Zoë"])
def test_other_cells_are_unchanged(cell):
    assert through_csv(cell) == cell


@pytest.mark.parametrize("form", ["jsonl", "lines"])
def test_a_row_is_one_line_for_any_reader(form):
    line = Layout(form, ["summary"]).line({"summary": "a\nb\rc\u2028d\x85e\ud800"})
    assert len(line.decode().splitlines()) == 1


def test_json_lines_are_strict_json():
    row = {"score": float("nan"), "day": datetime.date(2020, 1, 2), "text": "a\u2028\ud800"}
    expected = {"score": None, "day": "2020-01-02", "text": "a\u2028\ud800"}
    assert json.loads(Layout("jsonl", list(row)).line(row)) == expected


def test_a_journal_cut_at_any_byte_keeps_its_whole_rows_and_takes_the_rest(tmp_path):
    order, path = [2, 0, 1], tmp_path / "0.jsonl"

    def complete():
        journal = Journal(tmp_path, 3, 0)
        journal.scan()
        missing = [number for number in order if number not in journal]
        for number in missing:
            journal.add(number, {"summary": f"é{number}"})
        journal.close()
        return len(missing)

    complete()
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert complete() == 3 - whole[:size].count(b"\n")
        assert path.read_bytes() == whole
