"""Diverse beams, required phrases and constraints with state, against plain Python."""

import math
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax import AttawareError
from attaware_jax.search import (
    AttentionAware,
    Diverse,
    Likelihood,
    PlugIn,
    Require,
    Sampling,
    sample,
)
from tests.search.toy import END, SOURCE, VOCAB, Toy, cache_for, make_search, run


class Never(PlugIn):
    def __call__(self, progress):
        return jnp.zeros_like(progress.t, bool)


def log_p(toy, tokens):
    return sum(math.log(toy.probabilities[toy.row(1, tokens[:t]), x]) for t, x in enumerate(tokens))


def every_sequence(steps):
    for size in range(1, steps + 1):
        for tokens in product(range(VOCAB), repeat=size):
            if END not in tokens[:-1] and (tokens[-1] == END or size == steps):
                yield tokens


def holds(tokens, phrase):
    return bytes(phrase) in bytes(tokens)


def table(phrases):
    rows = [[*each, -1, -1, -1][:3] for each in [*phrases, ()][:2]]
    return np.array([rows], np.int32)


def assert_same(found, expected):
    assert [tokens for tokens, _ in found] == [tokens for tokens, _ in expected]
    assert [s for _, s in found] == pytest.approx([s for _, s in expected], abs=1e-4)


def plain_diverse_search(toy, groups, size, penalty, steps):
    live, finished = [[((), 0.0)]] * groups, []
    for t in range(1, steps + 1):
        taken = []
        for group, beams in enumerate(live):
            grown = [
                (
                    (*old, x),
                    score + log_p(toy, (*old, x)) - log_p(toy, old) - penalty * taken.count(x),
                )
                for old, score in beams
                for x in range(VOCAB)
            ]
            grown.sort(key=lambda pair: -pair[1])
            going_on = [pair for pair in grown if pair[0][-1] != END and t < steps]
            finished += [pair for pair in grown[:size] if pair not in going_on]
            live[group] = going_on[:size]
            taken += [tokens[-1] for tokens, _ in live[group]]
    return sorted(finished, key=lambda pair: -pair[1])


@pytest.mark.parametrize(("groups", "size"), [(3, 1), (2, 2)])
def test_diverse_beams(groups, size):
    for seed, penalty in product(range(5), (0.3, 2.0)):
        toy, parts = Toy.random(seed), {"stopping": Never(), "keep": 32}
        search = make_search(Likelihood(0.0), groups * size, 5, **parts)
        [found] = run(toy, search.replace(pruning=Diverse(groups, penalty)))
        assert_same(found, plain_diverse_search(toy, groups, size, penalty, 5))


def test_groups_must_be_equal():
    with pytest.raises(AttawareError, match="4 beams do not make 3"):
        run(Toy.random(0), make_search(Likelihood(), 4, 5, pruning=Diverse(3, 1.0)))


PHRASES = [[(1,)], [(2, 3)], [(1, 1, 2)], [(1, 2), (2, 3)], [(3,), (1, 2, 1)], [(1, 2), (1, 3)]]


@pytest.mark.parametrize("phrases", PHRASES)
def test_a_wide_search_finds_the_best_sequences_with_the_phrases(phrases):
    for toy in map(Toy.random, range(3)):
        search = make_search(Likelihood(0.0), 27, 4, stopping=Never())
        [found] = run(toy, search.replace(pruning=Require(table(phrases))))
        wanted = [x for x in every_sequence(4) if all(holds(x, each) for each in phrases)]
        expected = sorted(((x, log_p(toy, x)) for x in wanted), key=lambda pair: -pair[1])
        assert_same(found[:8], expected[:8])


@pytest.mark.parametrize(("beams", "groups"), [(1, 0), (2, 0), (4, 2)])
def test_a_narrow_search_always_writes_the_phrases(beams, groups):
    for seed, phrases in product(range(4), PHRASES):
        pruning = Require(table(phrases))
        pruning = Diverse(groups, 1.0, pruning) if groups else pruning
        steps = sum(map(len, phrases))  # No room to spare.
        search = make_search(Likelihood(), beams, 4, pruning=pruning).replace(max_steps=steps)
        [found] = run(Toy.random(seed), search)
        assert found
        assert all(holds(tokens, each) for tokens, _ in found for each in phrases)


class SumAtMost(PlugIn):
    most: int

    def init(self, documents, beams):
        return jnp.zeros((documents, beams), jnp.int32)

    def __call__(self, log_probs, step, total):
        total += jnp.take_along_axis(step.tokens, step.t[..., None] - 1, axis=-1)[..., 0]
        return jnp.where(
            total[..., None] + jnp.arange(VOCAB) > self.most, -jnp.inf, log_probs
        ), total


def test_a_constraints_state_follows_its_beam():
    toy, parts = Toy.random(0), {"stopping": Never(), "constraints": (SumAtMost(5),)}
    [found] = run(toy, make_search(Likelihood(0.0), 27, 4, **parts))
    allowed = ((x, log_p(toy, x)) for x in every_sequence(4) if sum(x) <= 5)
    assert_same(found[:20], sorted(allowed, key=lambda pair: -pair[1])[:20])
    sampling = Sampling(64, 4, END, END, 4, jax.random.key(0), parts["constraints"])
    drawn = jax.jit(sample)(toy, sampling, cache_for([1], 64))
    sums = (drawn.tokens * (np.arange(4) < drawn.length[..., None])).sum(axis=-1)
    assert sums.max() == 5


def test_a_budget_of_the_wrong_shape_is_refused_and_one_of_zeros_changes_nothing():
    toy = Toy.random(0)
    for shape in ((SOURCE,), (1, SOURCE + 1), (2, SOURCE)):
        with pytest.raises(AttawareError, match=r"needs \(1, 3\)"):
            run(toy, make_search(AttentionAware(np.ones(shape), 1.0, 1.0), 2, 5))
    [found] = run(toy, make_search(AttentionAware(np.zeros((1, SOURCE)), 1.0, 0.0), 2, 5))
    [plain] = run(toy, make_search(Likelihood(), 2, 5))
    assert [tokens for tokens, _ in found] == [tokens for tokens, _ in plain]
