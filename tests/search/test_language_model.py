"""Flax's own attention with its stock cache, against a search that keeps no cache."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from attaware_jax.search import LanguageModel, Likelihood, Search, beam_search
from tests.search.toy import END, VOCAB, listed, plain_beam_search

ROOM, BEAMS, STEPS = 8, 2, 4


class Linen(nn.Module):
    decode: bool

    @nn.compact
    def __call__(self, tokens, positions):
        x = nn.Embed(VOCAB, 8)(tokens) + nn.Embed(ROOM, 8)(positions)
        mask = None if self.decode else nn.make_causal_mask(tokens)
        x += nn.MultiHeadAttention(BEAMS, decode=self.decode)(x, mask=mask)
        return nn.Dense(VOCAB)(x)


class Nnx(nnx.Module):
    def __init__(self, rngs):
        self.tokens, self.positions = (nnx.Embed(n, 8, rngs=rngs) for n in (VOCAB, ROOM))
        self.attention = nnx.MultiHeadAttention(BEAMS, 8, rngs=rngs)
        self.head = nnx.Linear(8, VOCAB, rngs=rngs)

    def __call__(self, tokens, positions, decode):
        x = self.tokens(tokens) + self.positions(positions)
        mask = None if decode else nnx.make_causal_mask(tokens)
        return self.head(x + self.attention(x, mask=mask, decode=decode))


def linen():
    variables = Linen(True).init(jax.random.key(0), *[jnp.zeros((1, ROOM), int)] * 2)

    def apply(params, cache, token, position):
        return Linen(True).apply(params | cache, token, position, mutable="cache")

    params = {"params": variables["params"]}
    whole = jax.jit(lambda tokens: Linen(False).apply(params, tokens, jnp.arange(ROOM)[None]))
    return LanguageModel(apply, params), {"cache": variables["cache"]}, whole


def in_nnx():
    model = Nnx(nnx.Rngs(0))
    model.attention.init_cache((1, ROOM, 8))
    graph, empty, params = nnx.split(model, nnx.Cache, ...)

    def apply(params, cache, token, position):
        own = nnx.merge(graph, cache, params, copy=True)
        return own(token, position, True), nnx.state(own, nnx.Cache)

    whole = jax.jit(lambda tokens: model(tokens, jnp.arange(ROOM)[None], False))
    return LanguageModel(apply, params), empty, whole


@pytest.mark.parametrize("make", [linen, in_nnx])
def test_prompts_of_different_lengths(make):
    decoder, empty, whole = make()
    prompts = np.array([[1, 2, 3, 1], [-1, -1, 3, 2], [-1, -1, -1, 2]])
    search = Search(BEAMS, STEPS, prompts[:, -1], END, STEPS, Likelihood())
    found = jax.jit(lambda d: beam_search(d, search, d.prefill(empty, prompts, BEAMS)))(decoder)
    for row, prompt in enumerate(prompts):
        prompt = prompt[prompt >= 0].tolist()

        def score_of(tokens, prompt=prompt):
            padded = np.array([[*prompt, *tokens, *[0] * ROOM][:ROOM]])
            log_probs = np.asarray(jax.nn.log_softmax(whole(padded)))[0, len(prompt) - 1 :]
            return float(log_probs[np.arange(len(tokens)), tokens].sum())

        expected, _ = plain_beam_search(score_of, BEAMS, STEPS)
        ours = listed(jax.tree.map(lambda x, row=row: x[row], found))
        assert dict(ours) == pytest.approx(dict(expected), abs=1e-4)
