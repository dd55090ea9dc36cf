import numpy as np
import pytest

from attaware_jax.budgets.oracle import as_the_model_writes, decoder_inputs
from attaware_jax.models.pretrained import load_pretrained
from attaware_jax.training.targets import TokenPair, compute_examples
from tests import random_bart
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS, REFERENCES


def test_references_are_brought_to_the_models_form():
    stored = "It cost $3.5m .\nThe .22 rifle  was sold ."
    assert as_the_model_writes(stored) == "It cost $3.5m. The .22 rifle was sold."


def test_the_oracle_sums_attention_over_the_steps_that_generation_would_take(
    summarizer, pretrained, numpy_bart
):
    summaries = summarizer.summarize(DOCUMENTS, budget="oracle", reference=REFERENCES)
    for summary, reference in zip(summaries, REFERENCES, strict=True):
        generated = pretrained.tokenizer.source(reference, 128).tokens
        _, attention = numpy_bart.decode(summary.source_tokens, [EOS, *generated[:-1]])
        np.testing.assert_allclose(summary.budget, attention.sum(axis=0), atol=1e-4)
        assert summary.budget.sum() == pytest.approx(len(generated), abs=1e-3)


def test_a_reference_longer_than_the_decoder_is_cut(pretrained):
    inputs = decoder_inputs(pretrained, "long " * 100)
    assert (len(inputs), *inputs[:2]) == (127, EOS, BOS)


@pytest.mark.parametrize(("forced_first", "steps"), [(BOS, 2), (None, 1)])
def test_the_predictors_inputs_cannot_leak_the_reference(tmp_path, forced_first, steps):
    folder = random_bart.write(tmp_path, generation={"forced_bos_token_id": forced_first})
    pretrained = load_pretrained(folder, "float32")
    pairs = [TokenPair.of(pretrained, DOCUMENTS[0], text) for text in ("One way.", "Another.")]
    first, second = compute_examples(pretrained, pairs)
    assert first.opening.shape == (len(DOCUMENTS[0]) + 2, steps)
    np.testing.assert_allclose(first.opening, second.opening, atol=1e-7)
    assert np.abs(first.budget - second.budget).max() > 1e-3
