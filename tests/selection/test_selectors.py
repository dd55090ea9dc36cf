from dataclasses import replace

import numpy as np
import pytest

from attaware_jax import AttawareError, Collection
from attaware_jax.citing.citations import windows_of
from attaware_jax.selection import About, Document, Salient
from tests import texts
from tests.text.test_prose import case

NOTES = """# Plans
The shop opens in May. It sells rope.

# Refunds
Write within ten days. Keep the receipt. We pay by transfer.

# Staff
Ana runs the shop. Bo mends the nets. Cy drives the van.
"""
LONG = " ".join(document for document, _ in texts.pairs(5))


@pytest.fixture
def chosen(tokenizer):
    """The tiny tokenizer has a token for each character."""

    def choose(selector, text, room=10_000):
        document = replace(Document.of(tokenizer, text), room=room)
        return " ".join(text[start:end] for start, end in selector(document))

    return choose


def test_the_best_that_fit_are_kept_in_order(chosen):
    text = "Aa fell. Bb rose far more. Cc sank. Dd won."
    assert chosen(lambda each: each.best([2, 3, 4, -np.inf]), text, 20) == "Aa fell. Cc sank."


def test_hand_worked_salience(tokenizer):
    document = Document.of(tokenizer, "Fog fell. Fog rose. Rain came. Snow came. Sun.")
    weight = np.log(2) * np.log(5 / 2) / (2 + 6)
    assert Salient(0, 0).scores(document) == pytest.approx([weight] * 4 + [0], abs=1e-5)
    assert Salient(3, 1).scores(document)[0] == pytest.approx(weight * (4 + np.exp(-4 / 6)), 1e-3)


def test_a_sentence_is_not_read_twice(chosen):
    read = chosen(Salient(), case("windows-repeat.txt"), 3000)
    assert read.count("Residents were asked") == 1
    assert read.startswith("Storm Orla")


def test_a_denial_is_no_repeat(chosen):
    said = "The council will{} close the old harbour library in June."
    both = Collection([said.format(""), said.format(" not")])
    assert chosen(Salient(), both).count("library") == 2


def test_of_two_like_sentences_the_later_texts_is_read(chosen):
    said = "{} workers were badly hurt in the warehouse fire on Monday."
    assert chosen(Salient(), Collection([said.format(2), said.format(5)])) == said.format(5)


@pytest.mark.parametrize(
    "text", [LONG, "word " * 90, "x" * 300, "汉字" * 80, "A b." + " " * 9000 + "C d."], ids=len
)
def test_every_character_lands_in_exactly_one_window(tokenizer, text):
    parts = windows_of(tokenizer, text)
    assert all(len(part.tokens) <= 128 and not part.cut for part in parts)
    decoded = [tokenizer.decode(part.tokens.tolist()) for part in parts]
    assert "".join("".join(decoded).split()) == "".join(text.split())
    assert text != LONG or all(each.endswith(".") for each in decoded)


def never(prompts):
    return [0.0] * len(prompts)


@pytest.mark.parametrize(
    ("text", "topic", "passage"),
    [
        (NOTES, "refund", "Write within ten days. Keep the receipt. We pay by transfer."),
        (NOTES, "mending NETS", "Bo mends the nets. Cy drives the van."),
        (NOTES, "rope", "It sells rope."),
        (NOTES, "the weather", ""),
        (case("about-endings.txt"), "delay", "Delays hit the port on Monday. Tea is free."),
        ("The contrast is stark.", "contract", ""),
        ("Tell us now. It is late. The US agreed.", "US", "The US agreed."),
        ("Who came? Nobody. The WHO left.", "WHO", "The WHO left."),
    ],
)
def test_what_a_topic_finds(chosen, text, topic, passage):
    assert chosen(About(topic, never), text) == passage


def test_every_topic_gets_its_turn_and_all_that_fits_is_read(chosen):
    both = About("refunds and parking", never)
    assert chosen(both, case("about-two-topics.txt")).count("Refunds") == 4
    tight = chosen(both, case("about-two-topics.txt"), 50)
    assert tight == "Refunds take ten days. Parking costs two pounds."
    assert chosen(About("refund", never), case("about-many.txt"), 8200).count("refund") == 100


def test_a_question_gets_the_section_that_the_judge_affirms(chosen):
    def judge(prompts):
        return [0.9 * ("convenience" in each) for each in prompts]

    found = chosen(About("Can we cancel early?", judge), case("contract.txt"))
    assert found.startswith("The Customer may terminate")
    assert "Liability" not in found
    assert chosen(About("Can we cancel early?", judge, least=0.95), case("contract.txt")) == ""


def test_a_question_needs_a_topic():
    with pytest.raises(AttawareError, match="names no topic"):
        About("What does it say?")
