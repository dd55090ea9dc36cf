"""`train` with the user's own network, optimiser and pooling."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from attaware_jax import AttawareError, Predictor, Summarizer, train
from tests import texts, warned

pytestmark = warned.of_the_cap


class Stacked(nnx.Module):
    def __init__(self, seed=0):
        rngs = nnx.Rngs(seed)
        self.layers = nnx.Sequential(nnx.Linear(16, 8, rngs=rngs), nnx.Linear(8, 1, rngs=rngs))

    def __call__(self, features):
        return jnp.exp(self.layers(features.states)[..., 0] / 4 - 1) * features.mask


def fit(model, folder, **options):
    return train(texts.pairs(16), folder, model=model, validation=texts.PAIRS[:8], **options)


@pytest.mark.slow
def test_it_learns_is_saved_and_resumes_only_as_it_began(model, bart, tokenizer, tmp_path):
    network, before = Stacked(), jax.tree.leaves(Stacked())
    options = {"network": network, "optimizer": optax.adam(0.03), "steps": 20}
    result = fit(model, tmp_path, **options)
    assert result.step == 20
    assert result.length_miss < 8
    assert all(map(np.array_equal, jax.tree.leaves(network), before))

    other = Stacked(seed=1)
    loaded, source = Predictor.load(tmp_path, bart, network=other), bart.encode(*tokenizer("A b."))
    np.testing.assert_array_equal(loaded(bart, source), result.predictor(bart, source))
    assert all(map(np.array_equal, jax.tree.leaves(other), jax.tree.leaves(Stacked(seed=1))))
    summary = Summarizer.from_pretrained(model, predictor=loaded).summarize("A b.")
    np.testing.assert_allclose(summary.budget, loaded(bart, source)[0, :6], rtol=1e-3)
    with pytest.raises(AttawareError, match="network of your own"):
        Summarizer.from_pretrained(model, predictor=tmp_path)

    assert fit(model, tmp_path, **options) == result
    for name, changed in {"optimizer": optax.adam(0.1), "network": Stacked(seed=1)}.items():
        with pytest.raises(AttawareError, match=f"another training run: {name} was"):
            fit(model, tmp_path, **options | {name: changed})


@pytest.mark.slow
def test_other_heads_get_targets_of_their_own(model, tmp_path):
    options = {"steps": 2, "cache": tmp_path / "cache"}
    every, one = (fit(model, tmp_path / str(p), pooling=p, **options) for p in (None, [(1, 2)]))
    assert len(list((tmp_path / "cache").iterdir())) == 2
    assert every.overlap != one.overlap
    assert Summarizer.from_pretrained(model, predictor=one.folder).model.pooling == ((1, 2),)


def test_what_would_be_ignored_is_refused(model, tmp_path):
    with pytest.raises(AttawareError, match="dropout"):
        fit(model, tmp_path, network=nnx.Dropout(0.1, rngs=nnx.Rngs(0)))
    with pytest.raises(AttawareError, match="own learning rate"):
        fit(model, tmp_path, optimizer=optax.sgd(1), learning_rate=2)
