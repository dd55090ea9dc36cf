from types import SimpleNamespace

import jax
import numpy as np
import pytest

from attaware_jax import AttawareError, checkpoint_search, load
from attaware_jax.models import kernels
from attaware_jax.models.padding import length_mask, pad_stack
from tests import random_bart
from tests.numpy_bart import NumpyBart

SOURCES = [np.int32([0, 50, 61, 72, 83, 94, 2]), np.int32([0, *range(100, 170), 2])]
INPUTS = np.int32([[2, 0, 70, 71, 72], [2, 0, 80, 81, 82]])


def teacher_force(model):
    source = model.encode(pad_stack(SOURCES, 128), length_mask([*map(len, SOURCES)], 128))
    return *model.teacher_force(source, np.roll(INPUTS, -1, axis=1)), source


def cache_for(model, beams, steps, reorders_beams=True):
    sizes = SimpleNamespace(beams=beams, capacity=steps, reorders_beams=reorders_beams)
    return model.init_cache(teacher_force(model)[2], sizes)


@pytest.mark.parametrize("scale_embedding", [False, True])
def test_a_padded_batch_equals_numpy_one_document_at_a_time(tmp_path, scale_embedding):
    folder = random_bart.write(tmp_path, scale_embedding=scale_embedding)
    logits, attention, _ = teacher_force(load(folder, precision="float32")[0])
    for row, source in enumerate(SOURCES):
        expected_logits, expected_attention = NumpyBart(folder).decode(source, INPUTS[row])
        np.testing.assert_allclose(logits[row], expected_logits, atol=1e-4)
        np.testing.assert_allclose(attention[row, :, : len(source)], expected_attention, atol=1e-5)
        assert not attention[row, :, len(source) :].any()


def test_the_fused_attention_path_gives_the_same_numbers(model, bart, monkeypatch):
    monkeypatch.setattr(kernels, "find_fused", lambda *_: "xla")
    fused = load(model, precision="float32")[0]
    assert fused.network.encoder_layers[0].attention.fused
    with jax.default_matmul_precision("highest"):
        np.testing.assert_allclose(teacher_force(fused)[0], teacher_force(bart)[0], atol=1e-4)


def test_cached_steps_equal_numpy_when_beams_swap_merge_or_never_meet(bart, numpy_bart):
    model, random, steps = bart, np.random.RandomState(0), 24
    cache, prefixes = cache_for(model, 3, steps), np.zeros((2, 3, 0), np.int32)
    step = jax.jit(type(model).step)
    for position in range(steps):
        tokens = random.randint(4, 260, (2, 3))
        prefixes = np.concatenate([prefixes, tokens[..., None]], axis=-1)
        logits, attention, cache = step(model, cache, tokens, np.int32([position] * 2))
        for row, beam in np.ndindex(2, 3):
            expected, pooled = numpy_bart.decode(SOURCES[row], prefixes[row, beam])
            np.testing.assert_allclose(logits[row, beam], expected[-1], atol=1e-4)
            np.testing.assert_allclose(
                attention[row, beam, : pooled.shape[1]], pooled[-1], atol=1e-5
            )
        parents = np.array([random.randint(0, 3, 3), random.permutation(3)])
        cache = model.reorder(cache, parents)
        prefixes = np.take_along_axis(prefixes, parents[..., None], axis=1)

    in_spare = cache.ancestry[..., cache.layers[0].main.size :]
    assert in_spare.any(axis=(1, 2)).tolist() == [False, True]


def test_a_neighbour_in_the_spare_slots_changes_no_bit(bart):
    model, tokens = bart, np.int32([[70, 71, 72]] * 2)
    step, results = jax.jit(type(model).step), []
    for neighbours_parents in ([0, 0, 0], [0, 1, 2]):
        cache = cache_for(model, 3, 24)
        for position in range(24):
            logits, _, cache = step(model, cache, tokens, np.int32([position] * 2))
            cache = model.reorder(cache, np.array([[0, 0, 1], neighbours_parents]))
        results.append(logits[0])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("precision", "error", "share_of_bytes"),
    [("bfloat16", 0.2, 0.75), ("float16", 0.03, 0.75), ("int8", 0.7, 0.65)],
)
def test_narrow_precisions_are_smaller_and_close(
    model, bart, precision, error, share_of_bytes, monkeypatch
):
    # An old jax holds integers as floats, if it multiplies those faster.
    monkeypatch.setattr("attaware_jax.models.loading.fastest_integer_type", lambda device: np.int8)
    narrow = load(model, precision=precision)[0]
    logits, attention, _ = teacher_force(narrow)
    assert logits.dtype == attention.dtype == np.float32
    assert 0 < np.abs(logits - teacher_force(bart)[0]).max() < error
    np.testing.assert_allclose(attention.sum(axis=-1), 1, atol=1e-5)
    small, large = (sum(x.nbytes for x in jax.tree.leaves(each)) for each in (narrow, bart))
    assert small < share_of_bytes * large
    assert narrow.fingerprint == bart.fingerprint


def test_steps_over_bytes_are_close_to_teacher_forcing(model, tokenizer, monkeypatch):
    monkeypatch.setattr("attaware_jax.models.loading.fastest_integer_type", lambda device: np.int8)
    narrow = load(model, precision="int8")[0]
    source, targets = narrow.encode(*tokenizer("Fog fell.")), tokenizer.targets("Fog fell.").tokens
    expected = narrow.teacher_force(source, targets)
    cache = narrow.init_cache(source, checkpoint_search(narrow.generation, beams=1))
    assert cache.cross_kv[0].keys.itemsize == cache.layers[0].main.values.itemsize == 1
    for t, token in enumerate([narrow.generation.decoder_start_token_id, *targets[0, :3]]):
        logits, attention, cache = narrow.step(cache, np.array([[token]]), np.array([t]))
        np.testing.assert_allclose(logits[:, 0], expected.logits[:, t], atol=0.4)
        np.testing.assert_allclose(attention[:, 0], expected.attention[:, t], atol=0.03)


def test_left_padding_and_an_id_past_the_vocabulary(bart, tokenizer):
    tokens, mask = tokenizer("Fog fell.")
    targets = tokenizer.targets("Fog.").tokens
    right = bart.teacher_force(bart.encode(tokens, mask), targets).logits
    left = bart.encode(*(np.roll(each, 9, axis=1) for each in (tokens, mask)))
    np.testing.assert_allclose(bart.teacher_force(left, targets).logits, right, atol=1e-4)
    with pytest.raises(AttawareError, match="hold the id"):
        bart.encode(tokens + bart.config.vocab_size, mask)
