from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attaware_jax import Collection
from attaware_jax.text.prose import Prose, Saved, overlapping
from attaware_jax.text.words import stem

CASES = Path(__file__).parents[1] / "summarize" / "cases"
PIECES = ["Fog", "ﬁn", " ", "\n", "\r\n", "\n\n", "-", ". ", "# ", "**", "[a](b)", "`", "\xad", ">"]


def case(name):
    return (CASES / name).read_text(encoding="utf-8")


def sentences(text):
    prose = Prose.of(text)
    return [prose.text[start:end] for start, end in prose.sentences]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("footnotes.txt", 8),
        ("abbreviations.txt", 6),
        ("unpunctuated.txt", 6),
        ("pdf-hyphens.txt", 5),
    ],
)
def test_how_many_sentences(name, count):
    assert len(sentences(case(name))) == count


def test_each_line_of_a_chat_is_a_sentence():
    log = case("about-chat-log.txt")
    assert len(sentences(log)) == len(log.splitlines())


def test_one_long_line_leaves_the_others_wrapped():
    first, second, _ = sentences(case("wrapped-with-url.txt"))
    assert (first[-17:], second) == ("a private letter.", "Fishermen object.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Staﬀ short-\nages", "Staff shortages"),
        ("life-\nthreatening calls", "life-threatening calls"),
        ("Anglo-\r\nSaxon", "Anglo-Saxon"),
        ("a co-op is a co-\nop", "a co-op is a co-op"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("am\xadbu\xad\nlance", "ambulance"),
        ("> It was\n> late.", "It was late."),
        ("Fog\n\nIt lifted", "Fog.\nIt lifted"),
        ("3 * 4 is f**k all_right", "3 * 4 is f**k all_right"),
        ("```\nonly code\n```", "```\nonly code\n```".replace("\no", " o")),
    ],
)
def test_hand_worked_texts(text, expected):
    known = {"short", "ages", "shortages", "life", "threatening"}
    assert Prose.of(text, known.__contains__).text == expected


def test_markdown_gives_its_prose_with_spans_in_the_source():
    prose = Prose.of(text := case("notes.md"))
    assert prose.text.startswith(
        "Migration notes.\nWe are moving the reporting jobs from cron to A"
    )
    assert not {"#", "*", "[", ":", "_"} & set(prose.text)
    start, end = prose.to_original(prose.sentences)[2]
    assert text[start:end] == "The move should *not* affect dashboards."


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_every_letter_leads_back_to_itself(text):
    prose = Prose.of(text)
    assert len(prose.origins) == len(prose.text)
    assert np.all(np.diff(prose.origins) >= 0)
    for letter, place in zip(prose.text, prose.origins, strict=True):
        assert not letter.isalpha() or text[place] in (letter, "ﬁ")


def test_a_collection_is_read_newest_first():
    prose = Prose.of(both := Collection(["It  rained.", " ", "It cleared."]))
    assert prose.text == "It cleared.\nIt rained."
    spans = prose.to_original(prose.sentences)
    assert [both[start:end] for start, end in spans] == ["It cleared.", "It  rained."]
    assert prose.sentence_of(spans).tolist() == [0, 1]


def test_only_a_files_text_loses_what_cannot_be_seen():
    text = "\r\nOne\xa0line. \t\r\n\r\nAnother.  \n\x1a"
    assert Prose.as_written(Saved(text)).text == "One line.\n\nAnother."
    assert Prose.as_written(text).text == text


@given(*[st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9)), max_size=5)] * 2)
def test_overlap_against_brute_force(ours, theirs):
    ours, theirs = ([(start, start + size) for start, size in each] for each in (ours, theirs))
    expected = [any(a < d and c < b for c, d in theirs) for a, b in ours]
    assert overlapping(np.array(ours, int).reshape(-1, 2), theirs).tolist() == expected


def test_stems():
    assert stem("delay") == stem("Delays")
    assert stem("contract") != stem("contrast")
