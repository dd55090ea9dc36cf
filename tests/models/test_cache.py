import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax.models.cache import KeysValues
from attaware_jax.models.kernels import attend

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
