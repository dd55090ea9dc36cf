"""A class that is defined again and again, as in a notebook cell, runs its own code each time."""

import jax
import jax.numpy as jnp
import pytest
from flax import struct

from attaware_jax.search import PlugIn
from tests import warned

LETTERS = "abcdefghijklmnopqrst"


def only(token, base):
    class Only(base):
        cost: float

        def __call__(self, log_probs, step):
            is_token = jnp.arange(log_probs.shape[-1]) == token
            return jnp.where(is_token, jnp.full_like(log_probs, self.cost), -jnp.inf)

    return Only(0.0)


def test_through_one_jit():
    run = jax.jit(lambda constraint: constraint(jnp.zeros(20), None).argmax())
    plug_ins = [only(token, PlugIn) for token in range(20)]
    assert [run(each) for each in plug_ins * 2] == [*range(20)] * 2
    assert jax.tree.structure(plug_ins[0]) != jax.tree.structure(plug_ins[1])


@pytest.mark.slow
@warned.of("")
def test_through_summarize(summarizer):
    for number, letter in enumerate(LETTERS):
        [token] = summarizer.tokenizer.words(letter, 1).tokens
        constraint = only(token, PlugIn if number < 4 else struct.PyTreeNode)
        options = {"beams": 1, "max_length": 4, "min_length": 0, "no_repeat_ngram_size": 0}
        summary = summarizer.summarize("Fog.", method="beam", constraints=[constraint], **options)
        assert summary.text == letter


def test_static_fields_stay_static():
    class Sized(PlugIn):
        weight: float
        size: int = struct.field(pytree_node=False, default=2)

    doubled = jax.tree.map(lambda leaf: 2 * leaf, Sized(1.0, 3))
    assert (doubled, doubled.replace(size=4)) == (Sized(2.0, 3), Sized(2.0, 4))
