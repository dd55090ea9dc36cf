from pathlib import Path

import pytest

from attaware_jax import AttawareError
from attaware_jax.text.passages import passages_about, topic_words

NOTES = """# Plans
The shop opens in May. It sells rope.

# Refunds
Write within ten days. Keep the receipt. We pay by transfer.

# Staff
Ana runs the shop. Bo mends the nets. Cy drives the van.
"""


def found(question, text=NOTES, room=1000):
    topics = [[word] for word in topic_words(question)]
    return " ".join(text[start:end] for start, end in passages_about(text, topics, room))


@pytest.mark.parametrize(
    ("question", "passage"),
    [
        (
            "Can I get a refund?",
            "# Refunds Write within ten days. Keep the receipt. We pay by transfer.",
        ),
        ("Who is mending NETS?", "Bo mends the nets. Cy drives the van."),
        ("rope", "It sells rope."),
        ("When does the shop open?", "The shop opens in May. It sells rope."),
        ("What about the weather?", ""),
    ],
)
def test_what_a_question_finds(question, passage):
    assert found(question) == passage


def test_the_best_passage_has_the_room_first():
    assert found("the van, and who drives it or runs the shop", room=1) == "Cy drives the van."


def test_a_numbered_heading_brings_its_section():
    terms = Path(__file__).parents[1] / "summarize" / "cases" / "terms.txt"
    section = found("termination", terms.read_text(encoding="utf-8"))
    assert "90 days" in section
    assert "Ireland" not in section


def test_a_question_needs_a_topic():
    with pytest.raises(AttawareError, match="names no topic"):
        topic_words("What does it say?")
