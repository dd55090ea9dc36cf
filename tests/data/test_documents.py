"""The files that people have, and what their names say."""

import pandas as pd
import pytest

from attaware_jax import AttawareError, AttawareWarning, Collection, rows
from tests import warned
from tests.data import samples
from tests.data.test_kinds_of_input import CASES, documents

WORDS = " ".join(samples.LINES).split()


@pytest.mark.parametrize("name", samples.WRITERS)
def test_each_kind_gives_its_words_and_no_others(tmp_path, name):
    samples.WRITERS[name](tmp_path / name)
    assert [each.split() for each in documents(tmp_path / name)] == [WORDS]


@pytest.mark.parametrize("name", ["a.pdf", "b.docx", "e.xlsx"])
def test_a_damaged_file_is_named(tmp_path, name):
    samples.WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(AttawareError, match=f"{name} cannot be read as"):
        rows(path)


def test_no_file_of_a_folder_is_skipped(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for name, write in samples.WRITERS.items():
        write((elsewhere if name == "d.eml" else folder) / name)
    samples.pdf(folder / "scan.pdf", [])
    (folder / "photo.png").write_bytes(b"\x89PNG\0\0\0\rIHDR")
    for name, target in {"link": elsewhere, "loop": folder, "lost": tmp_path / "gone"}.items():
        (folder / name).symlink_to(target)
    found = {row.id: row for row in rows(folder)}
    good = [name for name, row in found.items() if row.document and row.document.split() == WORDS]
    assert good == [
        "Dr. Smith letter",
        "a.pdf",
        "b.docx",
        "c.html",
        "e.xlsx, S0, row 3",
        "link/d.eml",
    ]
    causes = {"lost": "Mend the link", "photo.png": "not text", "scan.pdf": "OCR"}
    assert all(cause in str(found[name].error) for name, cause in causes.items())
    assert len(found) == 9


def test_past_the_limit_once_unpacked(tmp_path, monkeypatch):
    samples.word(path := tmp_path / "b.docx")
    monkeypatch.setattr("attaware_jax.data.extracting.MAX_UNPACKED_BYTES", 2 * path.stat().st_size)
    with pytest.raises(AttawareError, match="Unpacked, the file is over"):
        rows(path)


def test_what_is_left_out_of_a_file_is_named(tmp_path):
    samples.mail(tmp_path / "d.eml", "terms.pdf")
    with pytest.warns(AttawareWarning, match="terms.pdf"):
        rows(tmp_path / "d.eml")
    samples.workbook(tmp_path / "e.xlsx", [["text"], ["A."]], [["sum"], [3]], [["Text"], ["B."]])
    with pytest.warns(AttawareWarning, match="no column of documents: S1"):
        assert documents(tmp_path / "e.xlsx") == ["A.", "B."]


@warned.of("")
def test_paths_in_python(summarizer, tmp_path):
    samples.pdf(pdf := tmp_path / "a.pdf")
    samples.word(word := tmp_path / "b.docx")
    assert summarizer.summarize(pdf).document.split() == WORDS
    assert [each.document.split() for each in summarizer.summarize([pdf, word])] == [WORDS] * 2
    assert Collection([pdf, "Fog."]).names == ("a.pdf", 2)


@pytest.mark.parametrize(
    "name",
    ["crlf.txt", "highlight.txt", "prose-commas.txt", "table-then-prose.txt", "valid-utf8.txt"],
)
def test_a_text_file_is_its_own_text(name):
    assert documents(CASES / name) == [(CASES / name).read_bytes().decode()]


@warned.of("Windows-1252")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cp1252-short.txt", ["Price: £20"]),
        ("crlf-cell.csv", ["Ferry is late.\r\nTea is free.\r\nBus is full."]),
        ("one-column.csv", ["The ferry was late, again.", "Great crew."]),
        ("one-record-sentences.json", ["One sentence. Two sentences."]),
    ],
)
def test_known_cases(name, expected):
    assert documents(CASES / name) == expected


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("source-column.csv", "description"),
        ("pandas-index.csv", "Notes"),
        ("title-article.csv", "notes"),
    ],
)
def test_a_doubtful_column_is_asked_for(name, column):
    with pytest.raises(AttawareError, match=f"columns are.*'{column}'"):
        rows(CASES / name)
    assert all(len(each.split()) > 1 for each in documents(CASES / name, column=column))


def test_a_publisher_in_a_data_frame_is_no_document():
    with pytest.raises(AttawareError, match="'source' or 'description'"):
        documents(pd.read_csv(CASES / "source-column.csv"))


def test_a_note_above_a_sheets_table_is_no_header(tmp_path):
    samples.workbook(tmp_path / "e.xlsx", [["Some notes"], ["name", "remark"], ["Ann", "Late."]])
    with pytest.raises(AttawareError, match="columns are 'name', 'remark'"):
        rows(tmp_path / "e.xlsx")
