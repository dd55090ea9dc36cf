"""Lowering for accelerators needs no device. The tests marked `gpu` do."""

import re

import jax
import jax.export
import numpy as np
import pytest
from flax import nnx

from attaware_jax import Summarizer, train
from attaware_jax.budgets.networks import Features
from attaware_jax.budgets.predictor import architecture_for
from attaware_jax.methods.plug_ins import PlugIns
from attaware_jax.methods.recipe import Recipe
from attaware_jax.models.pretrained import load_pretrained
from attaware_jax.options import Options
from attaware_jax.search.beam import beam_search
from attaware_jax.training.batches import Batch
from attaware_jax.training.options import TrainingOptions
from attaware_jax.training.plan import Plan
from attaware_jax.training.step import Stepper
from tests import random_bart, texts


def lowered(function, platform, *arguments):
    leaves, tree = jax.tree.flatten(arguments)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(function(*jax.tree.unflatten(tree, leaves))))
    shapes = [jax.ShapeDtypeStruct(np.shape(x), jax.numpy.result_type(x)) for x in leaves]
    program = jax.export.export(flat, platforms=[platform])(*shapes).mlir_module()
    assert not re.search(r"callback|infeed|outfeed|stablehlo\.(send|recv)", program)
    return program


@pytest.mark.parametrize(
    ("platform", "precision"),
    [
        ("cpu", "float32"),
        ("cuda", "float32"),
        ("cuda", "float16"),
        ("cuda", "int8"),
        ("tpu", "bfloat16"),
    ],
)
def test_encoding_and_search_lower_to_one_loop_with_the_platforms_kernels(
    model, platform, precision
):
    pretrained = load_pretrained(model, precision, devices=jax.devices("cpu")[:1])
    tokens, bias = np.zeros((2, 64), np.int32), np.zeros((2, 64), np.float32)
    recipe = Recipe.resolve(Options(), pretrained).aimed_at(20)

    def summarize(model, search, tokens, bias):
        memory = model.remember(model.encode(tokens, bias), bias, 64)
        return beam_search(model, search, model.init_cache(memory, 4, search.capacity), 64)

    search = PlugIns(pretrained, [recipe] * 2).search(bias + 0.3)
    program = lowered(summarize, platform, pretrained.model, search, tokens, bias)
    # The CPU has a second loop, over the encoder's heads.
    assert program.count("stablehlo.while") == (2 if platform == "cpu" else 1)
    assert ("optimization_barrier" in program) == (platform == "cpu")


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("preset", ["small", "paper"])
def test_the_train_step_lowers(pretrained, platform, preset):
    network = architecture_for(pretrained, preset).build(nnx.Rngs(0))
    stepper = Stepper(network, Plan.resolve(TrainingOptions(), preset, 100, False))
    features = Features(
        np.ones((2, 64, 16), np.float16), np.ones((2, 64, 2)), np.ones((2, 64), bool)
    )
    batch = Batch(features, np.ones((2, 64)), np.ones(2))
    program = lowered(lambda s, b: stepper.update(s, [b]), platform, stepper.first, batch)
    assert "dot_general" in program


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["attention", "beam"])
def test_float32_gives_the_cpus_tokens(model, predictor, summarizer, method):
    on_cpu = Summarizer.from_pretrained(
        model, predictor=predictor, precision="float32", devices=jax.devices("cpu")
    )
    found, expected = (
        each.summarize(texts.DOCUMENTS, method=method) for each in (summarizer, on_cpu)
    )
    assert [each.tokens for each in found] == [each.tokens for each in expected]


@pytest.mark.gpu
def test_half_precision_takes_the_fused_kernel_and_stays_close(tmp_path):
    folder = random_bart.write(tmp_path, scale=0.1, d_model=128)
    half, full = (Summarizer.from_pretrained(folder, precision=each) for each in (None, "float32"))
    if half.precision == "bfloat16":
        assert half._pretrained.model.encoder_layers[0].attention.fused == "cudnn"
    found, expected = (each.encode(texts.DOCUMENTS[0]).states for each in (half, full))
    np.testing.assert_allclose(found, expected, atol=0.1)


@pytest.mark.gpu
@pytest.mark.parametrize("preset", ["small", "paper"])
def test_training_learns(model, tmp_path, preset):
    options = {"preset": preset, "steps": 20, "batch_size": 8, "learning_rate": 0.003}
    assert train(texts.pairs(40), tmp_path, model=model, stream=True, **options).step == 20
