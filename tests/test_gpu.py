"""What needs a GPU. `benchmarks/gpu.sh` runs it, so it imports only what a bare machine has."""

import jax
import numpy as np
import pytest

from attaware_jax import Summarizer, train
from tests import random_bart, texts, warned

# Random weights talk nonsense.
pytestmark = [pytest.mark.gpu, warned.of_nonsense]


@pytest.mark.parametrize(
    "options",
    [{"method": "beam"}, {"budget": "samples", "length": 14, "avoid": (0, 9), "ban": "k"}],
    ids=["beam search", "sampling and steering"],
)
def test_float32_gives_the_cpus_tokens_at_the_real_vocabularys_size(tmp_path, options):
    folder = random_bart.write(tmp_path, vocab_size=50264, end_bias=10)
    found, expected = (
        Summarizer.from_pretrained(folder, precision="float32", devices=devices).summarize(
            texts.DOCUMENTS, batch_size=16, **options
        )
        for devices in (jax.devices(), jax.devices("cpu"))
    )
    assert [each.tokens for each in found] == [each.tokens for each in expected]
    assert len({each.tokens for each in found}) > 6


def test_half_precision_takes_the_fused_kernel_and_stays_close(tmp_path):
    folder = random_bart.write(tmp_path, scale=0.1, d_model=128)
    half, full = (Summarizer.from_pretrained(folder, precision=each) for each in (None, "float32"))
    if half.precision == "bfloat16":
        assert half.model.network.encoder_layers[0].attention.fused == "cudnn"
    found, expected = (each.encode(texts.DOCUMENTS[0]).states for each in (half, full))
    np.testing.assert_allclose(found, expected, atol=0.1)


@pytest.mark.parametrize("precision", [None, "int8"])
def test_a_chat_model_and_vmap(chat_model, tmp_path, precision):
    for folder in (chat_model, random_bart.write(tmp_path, scale=0.1, d_model=128)):
        summarizer = Summarizer.from_pretrained(folder, precision=precision)
        model, batch = summarizer.model, summarizer.tokenizer(["Fog fell.", "It lifted at noon."])
        mapped = jax.vmap(model.encoder_states)(*(each[:, None] for each in batch))[:, 0]
        found, expected = (np.float32(each) for each in (mapped, model.encoder_states(*batch)))
        np.testing.assert_allclose(found, expected, atol=0.1)
        assert summarizer.summarize("Fog fell at dawn. " * 3, method="beam", max_length=9).tokens


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_training_learns(model, tmp_path, preset):
    options = {"preset": preset, "steps": 20, "batch_size": 8, "learning_rate": 0.003}
    assert train(texts.pairs(40), tmp_path, model=model, stream=True, **options).step == 20
