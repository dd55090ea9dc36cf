"""Input that looks like something else."""

import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from attaware_jax import AttawareError, AttawareWarning, evaluate, rows
from attaware_jax.text.markup import misread
from tests.data.test_reader import saved

CASES = Path(__file__).parent / "cases"
PROSE = "The ferry will run on batteries, the council said.\n"
TABLE = "id,text\n1,It rained.\n2,It snowed.\n"


def documents(data, **options):
    return [row.document for row in rows(data, **options)]


@pytest.fixture
def piped(monkeypatch):
    def read(content):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        return documents("-")

    return read


@pytest.mark.parametrize(
    "content",
    [
        (CASES / "article-with-table.md").read_text(),
        PROSE + TABLE,
        TABLE + "\nThat was the week.\n",
        "Report, Summary\n" + "It rained all week.\n" * 3,
        "| id | text |\n|---|---|\n| 1 | ok |\n",
        '{"text": "An example."}\nThat is how a row looks.\n',
    ],
)
def test_prose_that_holds_a_table_is_one_document(piped, content):
    assert piped(content) == [content]


@pytest.mark.parametrize("above", ["", "sep=,\n", "March,\n\n"])
def test_a_stream_that_is_all_table_is_a_table(piped, above):
    assert piped(above + TABLE) == ["It rained.", "It snowed."]


@pytest.mark.parametrize("cell", ["Report", "Story"])
def test_a_cell_with_a_usual_name_is_no_header(tmp_path, cell):
    content = (CASES / "unusual-header.csv").read_text().replace("Report", cell)
    with pytest.raises(AttawareError, match="columns are 'Title', 'Category', 'Full text'"):
        rows(saved(tmp_path, "rows.csv", content))


def test_stray_quotes_in_a_tsv_join_no_rows():
    expected = ['"We will win, he said.', "Second document.", 'The plank is 12"', "Fourth."]
    assert documents(CASES / "stray-quote.tsv") == expected


def test_one_column_of_any_name_but_no_first_document(tmp_path):
    path = saved(tmp_path, "rows.csv", 'Customer remarks\n"Loud, but good."\nReport\n')
    assert documents(path) == ["Loud, but good.", "Report"]
    with pytest.raises(AttawareError, match="No column has a usual name"):
        rows(saved(tmp_path, "bare.csv", "It rained.\nIt snowed.\n"))


def test_the_highlights_of_a_story_are_its_reference(tmp_path):
    path = saved(tmp_path, "1.story", "It rained.\n\n@highlight\n\nRain\n\n@highlight\n\nWet\n")
    for data in (path, tmp_path):
        [row] = rows(data, references=True)
        assert (row.document.strip(), row.reference) == ("It rained.", "Rain\nWet")


@pytest.mark.parametrize(
    "data",
    [
        [["It rained.", "It snowed."]],
        [{"text": ("It rained.", "It snowed.")}],
        pa.table({"text": [["It rained.", "It snowed."]]}).to_pandas(),
        {"text": pa.array(["It rained. It snowed."])},
        list(pa.array(["It rained. It snowed."])),
    ],
)
def test_sentences_and_arrow_values_in_python(data):
    assert documents(data) == ["It rained. It snowed."]


def test_another_script_in_a_legacy_encoding_asks_for_its_name(tmp_path):
    text = "Привет, как дела? Сегодня хорошая погода."
    path = saved(tmp_path, "story.txt", text.encode("cp1251"))
    with pytest.warns(AttawareWarning, match="--encoding"):
        rows(path)
    assert documents(path, encoding="cp1251") == [text]


def test_a_character_across_the_end_of_the_sample(tmp_path, monkeypatch):
    text = "The weather was as fine as it could be at the café that day."
    monkeypatch.setattr("attaware_jax.data.text._SAMPLE", text.index("é") + 1)
    assert documents(saved(tmp_path, "story.txt", text)) == [text]


def test_a_split_of_a_file_warns(tmp_path):
    with pytest.warns(AttawareWarning, match="has no splits"):
        rows(saved(tmp_path, "rows.csv", TABLE), split="test")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html><p>It rained.", "HTML"),
        ("<note>It rained.</note>", "XML"),
        ("It <b>rained</b><br>and <i>then</i><br>it snowed.", "HTML"),
        ("From: a@b.example\nMIME-Version: 1.0\n\nIt rained.", "e-mail"),
        ("examples/article.txt", "name of a file"),
        ("https://news.example/rain", "name of a file"),
        ("From: Dana\nTo: Omar\n\nIt rained.", None),
        ("If a < b and b > c, close it with </p>.", None),
        ("The steps for it are in README.md", None),
    ],
)
def test_what_is_no_prose_gets_a_warning(text, cause):
    assert cause in misread(text) if cause else misread(text) is None


def test_a_summary_carries_that_warning(summarizer):
    with pytest.warns(AttawareWarning, match="name of a file"):
        assert "Path(name)" in summarizer.summarize("examples/article.txt").warnings[0]


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pa.table, lambda t: pd.DataFrame(t).to_dict("records")]
)
def test_a_table_is_scored_against_its_reference_column(make):
    table = make({"article": ["It rained all day."], "highlights": ["Wet weather."]})
    scores = evaluate(["Wet weather."], table, documents=table).scores["system"]
    assert (scores["rouge1"][0], scores["novel_words"][0]) == (100, 100)


def test_the_best_of_several_references_counts(tmp_path):
    several = ["Sun all day.", "Wet weather."]
    assert evaluate(["Wet weather."], [several]).mean("system").mean == 100
    assert evaluate("Wet weather.", several).mean("system").mean == 100
    line = json.dumps({"text": "It rained.", "target": several})
    [row] = rows(saved(tmp_path, "rows.jsonl", line), references=True)
    assert (row.error, row.reference, row.references) == (None, several[0], tuple(several))
