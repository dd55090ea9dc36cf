import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax.search.boundaries import EndAfterSentences
from attaware_jax.search.words import NearWords, NoRepeatedWords
from attaware_jax.summarize.vocabulary import punctuation, words
from tests.search.test_plug_ins import step_with

PIECES = ["", "The", " of", " the", " bay", " K", "X", "-", "7", "8", ".", " Mr", " Then", "ha"]
PIECES += [".\n\n"]
WORDS, PUNCTUATION = words([piece.encode() for piece in PIECES]), punctuation(PIECES, (0,))
_call = jax.jit(lambda plug_in, *arguments: plug_in(*arguments))


def after(written):
    tokens = [0, *map(PIECES.index, written.split("|"))]
    return step_with(tokens + [4] * (24 - len(tokens)), len(tokens))


@pytest.mark.parametrize(
    ("n", "written", "banned"),
    [
        (3, " of| the| bay|.| of| the", [" bay"]),
        (3, " of| the| bay|.| Then| the", []),
        (3, " K|X|-|7| of| K|X", []),
        (3, " K|X|-|7| of| K|X|-|7", []),
        (3, " of| the| K|X|-|7| of| the", []),
        (3, " of| the| K|-|7| of| the", []),
        (3, " K|X| of| the| K|X| of", [" the"]),
        (3, " K|X| of| the| bay|X| of", []),
        (2, " of| the| bay| of", [" the"]),
        (1, " of| K|X| bay", [" of", " bay"]),
        (3, "|".join(["ha"] * 16), []),
        (3, "|".join(["ha"] * 17), ["ha"]),
    ],
)
def test_only_whole_words_are_blocked(n, written, banned):
    found = _call(NoRepeatedWords(WORDS, n), jnp.zeros((1, 1, len(PIECES))), after(written))
    assert [PIECES[token] for token in np.flatnonzero(found[0, 0])] == banned


@pytest.mark.parametrize("written", ["The| K|X|-|7| bay|.|", " the| K|X|-|7| bay|.|"])
def test_words_are_counted_as_split_counts_them(written):
    step = after(written)
    reward = _call(NearWords(WORDS, np.float32([4]), 1), step._replace(t=step.t - 1))
    assert reward.item() == -1 / 4


@pytest.mark.parametrize(
    ("written", "likeliest", "may_end", "may_go_on"),
    [
        ("The| bay|.", " Then", False, True),
        ("The| bay|.| Then| the| bay", ".", False, True),
        ("The| bay|.| Then| the| bay|.", " Then", True, False),
        ("The| bay|.| Then| Mr|.", " K", False, True),
        ("The| Mr|.| K|X|.", " Then", False, True),
        ("The|7|.|8| bay|.", " Then", False, True),
        ("The| bay|.\n\n", "The", False, True),
        ("The| bay|.\n\n|The| bay|.\n\n", "The", True, False),
    ],
)
def test_the_second_sentence_is_the_last(written, likeliest, may_end, may_go_on):
    log_probs = jnp.full((1, 1, len(PIECES)), -9.0).at[..., PIECES.index(likeliest)].set(-1)
    found = _call(EndAfterSentences(PUNCTUATION, 0, 2), log_probs, after(written))[0, 0]
    assert (found[0] == 0, found[PIECES.index(" Then")] > -np.inf) == (may_end, may_go_on)
