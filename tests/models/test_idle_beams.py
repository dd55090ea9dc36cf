import jax
import numpy as np
import pytest
from flax import struct

import attaware_jax as aa
from attaware_jax.search import beam_search, sample
from tests import random_bart, texts


class EveryBeam(struct.PyTreeNode):
    """Hides `only_for` from the loop."""

    model: aa.Model

    def step(self, *arguments):
        return self.model.step(*arguments)

    def reorder(self, *arguments):
        return self.model.reorder(*arguments)


@pytest.mark.slow
@pytest.mark.parametrize("run", [beam_search, sample])
def test_skipping_finished_beams_and_samples_changes_no_result(tmp_path, run):
    sizes = {"d_model": 512, "encoder_layers": 1, "decoder_layers": 1}
    model, tokenizer = aa.load(random_bart.write(tmp_path, scale=0.05, end_bias=6, **sizes))
    source = model.encode(*tokenizer(texts.DOCUMENTS[:4]))
    loop = aa.make_sampling(model.generation, jax.random.key(0), samples=8)
    if run is beam_search:
        loop = aa.checkpoint_search(model.generation, beams=8)
        loop = loop.replace(max_steps=np.array([30, 4, 12, 20]))
    cache = model.init_cache(source, loop)
    found, expected = (jax.jit(run)(each, loop, cache) for each in (model, EveryBeam(model)))
    is_used = np.isfinite(expected.score)
    assert len(set(expected.length[is_used].tolist())) > 3
    np.testing.assert_array_equal(found.tokens[is_used], expected.tokens[is_used])
    np.testing.assert_allclose(found.score, expected.score, rtol=1e-5)


def test_samples_that_outgrow_their_usual_slots_agree_with_teacher_forcing(bart, tokenizer):
    source = bart.encode(*tokenizer(texts.DOCUMENTS[:1]))
    lengths = {"min_length": 90, "max_length": 96}
    loop = aa.make_sampling(bart.generation, jax.random.key(0), samples=2, **lengths)
    found = jax.jit(sample)(bart, loop, bart.init_cache(source, loop))
    for tokens, length, spent in zip(found.tokens[0], found.length[0], found.spent[0], strict=True):
        expected = bart.attention(source, tokens[None, :length])[0].sum(axis=0)
        np.testing.assert_allclose(spent, expected, atol=1e-3)
