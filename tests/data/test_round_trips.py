"""Seeded in CI. `pytest --hypothesis-profile=fuzz` on this file searches far longer."""

import csv
import io
import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from attaware_jax import AttawareError, rows
from attaware_jax.runs.journal import Journal
from tests import warned

pytestmark = warned.of("read as Windows-1252")

WORDS = st.sampled_from(
    [
        "the",
        "ferry",
        "rain",
        "Report",
        "text",
        "id",
        "summary",
        "Story",
        "NA",
        "null",
        "12",
        "1,000",
        "Zoë’s",
        "café",
        "港",
        "🎉",
        "=1",
        "a;b",
        "a|b",
    ]
)
MARKS = st.sampled_from(
    [" ", " ", " ", ", ", ". ", "\n", "\n\n", ' "', '" ', "; ", " \\ ", " {", "] "]
)
TEXTS = st.builds(
    lambda parts, last: "".join(map("".join, parts)) + last,
    st.lists(st.tuples(WORDS, MARKS), max_size=12),
    WORDS,
)
HEADERS = st.sampled_from(
    [
        ["text"],
        ["id", "text"],
        ["Article", "Kind"],
        ["Title", "body", "When"],
        ["document", "summary"],
    ]
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("round_trips")

    def call(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        # A few words, half of them emoji and brackets, are too few to guess an encoding from.
        encoding = None if isinstance(content, bytes) else "utf-8"
        return [row.document for row in rows(folder / name, encoding=encoding)]

    return call


def by_csv(table, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([table.columns, *table.values])
    return file.getvalue()


WRITERS = [
    ("a.csv", by_csv),
    ("a.csv", lambda table: by_csv(table, delimiter=";", quoting=csv.QUOTE_ALL)),
    ("a.tsv", lambda table: by_csv(table, delimiter="\t")),
    ("a.csv", lambda table: table.to_csv().encode("utf-8-sig")),
    ("a.csv", lambda table: table.to_csv(index=False).encode("utf-16")),
    ("a.json", lambda table: json.dumps(table.to_dict("records"), indent=1, ensure_ascii=False)),
    ("a.json", lambda table: json.dumps(table.to_dict("list"))),
    ("a.jsonl", lambda table: table.to_json(orient="records", lines=True, force_ascii=False)),
    *(
        ("a.json", lambda table, orient=orient: table.to_json(orient=orient))
        for orient in ("columns", "index", "split", "records", "table")
    ),
]


@given(HEADERS, st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=5))
@example(["Title", "body", "When"], [("a\nReport, rain", "text", "b"), ("c", "d", "e")])
@example(["text"], [("id, Story", "", ""), ("ferry", "", "")])
def test_any_table_comes_back_with_the_same_documents(read, header, cells):
    # A row that repeats the header is taken for the seam of two joined files.
    cells = [row[: len(header)] for row in cells if list(row[: len(header)]) != header]
    if cells:
        table = pd.DataFrame(cells, columns=header)
        expected = table.iloc[:, int(header[0] in ("id", "Title"))].tolist()
        for name, write in WRITERS:
            assert read(name, write(table)) == expected


@given(TEXTS, TEXTS)
@example("café; Story; text", "café; Story; the")
def test_any_prose_comes_back_as_one_document(read, first, second):
    text = f"It began. {first}\n{second} and it ended."
    assert read("a.txt", text) == ["\n".join(line.rstrip() for line in text.split("\n"))]


PIECES = [b"text", b"id", b"summary", b"columns", b"data", b"1", b"null", b"\xc3\xa9", b"\xff"]
PIECES += [bytes([mark]) for mark in b'",;|\t\r\n {}[]:\\\0'] + [
    b'{"text":',
    b'"data":',
    b"\x1f\x8b",
]
JUNK = st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join) | st.binary(max_size=40)
VALUES = st.recursive(
    st.none() | st.integers(-1, 3) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "id", "summary", "columns", "data"]), inner)
    ),
    max_leaves=12,
)


@given(JUNK | VALUES.map(json.dumps))
def test_any_bytes_give_rows_or_our_error(read, content):
    for name in ("a.csv", "a.tsv", "a.json", "a.jsonl", "a.source", "a"):
        with suppress(AttawareError):
            assert all(document is None or document.strip() for document in read(name, content))


@given(JUNK | VALUES.map(lambda value: json.dumps(value).encode() + b"\n"))
def test_a_journal_keeps_the_rows_before_any_damage(tmp_path_factory, damage):
    folder = tmp_path_factory.getbasetemp() / "journal"
    folder.mkdir(exist_ok=True)
    (folder / "0.jsonl").write_bytes(b'[4, {"summary": "kept"}]\n' + damage)
    journal = Journal(folder, 6, 0)
    journal.scan()
    journal.add(5, {"summary": "added"})
    journal.close()
    assert [journal.get(number)["summary"] for number in (4, 5)] == ["kept", "added"]
