"""`ban`, `start_with`, and constraints of a user's own."""

import itertools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct

from attaware_jax import AttawareError, AttawareWarning
from attaware_jax.models.placement import Placement
from attaware_jax.search import Step
from attaware_jax.summarize.banned_words import ban_words
from tests import warned
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS

pytestmark = warned.of_the_cap
TEXT = DOCUMENTS[0]


class OnlyFromTheSource(struct.PyTreeNode):
    source: jax.Array  # [document, source]

    def __call__(self, log_probs, step):
        is_there = (self.source[..., None] == jnp.arange(log_probs.shape[-1])).any(axis=1)
        return jnp.where(is_there[:, None], log_probs, -jnp.inf)


@pytest.mark.parametrize("is_cpu", [True, False], ids=["one at a time", "in batches"])
def test_a_constraint_that_depends_on_the_document(summarizer, monkeypatch, is_cpu):
    monkeypatch.setattr(Placement, "is_cpu", is_cpu)
    documents = ["abc abc.", "defg fed.", "hijk.", "lmno pq.", "rstu vw."]
    found = summarizer.summarize(
        documents, constraints=lambda tokens: [OnlyFromTheSource(tokens)], min_length=6
    )
    for document, summary in zip(documents, found, strict=True):
        assert set() < set(summary.text) <= set(document)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([OnlyFromTheSource(np.arange(9))], r"shape \(9,\) for 1 documents"),
        ([lambda log_probs, step: log_probs], "not a pytree"),
        ("none", "Give a function"),
    ],
)
def test_bad_constraints(summarizer, constraints, message):
    with pytest.raises(AttawareError, match=message):
        summarizer.summarize(TEXT, constraints=constraints)


class Vocabulary:
    pieces = (b"", b"a", b"B", b"b", b" ab", b" ", b"b.", b" a", b"\xc5", b"\x81", b"\x82", b"7")


@pytest.mark.parametrize("words", [("ab",), ("a b", "b"), ("ła", "a7")])
def test_every_spelling_of_a_banned_word_is_refused_and_nothing_else(words):
    pieces = Vocabulary.pieces
    sequences = np.array(list(itertools.product(range(1, len(pieces)), repeat=4)))
    tokens = np.pad(sequences, ((0, 0), (1, 0)))[None]
    banned = ban_words(Vocabulary(), (0,), words, ())
    free, is_refused = jnp.zeros((1, len(sequences), len(pieces))), np.zeros(len(sequences), bool)
    for t, following in enumerate([*sequences.T, 0 * sequences[:, 0]], start=1):
        now = np.full((1, len(sequences)), t)
        log_probs = jax.jit(type(banned).__call__)(banned, free, Step(now, now + 9, tokens, 0, 0))
        is_refused |= np.asarray(log_probs)[0, np.arange(len(sequences)), following] < 0

    texts = [b"".join(pieces[id] for id in each).decode(errors="replace") for each in sequences]
    pattern = re.compile(rf"\b({'|'.join(words)})\b", re.IGNORECASE)
    pairs = zip(is_refused, texts, strict=True)
    assert [t for found, t in pairs if "\ufffd" not in t and found != bool(pattern.search(t))] == []
    assert 100 < is_refused.sum() < len(sequences) / 2


def test_a_banned_word_is_refused_at_once_as_one_token_or_just_before_the_cap():
    def refused(outright, max_steps):
        step = Step(*np.int32([[[1]], [[max_steps]]]), np.zeros((1, 1, 3), int), 0, 0)
        log_probs = ban_words(Vocabulary(), (0,), ("ab",), outright)(jnp.zeros((1, 1, 12)), step)
        return [Vocabulary.pieces[id] for id in np.flatnonzero(log_probs < 0)]

    assert (refused((), 9), refused(("ab",), 9), refused((), 2)) == ([], [b" ab"], [b" ab"])


def test_ban_and_start_with_for_all_documents_and_for_each(summarizer):
    texts = DOCUMENTS[:2]
    plain = summarizer.summarize(texts, start_with="So it")
    assert all(each.text.startswith("So it") and each.tokens[0] == BOS for each in plain)
    words = [each.text.split()[-1].upper() for each in plain]
    for ban in (words, [[word] for word in words]):
        found = summarizer.summarize(texts, ban=ban, start_with=["So it", "So it"])
        for word, summary in zip(words, found, strict=True):
            assert summary.text.startswith("So it")
            assert all(word not in each.text.upper().split() for each in summary.hypotheses)
    longer = summarizer.summarize(texts[0], ban=words[0] + "x", start_with="So it")
    assert longer.tokens == plain[0].tokens


@pytest.mark.slow
def test_start_with_outranks_the_length_and_opens_only_the_first_window(terse):
    with pytest.warns(AttawareWarning, match="room for only 2 of the document's 3 windows"):
        summary = terse.summarize(
            " ".join(DOCUMENTS[:3]), windows=True, length=50, start_with="A. B."
        )
    assert summary.text.startswith("A. B.")
    assert (summary.text.count("A. B."), summary.tokens.count(EOS)) == (1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ban": ["ferry", " "]}, "banned word is empty"),
        ({"ban": [7]}, "of type int"),
        ({"ban": "x" * 5001}, "over the limit"),
        ({"ban": "Ferry", "start_with": "The ferry"}, "holds the banned word 'ferry'"),
        ({"start_with": "x" * 38}, "has 38 tokens.*room for 37"),
    ],
)
def test_bad_words(summarizer, options, message):
    with pytest.raises(AttawareError, match=message):
        summarizer.summarize(TEXT, **options)
