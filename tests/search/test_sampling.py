import jax
import numpy as np
import pytest

from attaware_jax import make_sampling
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.search import MinSteps, Sampling, TopP, sample
from attaware_jax.search.loop import likeliest
from tests.search import toy
from tests.search.toy import END, SOURCE, Toy

_sample = jax.jit(sample, static_argnums=3)


def draw(model, documents, count=6, steps=6, **options):
    keys = np.uint32([[7, document] for document in documents])
    sampling = Sampling(count, steps, END, END, steps, keys, **options)
    return jax.device_get(_sample(model, sampling, toy.cache_for(documents, count), SOURCE))


def test_first_tokens_follow_the_truncated_distribution():
    model = Toy.random(0)
    model.probabilities[:] = [0.2, 0.5, 0.25, 0.05]
    found = draw(model, [1], count=4000, steps=1, epsilon=0.1, constraints=(MinSteps(END, 2),))
    shares = np.bincount(found.tokens[0, :, 0], minlength=4) / 4000
    assert shares.tolist() == pytest.approx([0, 2 / 3, 1 / 3, 0], abs=0.025)


def test_spent_attention_and_scores_stop_at_each_samples_end():
    model = Toy.random(1)
    found = jax.tree.map(lambda array: array[0], draw(model, [1]))
    assert len(set(found.length.tolist())) > 1
    for rank, (tokens, score) in enumerate(toy.listed(found)):
        rows = [model.row(1, tokens[:t]) for t in range(len(tokens))]
        np.testing.assert_allclose(found.spent[rank], model.attention[rows].sum(0), rtol=1e-5)
        assert score == pytest.approx(np.log(model.probabilities[rows, tokens]).mean(), rel=1e-4)
        assert END not in tokens[:-1]
        assert tokens[-1] == END or len(tokens) == 6


def test_a_documents_samples_ignore_its_neighbours():
    model = Toy.random(2)
    together, alone = draw(model, [3, 1, 2]), draw(model, [1])
    found, expected = (toy.listed([x[i] for x in each]) for each, i in ((together, 1), (alone, 0)))
    assert [tokens for tokens, _ in found] == [tokens for tokens, _ in expected]


@pytest.mark.parametrize("levels", [3, 1000])
def test_the_likeliest_of_a_large_vocabulary_equal_a_stable_sorts(levels):
    log_probs = -np.random.RandomState(0).randint(0, levels, (2, 3, 5003)).astype(np.float32)
    log_probs[0, 0, 20:] = -np.inf
    best, tokens = jax.jit(likeliest, static_argnums=1)(log_probs, 50)
    np.testing.assert_array_equal(tokens, np.argsort(-log_probs, stable=True)[..., :50])
    np.testing.assert_array_equal(best, -np.sort(-log_probs)[..., :50])


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [0, 9, 30, 60]),
        ({"epsilon": 0}, [1, 9, 30, 60]),
        ({"constraints": [TopP(1.0)]}, [1, 9, 30, 60]),
        ({"temperature": 2}, np.sqrt([1, 9, 30, 60])),
        ({"top_k": 2}, [0, 0, 30, 60]),
        ({"top_p": 0.95}, [0, 9, 30, 60]),
        ({"min_p": 0.6}, [0, 0, 0, 60]),
        ({"temperature": 2, "min_p": 0.6}, np.sqrt([0, 0, 30, 60])),
    ],
)
def test_hand_worked_distributions(options, weights):
    model, generation = Toy.random(0), GenerationConfig(END, END, max_length=2)
    model.probabilities[:] = [0.01, 0.09, 0.3, 0.6]
    sampling = make_sampling(generation, jax.random.key(0), **options).replace(beams=4000)
    tokens = jax.jit(sample)(model, sampling, toy.cache_for([1], 4000)).tokens[0, :, 0]
    shares = np.bincount(tokens, minlength=4) / 4000
    assert shares == pytest.approx(np.divide(weights, sum(weights)), abs=0.025)
    assert (shares > 0).tolist() == [each > 0 for each in weights]
