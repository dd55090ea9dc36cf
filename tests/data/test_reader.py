"""However a file was saved, the reader gives the same rows."""

import csv
import gzip
import io
import json

import datasets
import pandas as pd
import pytest

from attaware_jax import AttawareError
from attaware_jax import rows as rows_of
from attaware_jax.data import json_files, limits, text
from attaware_jax.text.prose import Prose
from tests import warned

ROWS = [
    {"id": "a", "document": "Café prices rose; “too much”, said Zoë.", "summary": "Prices rose."},
    {"id": "b", "document": 'Two lines,\nand a "quote".', "summary": "=1+1"},
    {"id": "c", "document": "NA", "summary": "Short."},
]
EXPECTED = [tuple(row.values()) for row in ROWS]


def read(path, needs_reference=True, **options):
    table = rows_of(path, references=needs_reference, **options)
    return [(row.id, row.document or "", row.reference) for row in table]


def saved(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def as_csv(rows=ROWS, **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, rows[0], **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def as_jsonl(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


FORMS = {
    "rows.jsonl": as_jsonl(),
    "lines named.json": as_jsonl(),
    "blank lines.jsonl": "\n" + as_jsonl().replace("}\n", "}\n\n"),
    "array.json": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}, indent=2),
    "by column.json": pd.DataFrame(ROWS).to_json(),
    "split.json": pd.DataFrame(ROWS).to_json(orient="split"),
    "rows.csv": as_csv(),
    "quoted.CSV": as_csv(quoting=csv.QUOTE_ALL),
    "semicolons.csv": as_csv(delimiter=";"),
    "excel hint.csv": "sep=;\n" + as_csv(delimiter=";"),
    "title.csv": "Export of March articles,,\n\n" + as_csv(),
    "empty rows.csv": as_csv().replace("\nb,", "\n\n,,\nb,") + ",,\n",
    "upper case.csv": as_csv().replace("id,document,summary", "ID, Article ,HIGHLIGHTS"),
    "index.csv": pd.DataFrame(ROWS).to_csv(),
    "rows.tsv": as_csv(delimiter="\t"),
}
SAVES = {
    "utf-8": str.encode,
    "bom": lambda content: content.encode("utf-8-sig"),
    "utf-16": lambda content: content.encode("utf-16"),
    "windows-1252": lambda content: content.encode("cp1252"),
    "crlf": lambda content: content.replace("\n", "\r\n").encode(),
    "no last break": lambda content: content.rstrip("\n").encode(),
    "gzip": lambda content: gzip.compress(content.encode()),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("name", FORMS)
@warned.of("read as Windows-1252")
def test_tables(tmp_path, name, save):
    path = saved(tmp_path, name + ".gz" * (save == "gzip"), SAVES[save](FORMS[name]))
    assert [(i, text.replace("\r", ""), summary) for i, text, summary in read(path)] == EXPECTED


def test_a_table_under_another_name_needs_its_format_or_its_column(tmp_path):
    path = saved(tmp_path, "unicode text.txt", as_csv(delimiter="\t").encode("utf-16"))
    assert read(path, format="tsv") == read(path, column="document") == EXPECTED


def test_utf_16_with_no_mark_asks_for_its_name(tmp_path):
    path = saved(tmp_path, "rows.csv", as_csv().encode("utf-16-be"))
    with pytest.raises(AttawareError, match="--encoding"):
        read(path)
    assert read(path, encoding="utf-16-be") == EXPECTED


@pytest.mark.parametrize("save", SAVES)
@warned.of("read as Windows-1252")
def test_a_text_file(tmp_path, save):
    document = "Title, text\n\nZoë’s café opened on Monday, and closed at noon."
    path = saved(tmp_path, "story.txt", SAVES[save](document + "\n"))
    [(name, text, _)] = read(path, False)
    assert (name, Prose.as_written(text).text) == ("story.txt", document)


def test_rows_that_end_in_cr_with_lf_in_a_cell(tmp_path):
    assert (
        read(saved(tmp_path, "mac.csv", as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL)))
        == EXPECTED
    )


def test_parquet_plain_and_gzipped(tmp_path):
    content = pd.DataFrame(ROWS).to_parquet()
    assert read(saved(tmp_path, "rows.parquet", content)) == EXPECTED
    assert read(saved(tmp_path, "rows.parquet.gz", gzip.compress(content))) == EXPECTED


def test_a_folder_in_natural_order(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("10.txt", "2.txt", "more/1.md", ".DS_Store"):
        saved(tmp_path, name, f"About {name}")
    rows = read(tmp_path, False)
    assert rows == [(name, f"About {name}", None) for name in ("2.txt", "10.txt", "more/1.md")]


def test_fairseq_pairs_keep_their_alignment(tmp_path):
    saved(tmp_path, "test.source", "One\u2028and\x85one\rmore.\n\nThree.\n")
    saved(tmp_path, "test.target", "1\n2\n3\n")
    expected = [(1, "One\u2028and\x85one\rmore.", "1"), (2, "", "2"), (3, "Three.", "3")]
    assert read(tmp_path / "test.source") == read(tmp_path / "test") == expected
    saved(tmp_path, "test.target", "1\n2\n")
    with pytest.raises(AttawareError, match="differ in length from line 3"):
        read(tmp_path / "test")


def test_a_data_set_on_disk_and_on_the_hub(tmp_path, monkeypatch):
    rows = datasets.Dataset.from_list(ROWS)
    splits = datasets.DatasetDict(train=rows.select([0]), test=rows)
    splits.save_to_disk(tmp_path / "saved")
    assert read(tmp_path / "saved", split="test") == EXPECTED
    with pytest.raises(AttawareError, match=r"splits train, test.*--split"):
        read(tmp_path / "saved")

    def load_dataset(name, config, revision, streaming=False):
        if (name, config, revision, streaming) != ("team/news", "3.0.0", "v2", True):
            raise FileNotFoundError(name)
        return {"train": None, "test": rows.to_iterable_dataset()}

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    asked = {"config": "3.0.0", "data_revision": "v2", "split": "test"}
    assert read("team/news", **asked, limit=2) == EXPECTED[:2]
    assert read("team/news", **asked) == EXPECTED
    with pytest.raises(AttawareError, match="Check the name, --config and the network"):
        read("team/news")


def test_unicode_line_breaks_do_not_split_a_row(tmp_path):
    rows = [{"id": "a", "document": "x\u2028y\x85z\x0b\x0cw", "summary": "s"}, *ROWS]
    expected = [tuple(row.values()) for row in rows]
    assert read(saved(tmp_path, "rows.jsonl", as_jsonl(rows))) == expected
    assert read(saved(tmp_path, "rows.csv", as_csv(rows))) == expected


@pytest.mark.parametrize("form", [as_csv, as_jsonl, json.dumps])
def test_a_very_long_cell(tmp_path, form):
    rows = [{"id": "a", "document": "word,\n" * 400_000 + "end", "summary": "s"}, *ROWS]
    path = saved(tmp_path, "rows.csv" if form is as_csv else "rows.json", form(rows))
    assert read(path) == [tuple(row.values()) for row in rows]


class TestColumns:
    def test_an_ambiguous_table_lists_its_columns_and_a_flag_settles_it(self, tmp_path):
        path = saved(tmp_path, "rows.csv", "key,Text,Article\n7,left,right\n")
        with pytest.raises(AttawareError, match=r"'key', 'Text', 'Article'.*--column"):
            read(path, False)
        assert read(path, False, column="article", id_column="key") == [("7", "right", None)]

    def test_a_publisher_called_source_is_not_the_document(self, tmp_path):
        path = saved(tmp_path, "rows.csv", "source,text\nThe Bugle,It rained.\n")
        assert read(path, False) == [(1, "It rained.", None)]

    @pytest.mark.parametrize("content", ["who,what\na,b\n", '{"who": "a", "what": "b"}\n'])
    def test_no_usual_name(self, tmp_path, content):
        path = saved(tmp_path, "rows.jsonl" if "{" in content else "rows.csv", content)
        with pytest.raises(AttawareError, match="The columns are 'who', 'what'"):
            read(path, False)


class TestBadRows:
    def places(self, path):
        table = rows_of(path, encoding="utf-8")
        return [(row.place, isinstance(row.document, str)) for row in table]

    def test_json_lines(self, tmp_path):
        good = '{"text": "“Où ça, Zoë?”"}\n'.encode()
        lines = [
            b'{"text": "cut\n',
            good,
            b"[1]\n",
            b'{"text": "\xff"}\n',
            b"[" * 99_999 + b"\n",
            good,
        ]
        assert self.places(saved(tmp_path, "rows.jsonl", b"".join(lines))) == [
            (f"line {number}", number in (2, 6)) for number in range(1, 7)
        ]

    def test_csv(self, tmp_path):
        content = 'id,text\n1,"two\nlines"\n2,too,many\n3,"never closed\n4,fine\n'
        expected = [("line 2", True), ("line 4", False), ("line 5", False), ("line 6", True)]
        assert self.places(saved(tmp_path, "rows.csv", content)) == expected

    def test_a_line_over_the_limit_spoils_only_itself(self, tmp_path, monkeypatch):
        monkeypatch.setattr(text, "MAX_LINE_CHARACTERS", 100)
        path = saved(tmp_path, "rows.jsonl", as_jsonl([{"text": "x" * n} for n in (5, 999, 5)]))
        assert self.places(path) == [("line 1", True), ("line 2", False), ("line 3", True)]

    def test_nesting_at_the_limit_and_past_it(self, tmp_path):
        line = '{{"text": "a", "deep": {}{}}}\n'.format
        depths = (limits.MAX_JSON_DEPTH - 1, limits.MAX_JSON_DEPTH)
        path = saved(tmp_path, "rows.jsonl", "".join(line("[" * n, "]" * n) for n in depths))
        assert self.places(path) == [("line 1", True), ("line 2", False)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.jsonl", b"", "no rows"),
        ("header.csv", b"id,text\n", "no rows"),
        ("paper.txt", b"%PDF-1.7 ...", "is a PDF"),
        ("book.csv", b"PK\x03\x04...", "Excel"),
        ("cut.jsonl.gz", gzip.compress(as_jsonl().encode())[:-20], "damaged gzip"),
        ("cut.json", json.dumps(ROWS)[:-1], "ends inside its array"),
        ("cut.parquet", b"PAR1\x15...", "not a whole Parquet"),
        ("twice.csv", b"text,Text\na,b\n", "Two columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-9:] else "",
)
def test_files_that_cannot_be_read(tmp_path, name, content, message):
    with pytest.raises(AttawareError, match=message):
        read(saved(tmp_path, name, content), False)


def test_a_json_value_over_the_limit_is_refused_before_it_is_all_read(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_LINE_CHARACTERS", 100_000)
    with pytest.raises(AttawareError, match="limit of 100,000"):
        read(saved(tmp_path, "rows.json", json.dumps([{"text": "x" * 500_000}])), False)


def test_a_document_over_the_limit():
    assert limits.checked_text("x" * limits.MAX_DOCUMENT_CHARACTERS, "document")
    with pytest.raises(AttawareError, match="limit of 10,000,000"):
        limits.checked_text("x" * (limits.MAX_DOCUMENT_CHARACTERS + 1), "document")


@pytest.mark.parametrize(
    "make",
    [list, iter, pd.DataFrame, lambda rows: [(row["document"], row["summary"]) for row in rows]],
)
def test_python_objects_give_rows_too_and_a_bad_one_has_an_error(make):
    bad = [{"document": " ", "summary": "A."}, {"document": "B.", "summary": None}]
    *good, blank, lone = rows_of(make(ROWS + bad), references=True)
    assert [(row.document, row.reference, row.error) for row in good] == [
        (*each[1:], None) for each in EXPECTED
    ]
    assert (blank.document, "document is empty" in str(blank.error)) == (None, True)
    assert (lone.document, "reference is missing" in str(lone.error)) == ("B.", True)
