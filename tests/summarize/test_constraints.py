"""`ban`, `start_with`, and constraints of a user's own."""

import itertools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax import AttawareError
from attaware_jax.models.placement import Placement
from attaware_jax.search import PlugIn, Step
from attaware_jax.steering.banned_words import ban_words
from attaware_jax.steering.wishes import ban
from attaware_jax.summarize.preparing import System
from tests import warned
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS

pytestmark = warned.of_the_cap
TEXT = DOCUMENTS[0]


class OnlyFromTheSource(PlugIn):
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
    pieces = (
        b"",
        b"a",
        b"B",
        b"b",
        b" ab",
        b" ",
        b"b.",
        b" a",
        b"\xc5",
        b"\x81",
        b"\x82",
        b"7",
        b".",
    )


@pytest.mark.parametrize("words", [("ab",), ("a b", "b"), ("ła", "a7"), ("7",)])
def test_every_spelling_of_a_banned_word_is_refused_and_nothing_else(words):
    pieces = Vocabulary.pieces
    sequences = np.array(list(itertools.product(range(1, len(pieces)), repeat=4)))
    tokens = np.pad(sequences, ((0, 0), (1, 0)))[None]
    banned = ban_words(Vocabulary(), (0,), words, " ".join(f"{each}x" for each in words))
    free, is_refused = jnp.zeros((1, len(sequences), len(pieces))), np.zeros(len(sequences), bool)
    for t, following in enumerate([*sequences.T, 0 * sequences[:, 0]], start=1):
        now = np.full((1, len(sequences)), t)
        log_probs = jax.jit(type(banned).__call__)(banned, free, Step(now, now + 9, tokens, 0, 0))
        is_refused |= np.asarray(log_probs)[0, np.arange(len(sequences)), following] < 0

    texts = [b"".join(pieces[id] for id in each).decode(errors="replace") for each in sequences]
    pattern = re.compile(rf"\b(?!(?<=7\.)7)({'|'.join(words)})\b(?!(?<=7)\.7)", re.IGNORECASE)
    pairs = zip(is_refused, texts, strict=True)
    assert [t for found, t in pairs if "\ufffd" not in t and found != bool(pattern.search(t))] == []
    assert 100 < is_refused.sum() < len(sequences) / 2


def test_a_banned_word_is_refused_at_once_as_one_token_or_just_before_the_cap():
    def refused(source, max_steps):
        step = Step(*np.int32([[[1]], [[max_steps]]]), np.zeros((1, 1, 3), int), 0, 0)
        log_probs = ban_words(Vocabulary(), (0,), ("ab",), source)(jnp.zeros((1, 1, 13)), step)
        return [Vocabulary.pieces[id] for id in np.flatnonzero(log_probs < 0)]

    assert (refused("An abbey.", 9), refused("An ab.", 9)) == ([], [b" ab"])
    assert b" ab" in refused("An abbey.", 2)


@pytest.mark.parametrize(
    ("word", "text", "is_refused"),
    [
        ("O'Dowd", "O’Dowd", True),
        ("O’Dowd", "o'dowd", True),
        ("İstanbul", "İstanbul", True),
        ("İstanbul", "Istanbul", True),
        ("café", "cafe\u0301", True),
        ("cafe\u0301", "CAFÉ", True),
        ("cafe", "cafe\u0301", False),
        ("e-mail", "e\u2011mail", True),
        ("New York", "New\xa0York", True),
        ("5", "5.2", False),
        ("5", "2.5", False),
        ("5", "5,000", False),
        ("5", "at 5.", True),
        ("5.2", "5.25", False),
        ("5.2", "5.2, or so", True),
    ],
)
def test_what_a_reader_takes_for_the_same_word_is_banned(summarizer, word, text, is_refused):
    [constraint] = ban(System(summarizer, {}, {}).usual, word).constraints
    tokens = np.full((1, 1, 24), EOS)
    t = np.arange(2, 3 + len(text.encode()))[None]
    tokens[0, 0, 2 : 2 + len(text.encode())] = summarizer.tokenizer.words(text, 99).tokens
    step = Step(t, t + 9, tokens.repeat(t.size, axis=1), 0, 0)
    log_probs = np.asarray(constraint(jnp.zeros((1, t.size, 260)), step))[0]
    assert (log_probs[np.arange(t.size), tokens[0, 0, t[0]]] < 0).any() == is_refused


def test_many_banned_words_make_one_small_table(tokenizer):
    words = tuple(map("".join, itertools.product("abcdefghi", repeat=3)))
    one, other = (ban_words(tokenizer, (EOS,), words, text) for text in DOCUMENTS[:2])
    assert one.following is other.following
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(one)) < 2**21


def test_ban_and_start_with_for_all_documents_and_for_each(summarizer):
    texts = DOCUMENTS[:2]
    plain = summarizer.summarize(texts, start_with="So it")
    assert all(each.text.startswith("So it") and each.tokens[0] == BOS for each in plain)
    words = [each.text.split()[-1].upper() for each in plain]
    for banned in (words, [[word] for word in words]):
        found = summarizer.summarize(texts, ban=banned, start_with=["So it", "So it"])
        for word, summary in zip(words, found, strict=True):
            assert summary.text.startswith("So it")
            assert all(word not in each.text.upper().split() for each in summary.hypotheses)
    longer = summarizer.summarize(texts[0], ban=words[0] + "x", start_with="So it")
    assert longer.tokens == plain[0].tokens


@pytest.mark.slow
@warned.of("Not in the source|.*length in tokens")
def test_start_with_outranks_the_length_and_opens_only_the_first_part(terse):
    summary = terse.summarize(" ".join(DOCUMENTS[:3]), length=50, start_with="A. B.")
    assert summary.text.startswith("A. B.")
    assert (summary.text.count("A. B."), summary.tokens.count(EOS)) == (1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ban": ["ferry", " "]}, "banned word is empty"),
        ({"ban": [7]}, "of type int"),
        ({"ban": "x" * 5001}, "over the limit"),
        ({"ban": "Ferry", "start_with": "The ferry"}, "holds the banned word 'Ferry'"),
        ({"start_with": "x" * 38}, "has 38 tokens.*room for 37"),
    ],
)
def test_bad_words(summarizer, options, message):
    with pytest.raises(AttawareError, match=message):
        summarizer.summarize(TEXT, **options)
