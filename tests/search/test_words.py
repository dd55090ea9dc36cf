import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax.search import LengthRule, NoRepeatedWords, TokenKinds
from tests.search.test_plug_ins import step_with

PIECES = ["", "The", " of", " the", " bay", " K", "X", "-", "7", "8", ".", " Mr", " Then", "ha"]
PIECES += [".\n\n"]
KINDS = TokenKinds.of(PIECES, (0,))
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
    found = _call(NoRepeatedWords(KINDS, n), jnp.zeros((1, 1, len(PIECES))), after(written))
    assert [PIECES[token] for token in np.flatnonzero(found[0, 0])] == banned


@pytest.mark.parametrize("written", ["The| K|X|-|7| bay|.|", " the| K|X|-|7| bay|.|"])
def test_words_are_counted_as_split_counts_them(written):
    step = after(written)
    assert LengthRule(KINDS, 4, "words").share(step.tokens, step.t).item() == 3 / 4


@pytest.mark.parametrize(
    ("written", "count"),
    [
        ("The| bay|.", 1),
        ("The| bay|.| Then", 2),
        ("The| bay|.| Then| the| bay|.", 2),
        ("The| bay|.| Then| Mr|.| K", 2),
        ("The| Mr|.| K|X|.", 1),
        ("The|7|.|8| bay|.", 1),
        ("The| bay|.\n\n", 1),
        ("The| bay|.\n\n|The| bay|.\n\n", 2),
    ],
)
def test_sentences_are_counted_as_they_open(written, count):
    step = after(written)
    assert LengthRule(KINDS, 1, "sentences").share(step.tokens, step.t).item() == count
