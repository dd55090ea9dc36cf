import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attaware_jax.search import LengthRule, PastLength, Progress, TokenKinds, constraints
from attaware_jax.search.length import OfferStop
from attaware_jax.search.loop import Step
from attaware_jax.search.openings import Propose
from attaware_jax.search.scorers import AttentionAware, attention_score, mean_length_reward


def test_the_hand_worked_attention_scores():
    spent = jnp.cumsum(jnp.array([[0.5, 0.5], [1, 0]]), axis=0)
    assert attention_score(spent, jnp.ones(2), jnp.array([1, 2])).tolist() == [1, 0.75]


@given(
    seed=st.integers(0, 2**31),
    t=st.integers(1, 200),
    budget=st.lists(st.floats(0, 50), min_size=5, max_size=5).filter(lambda b: sum(b) > 0.01),
)
def test_the_attention_score_is_one_minus_the_overspend_per_step(seed, t, budget):
    spent = np.random.RandomState(seed).dirichlet(np.ones(5), t).sum(axis=0)
    score = float(attention_score(spent, np.array(budget), t))
    assert score == pytest.approx(1 - np.maximum(spent - budget, 0).sum() / t, abs=1e-5)
    assert 0 < score <= 1 + 1e-6


@given(st.floats(2, 400))
def test_the_mean_length_reward_peaks_at_the_budgets_sum(length):
    t = np.arange(1.0, 800)
    mean = np.cumsum(-np.abs(t - length / np.sqrt(2) - 0.5) / length) / t
    np.testing.assert_allclose(mean_length_reward(t, length), mean, rtol=1e-4, atol=1e-6)
    assert abs(t[mean.argmax()] - length) <= 1


def step_with(tokens, t, max_steps=9, spent=None):
    one = np.ones((1, 1), np.int32)
    return Step(t * one, max_steps * one, jnp.array([[tokens]]), spent, spent)


def test_attention_wholly_outside_the_budget_gives_a_finite_score():
    scorer = AttentionAware(jnp.array([[0.0, 3.0]]), 12.0, 1.5)
    _, bonus = scorer.step(scorer.init(1, 1), step_with([0], 1, spent=jnp.array([[[1.0, 0.0]]])))
    assert -np.inf < bonus.item() < -100


def banned(constraint, step):
    return set(np.flatnonzero(_apply(constraint, step)[0, 0] == -np.inf))


@jax.jit
def _apply(constraint, step):
    return constraint(jnp.full((1, 1, 4), -1.0), step)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 12])
@given(tokens=st.lists(st.integers(0, 2), min_size=10, max_size=10), t=st.integers(1, 9))
def test_blocking_bans_exactly_the_repeats_and_never_reads_padding(n, tokens, t):
    written = tokens[:t]
    seen = [written[i : i + n] for i in range(t - n + 1)]
    expected = {token for token in range(4) if [*written, token][-n:] in seen}
    assert banned(constraints.NoRepeatedNgram(n), step_with(tokens, t)) == expected


@pytest.mark.parametrize(
    ("constraint", "by_step"),
    [
        (constraints.MinSteps(2, 3), [{2}, {2}, set()]),
        (constraints.BanAfterFirst(0), [set(), {0}, {0}]),
        (constraints.ForceFirst(0), [{1, 2, 3}, set(), set()]),
        (constraints.MinSteps((1, 2), 2), [{1, 2}, set(), set()]),
        (constraints.ForcePrefix(np.int32([[3, 1]])), [{0, 1, 2}, {0, 2, 3}, set()]),
        (constraints.ForceLast(2), [set(), set(), {0, 1, 3}]),
    ],
)
def test_each_constraint_acts_at_its_own_steps(constraint, by_step):
    assert [banned(constraint, step_with([0] * 4, t, max_steps=3)) for t in (1, 2, 3)] == by_step


def test_a_forced_token_scores_zero():
    assert _apply(constraints.ForceFirst(1), step_with([0] * 4, 1))[0, 0, 1] == 0


def test_the_repetition_penalty_counts_a_written_token_once_and_never_reads_padding():
    found = _apply(constraints.RepetitionPenalty(1.5), step_with([2, 1, 1, 3], t=3))
    assert found[0, 0].tolist() == [-1, -1.5, -1.5, -1]


PIECES = ["", " in", " U", "S", "s", " Mr", ".", '"', " 3", "5", " Then"]
KINDS = TokenKinds.of(PIECES, (0,))


@pytest.mark.parametrize(
    ("written", "likeliest", "earliest", "may_end"),
    [
        (" in|.", " Then", 3, True),
        (" in|.", " Then", 4, False),
        (" in|s|.", " Then", 0, True),
        (' in|.|"', " Then", 0, True),
        (" in|.", '"', 0, False),
        (" 3|.", " Then", 0, True),
        (" 3|.", "5", 0, False),
        (" U|.|S|.", " Then", 0, False),
        (" U|.|S|.", "", 0, False),
        (" Mr|.", " Then", 0, False),
        (" in", " Then", 0, False),
        (" in", "", 0, True),
        ("", "", 0, False),
    ],
)
def test_where_a_sentence_may_end(written, likeliest, earliest, may_end):
    tokens = [0, *map(PIECES.index, written.split("|"))]
    log_probs = jnp.full((1, 1, len(PIECES)), -9.0).at[..., PIECES.index(likeliest)].set(-1)
    step = step_with(tokens + [0] * (6 - len(tokens)), len(tokens))
    found = _call(LengthRule(KINDS, max(2 * earliest, 1)), log_probs, step)
    is_early = earliest > len(tokens) or not written
    assert found[0, 0, 0] == (0 if may_end else -np.inf if is_early else log_probs[0, 0, 0])
    np.testing.assert_array_equal(found[..., 1:], log_probs[..., 1:])


@pytest.mark.parametrize(
    ("asked", "log_prob", "expected"),
    [(2, -4, 0), (2, -5, -5), (2, -np.inf, -np.inf), (2.5, -4, -2), (2.5, -1, -1), (9, -4, -4)],
)
def test_a_plausible_stop_costs_no_more_than_its_miss_in_length(asked, log_prob, expected):
    step = step_with([1, 2, 3, 1, 1, 1], t=4)  # "US in", after a start token that opens a word.
    log_probs = jnp.full((1, 1, len(PIECES)), log_prob, float)
    found = _call(OfferStop(LengthRule(KINDS, asked, "words")), log_probs, step)
    np.testing.assert_allclose(found, log_probs.at[..., PIECES.index(".")].set(expected), 1e-6)


@pytest.mark.parametrize(
    ("written", "offered"),
    [
        (" in", []),
        (" in|.", [" 3"]),
        (" in|.| 3", ["5"]),
        (" in| 3", []),
        (" in|.| 3|5", ["s"]),
        (" 3|5|s|.", []),
        (" U|S| in|.", []),
    ],
)
def test_a_wanted_sentence_is_offered_at_a_sentence_end_until_it_is_said(written, offered):
    tokens = [0, *map(PIECES.index, written.split("|"))]
    openings, own = np.int32([[[8, 9, 4], [-1] * 3]]), np.int32([[[2, 3, -1], [-1] * 3]])
    log_probs = jnp.full((1, 1, len(PIECES)), -9.0).at[..., -1].set(-1)
    step = step_with(tokens + [0] * (9 - len(tokens)), len(tokens))
    found = _call(Propose(KINDS, openings, own, 0.0), log_probs, step)
    assert [PIECES[token] for token in np.flatnonzero(found[0, 0] == 0)] == offered


@pytest.mark.parametrize(
    ("t", "best", "stops"), [(12, -1, False), (13, -1, True), (13, -np.inf, False)]
)
def test_a_search_stops_at_1_3_times_the_target_once_a_beam_has_finished(t, best, stops):
    progress = Progress(np.int32([t]), None, None, np.float32([[best]]), np.ones((1, 1, 20), int))
    assert PastLength(LengthRule(KINDS, 10.5))(progress).item() == stops


_call = jax.jit(lambda constraint, *arguments: constraint(*arguments))
