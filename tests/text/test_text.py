import textwrap

import pytest

from attaware_jax import AttawareError
from attaware_jax.text.grounding import unsupported
from attaware_jax.text.phrases import find_spans
from attaware_jax.text.prose import Prose
from attaware_jax.text.sentences import split_sentences

TEXT = "Dr. Ng’s boat sank.  It was\nold. Ng swam!\nA start in 渔船 art"


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("boat", ["Dr. Ng’s boat sank."]),
        ("NG'S  boat", ["Dr. Ng’s boat sank."]),
        ("ng", ["Dr. Ng’s boat sank.", "Ng swam!"]),
        ("was old", ["It was\nold."]),
        ("old. Ng", ["It was\nold.", "Ng swam!"]),
        ("船", ["A start in 渔船 art"]),
        ((4, 6), ["Ng"]),
        ([[4, 6], "swam"], ["Ng", "Ng swam!"]),
        (None, []),
    ],
)
def test_a_phrase_stands_for_its_sentences_and_a_span_for_itself(wanted, expected):
    assert [
        TEXT[start:end] for start, end in find_spans(Prose.of(TEXT), wanted, "focus")
    ] == expected


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("oat", "'oat' is not in the document"),
        ("boats sank", "Did you mean 'boat sank'"),
        ("whale", "Copy whole words"),
        ("b.at", "not in the document"),
        (" ", "is empty"),
        ((6, 4), "start first"),
        ((0, 999), "not within"),
        (3.5, "Give a phrase"),
    ],
)
def test_what_cannot_be_found(wanted, message):
    with pytest.raises(AttawareError, match=message):
        find_spans(Prose.of(TEXT), wanted, "focus")


def test_unsupported_names_and_numbers():
    source = "Ana Ruiz paid 1,200 pounds for 3.5 acres in leeds."
    summary = (
        "However, Ruiz's 1200 pounds bought 35 acres in Leeds. Tom Ruiz saw York. The Ruiz won."
    )
    assert unsupported(summary, source) == ("35", "Tom", "York")


@pytest.mark.parametrize("width", [44, 60, 72])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_wrapping_ends_no_sentence(width, ending):
    prose = [
        "On Monday Ann Lee, Bo Ng and Cy Fox of North Harbour Ferries met Dee Kay in Port Ellen.",
        "They agreed that 140 Islay Council Members May Travel Free Of Charge On All Crossings.",
    ]
    others = ["Actions", "- Ann writes to the harbour board by", "- Bo pays", "Next: in June"]
    text = ending.join([*textwrap.wrap(" ".join(prose), width), "", *others])
    normalised = Prose.of(text)
    spans = normalised.to_original(normalised.sentences)
    assert [" ".join(text[start:end].split()) for start, end in spans] == prose + others


def test_a_name_in_camel_case_opens_a_sentence():
    text = "Android is out. The rest waits. iOS was rejected."
    assert split_sentences(text) == ["Android is out.", "The rest waits.", "iOS was rejected."]
