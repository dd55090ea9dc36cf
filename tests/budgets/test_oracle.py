import numpy as np
import pytest

from attaware_jax import load
from attaware_jax.training.targets import TokenPair, compute_examples
from tests import random_bart
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS, REFERENCES


def test_the_oracle_sums_attention_over_the_steps_that_generation_would_take(
    summarizer, tokenizer, numpy_bart
):
    summaries = summarizer.summarize(DOCUMENTS, budget="oracle", reference=REFERENCES)
    for summary, reference in zip(summaries, REFERENCES, strict=True):
        generated = tokenizer.tokenize(reference).tokens
        _, attention = numpy_bart.decode(summary.source_tokens, [EOS, *generated[:-1]])
        np.testing.assert_allclose(summary.budget, attention.sum(axis=0), atol=1e-4)
        assert summary.budget.sum() == pytest.approx(len(generated), abs=1e-3)


@pytest.mark.parametrize(("forced_first", "steps"), [(BOS, 2), (None, 1)])
def test_the_predictors_inputs_cannot_leak_the_reference(tmp_path, forced_first, steps):
    folder = random_bart.write(tmp_path, generation={"forced_bos_token_id": forced_first})
    bart, tokenizer = load(folder, precision="float32")
    pairs = [TokenPair.of(bart, tokenizer, DOCUMENTS[0], text) for text in ("One way.", "Another.")]
    first, second = compute_examples(bart, pairs)
    assert first.opening.shape == (len(DOCUMENTS[0]) + 2, steps)
    np.testing.assert_allclose(first.opening, second.opening, atol=1e-7)
    assert np.abs(first.budget - second.budget).max() > 1e-3
