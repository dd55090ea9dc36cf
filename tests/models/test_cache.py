import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax.models.kernels import attend
from attaware_jax.models.keys_values import ByteKeysValues, KeysValues

HEADS, DIM, SLOTS = 3, 8, 48


def empty(documents):
    keys = jnp.zeros((documents, HEADS, DIM, SLOTS))
    return KeysValues(keys, keys.mT)


@pytest.mark.parametrize("slot", [-1, 0, 5, SLOTS - 1, SLOTS])
def test_a_lone_write_fills_its_own_slot_or_none(slot):
    new = KeysValues(jnp.ones((1, HEADS, DIM, 1)), jnp.ones((1, HEADS, 1, DIM)))
    keys, values = empty(1).write(new, jnp.array([[slot]]))
    expected = np.broadcast_to(np.arange(SLOTS) == slot, keys.shape)
    np.testing.assert_array_equal(keys, expected)
    np.testing.assert_array_equal(values.mT, expected)


def noise(*shape):
    return jnp.array(np.random.RandomState(shape).standard_normal(shape), jnp.float32)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_bytes_attend_as_floats_do_even_beside_a_sink(dtype):
    queries, keys = noise(2, HEADS, 4, DIM) / 3, noise(2, HEADS, DIM, 1024)
    values = 1 + noise(2, HEADS, 1024, DIM)
    # It takes half of the attention, and each other token under a 255th of that.
    sink = jnp.zeros(1024).at[0].set(7)
    weights = jax.nn.softmax(queries @ keys + sink)
    stored = ByteKeysValues.of(KeysValues(keys, values), dtype)
    attended, probabilities = jax.jit(attend)(queries, stored, sink)
    np.testing.assert_allclose(probabilities, weights, rtol=0.06)
    np.testing.assert_allclose(attended, weights @ values, atol=0.03)


def test_bytes_are_written_to_their_own_slots():
    exact = KeysValues(noise(1, HEADS, DIM, 3), noise(1, HEADS, 3, DIM))
    cache = ByteKeysValues.of(exact, "uint8").emptied(1).padded(SLOTS)
    found = cache.write(exact, jnp.array([[5, -1, 2]]))
    keys = (found.keys.astype(float) - 128) * found.scales[:, :, 0, :, None]
    values = (found.values.astype(float) - 128) * found.scales[:, :, 1:]
    expected = np.zeros((2, 1, HEADS, SLOTS, DIM))
    expected[..., [5, 2], :] = np.stack([exact.keys.mT, exact.values])[..., [0, 2], :]
    np.testing.assert_allclose([keys, values.mT], expected, atol=0.02)


def test_a_cpu_multiplies_the_bytes_without_widening_them():
    with jax.default_device(jax.devices("cpu")[0]):
        keys = jnp.ones((2, 16, 64, 512))
        stored = ByteKeysValues.of(KeysValues(keys, keys.mT), "uint8")
        program = jax.jit(attend).lower(jnp.ones((2, 16, 4, 64)), stored, 0.0).compile().as_text()
    assert set(re.findall(r"(\w+)\[2,16,(?:64,512|512,64)\]", program)) == {"u8"}


def copies_of_the_cache(documents, beams, reads_the_stale_cache=False):
    def step(t, carry):
        stale, x = carry
        cache = stale.write(KeysValues(x.mT, x), jnp.full((documents, 1), t) + jnp.arange(beams))
        x = attend(x, cache, jnp.zeros(SLOTS))[0]
        return cache, attend(x, stale, jnp.zeros(SLOTS))[0] if reads_the_stale_cache else x

    run = jax.jit(lambda carry, steps: jax.lax.fori_loop(0, steps, step, carry), donate_argnums=0)
    carry = empty(documents), jnp.ones((documents, HEADS, beams, DIM))
    program = run.lower(carry, 5).compile().as_text()
    return re.findall(
        rf"f32\[{documents},{HEADS},({DIM},{SLOTS}|{SLOTS},{DIM})\]\S* copy\(", program
    )


@pytest.mark.parametrize(("documents", "beams"), [(1, 1), (1, 4), (2, 1)])
def test_a_step_never_copies_the_cache(documents, beams):
    assert not copies_of_the_cache(documents, beams)


def test_a_copy_would_be_seen():
    assert copies_of_the_cache(2, 4, reads_the_stale_cache=True)
