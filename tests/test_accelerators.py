"""Lowering for accelerators needs no device."""

import re

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax import Features, Predictor, load, make_search, token_kinds
from attaware_jax.models import kernels
from attaware_jax.search import AttentionAware, LengthRule
from attaware_jax.search.beam import beam_search
from attaware_jax.training.batches import Batch
from attaware_jax.training.options import TrainingOptions
from attaware_jax.training.plan import Plan
from attaware_jax.training.step import Stepper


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
    bart, tokenizer = load(model, precision=precision, devices=jax.devices("cpu")[:1])
    ending = LengthRule(token_kinds(bart.generation, tokenizer), 15.0)

    def summarize(bart, ending, tokens, mask):
        scorer = AttentionAware(0.3 * mask, 12.0, 1.0)
        search = make_search(bart.generation, scorer, length=ending)
        return beam_search(bart, search, bart.init_cache(bart.encode(tokens, mask), search))

    program = lowered(summarize, platform, bart, ending, *tokenizer(["One.", "Two."]))
    assert program.count("stablehlo.while") == 2  # The other is over the encoder's heads.
    assert ("optimization_barrier" in program) == (platform == "cpu" or precision == "float16")


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("preset", ["small", "paper"])
def test_the_train_step_lowers(bart, platform, preset):
    plan = Plan.resolve(TrainingOptions(), preset, 100, False)
    stepper = Stepper(Predictor.new(bart, preset).network, plan, plan.optimizer())
    features = Features(
        np.ones((2, 64, 16), np.float16), np.ones((2, 64, 2)), np.ones((2, 64), bool)
    )
    batch = Batch(features, np.ones((2, 64)), np.ones(2))
    program = lowered(lambda s, b: stepper.update(s, [b]), platform, stepper.first, batch)
    assert "dot_general" in program


def test_fused_attention_under_vmap_and_grad():
    x = np.random.RandomState(0).standard_normal((3, 2, 5, 2, 4)).astype(np.float32)
    is_visible = x[0, :, None, :, 0, 0] > -1

    def fused(queries):
        return kernels.attend_fused(queries, x[1], x[2], is_visible, "xla")

    def plain(queries):
        logits = jnp.einsum("bqhd,bkhd->bhqk", queries, x[1]) / 2
        weights = jax.nn.softmax(logits, where=is_visible[:, None])
        return jnp.einsum("bhqk,bkhd->bqhd", weights, x[2])

    for transform in (jax.vmap, lambda f: jax.grad(lambda x: jnp.sin(jax.vmap(f)(x)).sum())):
        np.testing.assert_allclose(*(jax.jit(transform(f))(x) for f in (fused, plain)), atol=1e-5)


def test_a_predictor_never_uses_tf32(bart, tokenizer):
    source = bart.encode(*tokenizer("One."))
    program = lowered(Predictor.__call__, "cuda", Predictor.new(bart, "paper"), bart, source)
    products = re.findall(r"dot_general .*", program)
    assert len(products) > 15
    assert all("[HIGHEST, HIGHEST]" in each for each in products)
