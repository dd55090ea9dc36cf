"""What XLA makes of a two-layer BART-large on a T4, the card with the least to spare."""

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from attaware_jax import load
from benchmarks import compile, large_chat_model
from benchmarks.cards import CARDS
from benchmarks.hlo import kernels
from benchmarks.made_up import write_large

pytestmark = pytest.mark.cards
T4 = CARDS["t4"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_large(tmp_path_factory.mktemp("large"), layers=2)


@pytest.mark.parametrize("name", ["search", "sampling"])
def test_the_loop_wastes_nothing_and_more_devices_need_no_more_memory_each(folder, name):
    models = (load(folder, devices=T4.devices(count))[0] for count in (1, 4))
    one, four = (
        compile.report(model, compile.loops(model)[name], 32 * count)
        for model, count in zip(models, (1, 4), strict=True)
    )
    for found in (one, four):
        assert (found.cache_copies, found.vocabulary_sorts, found.gathers) == (0, 0, 0)
        assert found.weight_copies == 0
        assert 0 < found.logit_copies <= 2
        assert 60 < found.kernels < 140
        assert found.encoder_gib < 0.3
    assert (one.collectives, four.collectives) == (0, 1)
    assert four.all_gib == pytest.approx(one.all_gib, rel=0.02)


def test_a_sort_and_a_gather_would_be_seen():
    split = NamedSharding(Mesh(np.array(T4.devices(4)), ("row",)), PartitionSpec("row"))

    def step(_, x):
        return jax.numpy.sort(x[::-1] * x[0])

    rows = jax.ShapeDtypeStruct((8, 999), np.float32, sharding=split)
    program = jax.jit(lambda x, n: jax.lax.fori_loop(0, n, step, x)).lower(rows, 3).compile()
    _, found = kernels(program.as_text())
    assert any(each.is_sort and each.shapes[0][-1] == 999 for each in found)
    assert any(each.is_collective and each.elements > 1 for each in found)


def test_the_fused_encoder_under_vmap_and_grad(folder):
    model, _ = load(folder, devices=CARDS["h100"].devices(1))
    sharding = jax.tree.leaves(model)[0].sharding

    def program(function, *shape):
        tokens = jax.ShapeDtypeStruct(shape, np.int32, sharding=sharding)
        return jax.jit(function).lower(model, tokens).as_text()

    def total(model, tokens):
        return model.encoder_states(tokens, tokens).sum()

    assert "__cudnn$fmha" in program(jax.vmap(total, (None, 0)), 3, 2, 64)
    assert "__cudnn$fmha" not in program(jax.grad(total), 2, 63)


def test_a_chat_model_copies_no_cache():
    model = large_chat_model.shapes_only(T4, num_hidden_layers=2)
    found = compile.report(model, compile.loops(model)["search"], 32)
    assert (found.cache_copies, found.weight_copies, found.vocabulary_sorts) == (0, 0, 0)


def test_int8_halves_the_pool_and_copies_no_cache(folder):
    models = (load(folder, precision=each, devices=T4.devices(1))[0] for each in (None, "int8"))
    usual, narrow = (compile.report(each, compile.loops(each)["search"], 32) for each in models)
    assert narrow.pool_gib < 0.55 * usual.pool_gib
    assert narrow.read_gb < 0.8 * usual.read_gb
    assert narrow.cache_copies == 0
