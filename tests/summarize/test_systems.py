"""Each named system against its definition, and `compare` against separate calls."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct
from hypothesis import given
from hypothesis import strategies as st

from attaware_jax import AttawareError, AttawareWarning, Summarizer
from attaware_jax.methods.table import METHODS, resolve
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.scheduler import scheduler
from attaware_jax.search import Step
from attaware_jax.text.agreement import agreements
from tests import warned
from tests.plain import PLAIN
from tests.texts import DOCUMENTS, REFERENCES

TEXT = DOCUMENTS[0]
# With Z = 2: R(1) = −0.45711 and R(2) = −0.04289, whose mean is −0.25. A(2) = 0.75.
LOG_A = np.log(0.75)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"method": "beam"}, -6 / 4),
        ({"method": "length-reward", "weight": 2}, -6 / 4 + 2 * -0.25),
        ({"method": "coverage", "weight": 2}, -6 / 4 + 2 * np.log(0.5)),
        ({"method": "abbreviated", "beta": 4, "gamma": 3}, -6 / 2 + 4 * (LOG_A + 3 * -0.25)),
        ({"beta": 4, "gamma": 3}, (-6 + 4 * 3 * -0.5) / 2),
    ],
)
def test_hand_worked_final_scores(bart, options, expected):
    method = resolve(METHODS[options.get("method", "attention")], options, bart, object())
    scorer, t = method.scorer(method, np.float32([[1, 1, 0]])), np.int32([[2]])
    spent = np.float32([[[1.5, 0.5, 0]]])
    step = Step(t, t + 5, None, spent / 2, spent)
    assert scorer.final(None, step, np.float32([[-6]])).item() == pytest.approx(expected, rel=1e-5)


SYSTEMS = {
    "beam": {"method": "beam"},
    "no minimum": {"method": "beam", "min_length": 0, "length_penalty": 0.5},
    "long": {"method": "beam", "min_length": 20},
    "coverage": {"method": "coverage", "weight": 0.01},
    "length reward": {"method": "length-reward", "weight": 1},
    "abbreviated": {"method": "abbreviated"},
    "oracle, abbreviated": {"method": "abbreviated", "budget": "oracle"},
    "γ = 0": {"gamma": 0},
    "γ = 4": {"gamma": 4},
    "β = 2": {"beta": 2},
}


@pytest.mark.slow
@warned.of_the_cap
@warned.of("reference is ignored")
def test_shared_searches_give_what_fresh_ones_do(summarizer, monkeypatch):
    start, searches = scheduler.first_state, []
    monkeypatch.setattr(
        scheduler, "first_state", lambda *given: searches.append(1) or start(*given)
    )
    together = summarizer.compare(DOCUMENTS, SYSTEMS, reference=REFERENCES)
    assert len(searches) == 3 * len(DOCUMENTS)
    assert len({tuple(each.tokens for each in found) for found in together.values()}) >= 8
    for name, options in SYSTEMS.items():
        alone = summarizer.summarize(DOCUMENTS, reference=REFERENCES, **options)
        for found, expected in zip(together[name], alone, strict=True):
            assert [h.tokens for h in found.hypotheses] == [h.tokens for h in expected.hypotheses]
            assert found.score == pytest.approx(expected.score, rel=1e-5)
            np.testing.assert_allclose(found.spent, expected.spent, atol=1e-6)


def test_a_terminal_reward_of_ones_own(summarizer):
    plain = {h.tokens: h.search_score for h in summarizer.summarize(TEXT, gamma=0).hypotheses}
    own = summarizer.summarize(TEXT, gamma=2, reward=lambda t, z: -jnp.square(t / z - 1))
    reward = -((len(own.tokens) / own.budget.sum() - 1) ** 2)
    assert own.score == pytest.approx(plain[own.tokens] + 12 * 2 * reward, rel=1e-5)


class Shortest(struct.PyTreeNode):
    budget: jax.Array

    def init(self, documents, beams):
        return None

    def step(self, state, step):
        return None, jnp.zeros(step.t.shape)

    def final(self, state, step, score):
        return self.budget.sum(axis=-1, keepdims=True) - step.t


def test_a_scorer_of_ones_own(summarizer):
    summary = summarizer.summarize(TEXT, scorer=Shortest)
    assert summary.score == pytest.approx(summary.budget.sum() - len(summary.tokens), abs=1e-4)


def test_hand_worked_agreements():
    # "a b c" against "a b": unigram F1 4/5, bigram F1 2/3. Against "c": 1/2 and 0.
    found = agreements(["A b, c."], ["a b", "c"])
    assert found == pytest.approx([((4 / 5 + 2 / 3) / 2 + 1 / 4) / 2, 0, 0])


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=6), min_size=1, max_size=5), st.data())
def test_agreements_equal_counting_by_hand(texts, data):
    def f1(left, right):
        return 2 * (Counter(left) & Counter(right)).total() / max(len(left) + len(right), 1)

    def agreement(a, b):
        return (f1(a, b) + f1([*pairwise(a)], [*pairwise(b)])) / 2

    first = data.draw(st.integers(0, len(texts)))
    votes = [
        [agreement(text, texts[j]) for j in range(first, len(texts)) if j != i] or [0]
        for i, text in enumerate(texts)
    ]
    joined = [" ".join(each) for each in texts]
    assert agreements(joined[:first], joined[first:]) == pytest.approx([*map(np.mean, votes)])


@pytest.mark.slow
def test_samples_depend_on_the_seed_and_the_document_alone(summarizer):
    def drawn(summary):
        return sorted(each.tokens for each in summary.hypotheses)

    alone, together = (summarizer.summarize(d, method="mbr") for d in (TEXT, DOCUMENTS[::-1]))
    assert drawn(alone) == drawn(together[-1])
    assert len(set(drawn(alone))) > 4
    assert drawn(alone) != drawn(summarizer.summarize(TEXT, method="mbr", seed=1))


@pytest.mark.slow
def test_a_few_samples_are_the_first_of_many(summarizer):
    systems = {count: {"method": "mbr", "samples": count} for count in (3, 8)}
    few, many = (
        {h.tokens for h in s.hypotheses} for s in summarizer.compare(TEXT, systems).values()
    )
    alone = summarizer.summarize(TEXT, **systems[3])
    assert {each.tokens for each in alone.hypotheses} == few < many


@pytest.mark.parametrize("budget", ["predictor", "samples"])
@pytest.mark.slow
def test_samples_vote_in_consensus_and_compete_if_the_budget_is_theirs(summarizer, budget):
    systems = {
        "attention": {"budget": budget},
        "mbr": {"method": "mbr", "samples": 8},
        "consensus": {
            "method": "consensus",
            "budget": budget,
            "samples": 8,
            "stopping": "finished",
        },
    }
    systems = {name: each | PLAIN for name, each in systems.items()}
    for searched, sampled, chosen in zip(
        *summarizer.compare(DOCUMENTS, systems).values(), strict=True
    ):
        pool = searched.hypotheses + (sampled.hypotheses if budget == "samples" else ())
        assert sorted(h.tokens for h in chosen.hypotheses) == sorted(h.tokens for h in pool)
        votes = [h.text for h in sampled.hypotheses] + [""] * (8 - len(sampled.hypotheses))
        scores = agreements([h.text for h in searched.hypotheses], votes)
        usable = [s for s, h in zip(scores, pool, strict=False) if h.text]
        assert chosen.score == pytest.approx(max(usable))


@pytest.mark.slow
def test_consensus_searches_on_past_the_budgets_length(terse):
    budget = np.ones(len(terse.encode(TEXT).source_tokens))
    options = {"budget": 60 * budget / budget.sum(), "method": "consensus", "samples": 1}
    options["preset"] = "paper"
    early, late = (
        {each.tokens for each in terse.summarize(TEXT, **options, stopping=rule).hypotheses}
        for rule in ("finished", None)
    )
    assert max(map(len, early)) < max(map(len, late)) <= 78
    assert len(early) < len(late) <= 16


@pytest.mark.slow
def test_a_model_with_no_predictor_uses_its_samples_and_says_so(model, summarizer):
    with pytest.warns(AttawareWarning, match="its own samples"):
        found = Summarizer.from_pretrained(model, precision="float32").summarize(DOCUMENTS)
    drawn = []

    def noting(hypotheses, context):
        drawn.append((context.document, np.mean([h.spent for h in context.samples], axis=0)))
        return [0] * len(hypotheses)

    summarizer.summarize(DOCUMENTS, method="mbr", samples=8, ranker=noting)
    means = [dict(drawn)[each] for each in DOCUMENTS]
    budgets = [mean * min(1, len(mean) / mean.sum()) for mean in means]
    np.testing.assert_allclose(np.hstack([s.budget for s in found]), np.hstack(budgets), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "ignored"), [({"method": "beam", "beta": 3}, "beta"), ({"samples": 3}, "samples")]
)
def test_an_option_with_no_effect_warns(summarizer, options, ignored):
    with pytest.warns(AttawareWarning, match=f"ignores {ignored}") as caught:
        summarizer.summarize(TEXT, **options)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("systems", [{}, ["beam"], {"beam": "beam"}])
def test_systems_must_be_a_dict_of_dicts(summarizer, systems):
    with pytest.raises(AttawareError, match="as a dict"):
        summarizer.compare(TEXT, systems)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (4, 12, 1.5, 3, True, 0, 142, 1)),
        ({"preset": "paper"}, (4, 12, 1.5, 0, True, 0, 152, 1)),
        ({"budget": "oracle"}, (4, 100, 1, 3, True, 0, 142, 1)),
        ({"method": "beam"}, (6, None, None, 2, False, 56, 142, 2)),
    ],
)
def test_each_methods_settings(options, expected):
    checkpoint = GenerationConfig(
        2, 2, num_beams=6, min_length=56, max_length=142, no_repeat_ngram_size=2, length_penalty=2
    )
    model = SimpleNamespace(generation=checkpoint, config=SimpleNamespace(positions=1024))
    method = METHODS[options.get("method", "attention")]
    config = resolve(method, options, model, object(), "preset" in options)
    names = "beams beta gamma no_repeat_ngram_size ban_bos min_length max_length length_penalty"
    assert tuple(getattr(config, name) for name in names.split()) == expected
