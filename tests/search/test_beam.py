import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct

from attaware_jax.models.placement import Placement
from attaware_jax.scheduler.pool import Flattened, Pool, idle_copies
from attaware_jax.search import PlugIn, beam, beam_search
from attaware_jax.search.loop import State
from attaware_jax.search.programs import shape_of
from attaware_jax.search.scorers import AttentionAware, Likelihood
from attaware_jax.search.stopping import NoPossibleGain
from tests.search import toy
from tests.search.toy import END, SOURCE, VOCAB, Toy, make_search, running_score

BUDGET = [2.0, 0.3, 1.2]


def attention_aware(beta=4.0, gamma=1.5, budgets=(BUDGET,)):
    return AttentionAware(np.float32(budgets), beta, gamma)


def assert_same(found, expected):
    assert [tokens for tokens, _ in found] == [tokens for tokens, _ in expected]
    assert [score for _, score in found] == pytest.approx([s for _, s in expected], rel=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_a_beam_that_holds_everything_finds_the_brute_force_ranking(seed):
    model, steps = Toy.random(seed), 4
    everything = [
        tokens
        for length in range(1, steps + 1)
        for tokens in itertools.product(range(VOCAB), repeat=length)
        if END not in tokens[:-1] and (tokens[-1] == END or length == steps)
    ]
    scored = [(t, running_score(model, 1, t, BUDGET, 4.0, 1.5) / len(t)) for t in everything]

    [found] = toy.run(model, make_search(attention_aware(), len(everything), steps))

    assert_same(found, sorted(scored, key=lambda pair: -pair[1]))


def test_pruning_equals_plain_python_where_the_attention_score_changes_the_survivors():
    changed = 0
    for seed in range(20):
        model = Toy.random(seed)
        score_of = partial(running_score, model, 1, budget=BUDGET, gamma=1.5)
        expected, survivors = toy.plain_beam_search(partial(score_of, beta=4.0), 2, 7)
        _, unguided = toy.plain_beam_search(partial(score_of, beta=0.0), 2, 7)
        changed += any(a != b for a, b in zip(survivors, unguided, strict=False))

        assert_same(toy.run(model, make_search(attention_aware(), 2, 7))[0], expected)
    assert changed >= 10


@pytest.mark.parametrize("seed", range(5))
def test_beta_zero_is_exactly_beam_search(seed):
    model = Toy.random(seed)
    plain = toy.run(model, make_search(Likelihood(), 2, 7))
    assert toy.run(model, make_search(attention_aware(beta=0.0), 2, 7)) == plain


@pytest.mark.parametrize("seed", range(5))
def test_one_beam_is_greedy_search(seed):
    model, tokens = Toy.random(seed), ()
    while END not in tokens and len(tokens) < 7:
        tokens += (int(model.probabilities[model.row(1, tokens)].argmax()),)
    assert toy.run(model, make_search(attention_aware(), 1, 7))[0][0][0] == tokens


def test_gamma_only_reranks_the_finished_hypotheses():
    reranked = 0
    for seed in range(10):
        low, high = (
            toy.run(Toy.random(seed), make_search(attention_aware(gamma=gamma), 2, 7))[0]
            for gamma in (0.0, 3.0)
        )
        assert dict(low).keys() == dict(high).keys()
        reranked += low[0][0] != high[0][0]
    assert reranked


def test_documents_that_finish_early_are_frozen_while_the_others_go_on():
    model, documents = Toy.random(0), range(1, 7)
    together = toy.run(model, make_search(Likelihood(), 2, 7), documents)
    assert len({max(len(tokens) for tokens, _ in found) for found in together}) > 2
    for document, found in zip(documents, together, strict=True):
        assert_same(found, toy.run(model, make_search(Likelihood(), 2, 7), [document])[0])


def test_spent_attention_follows_its_beam_and_stops_at_the_end_token():
    model, search = jax.device_put(Toy.random(3)), make_search(attention_aware(), 3, 7)
    with jax.numpy_dtype_promotion("strict"):
        found = jax.jit(beam.beam_search, static_argnums=3)(
            model, search, toy.cache_for([1], 3), SOURCE
        )
    found = jax.tree.map(lambda array: array[0], found)
    for rank, (tokens, _) in enumerate(toy.listed(found)):
        rows = np.array([model.row(1, tokens[:t]) for t in range(len(tokens))])
        np.testing.assert_allclose(found.spent[rank], model.attention[rows].sum(0), rtol=1e-5)
        assert END not in tokens[:-1]
        assert found.hit_cap[rank] == (len(tokens) == 7)


def test_the_bound_rule_finds_what_short_hypotheses_hide():
    gains = []
    for seed in range(20):
        search = make_search(Likelihood(), 2, 7)
        early = toy.run(Toy.random(seed), search)[0][0][1]
        patient = toy.run(Toy.random(seed), search.replace(stopping=NoPossibleGain(1.0)))[0][0][1]
        never = toy.run(Toy.random(seed), search.replace(stopping=NeverStop()))[0][0][1]
        assert patient == never
        gains.append(patient - early)
    assert min(gains) == 0 < max(gains)


class NeverStop(struct.PyTreeNode):
    def __call__(self, progress):
        return jnp.zeros_like(progress.t, bool)


class CountOnes(struct.PyTreeNode):
    """A scorer with state of its own: the final score is the number of 1s before the last token."""

    def init(self, documents, beams):
        return {"ones": jnp.zeros((documents, beams))}

    def step(self, state, step):
        last = jnp.take_along_axis(step.tokens, step.t[..., None] - 1, axis=-1)[..., 0]
        return {"ones": state["ones"] + (last == 1)}, jnp.zeros(step.t.shape)

    def final(self, state, step, score):
        return state["ones"]


def test_a_scorers_own_state_follows_the_beams():
    search = make_search(CountOnes(), 3, 7, stopping=NeverStop())
    found = [pair for each in toy.run(Toy.random(0), search, range(5)) for pair in each]
    assert [score for _, score in found] == [tokens[:-1].count(1) for tokens, _ in found]
    assert max(score for _, score in found) > 1


@pytest.mark.parametrize("driver", [None, ThreadPoolExecutor(1)], ids=["in turns", "overlapped"])
@pytest.mark.parametrize(("slots", "group"), [(3, 1), (4, 2), (8, 1)])
def test_refilled_slots_give_each_document_the_result_it_has_alone(slots, group, driver):
    model, count = Toy.random(0), 11
    budgets = np.random.RandomState(0).uniform(0.2, 2.5, (count + 1, SOURCE))
    placement = Placement(jax.devices()[:1])
    pool, results = Pool(Flattened.of(model), placement, driver, slots), []
    for first in range(0, count, group):
        documents = range(first, first + group)
        search = make_search(attention_aware(budgets=budgets[documents]), 2, 7)
        state = search.init(toy.cache_for(documents, 2), SOURCE)
        results += pool.admit(
            {i: each for i, each in enumerate(documents) if each < count}, search, state
        )
    results += pool.drain()

    assert sorted(document for document, _ in results) == list(range(count))
    for document, found in results:
        search = make_search(attention_aware(budgets=budgets[[document]]), 2, 7)
        assert_same(toy.listed(found), toy.run(model, search, [document])[0])


def test_either_of_two_end_tokens_finishes_a_beam():
    model, ends = Toy.random(0), (END, 3)
    everything = [
        tokens
        for length in (1, 2, 3)
        for tokens in itertools.product(range(VOCAB), repeat=length)
        if not set(tokens[:-1]) & set(ends) and (tokens[-1] in ends or length == 3)
    ]
    search = make_search(Likelihood(), len(everything), 3).replace(end_token=ends)
    assert sorted(dict(toy.run(model, search)[0])) == sorted(everything)


def test_plug_ins_with_as_many_fields_never_share_a_program():
    def alike(_):
        return type("Plug", (struct.PyTreeNode,), {"__annotations__": {"value": int}})

    placement, state = Placement(jax.devices()[:1]), State(*[np.zeros(1, bool)] * 2, *[None] * 3)
    for plug_in in map(alike, range(300)):
        search = make_search(plug_in(1), 2, 7)
        found, _ = idle_copies(shape_of(search), placement, 1).eval_shape((search, state))
        assert type(found.scorer) is plug_in


def test_a_decoder_needs_neither_attention_nor_reorder():
    class Plain(PlugIn):
        inner: Toy

        def step(self, cache, tokens, position):
            logits, _, rows = self.inner.step(cache["rows"], tokens, position)
            return logits, {"index": cache["index"] + 1, "rows": rows}

    model, search = Toy.random(3), toy.make_search(Likelihood(1.0), 3, 5)
    cache = {"index": np.int32(0), "rows": toy.cache_for([1], 3)}
    found = jax.jit(beam_search)(Plain(model), search, cache)
    [expected] = toy.run(model, search)
    assert [t for t, _ in toy.listed([x[0] for x in found])] == [t for t, _ in expected]
