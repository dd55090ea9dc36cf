"""Beam search over one random Linen language model, ours beside keras-hub's. Needs keras-hub."""

import os
import timeit
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import tyro

from attaware_jax.search import LanguageModel, Likelihood, Search, beam_search
from benchmarks.processes import spread


class Transformer(nn.Module):
    vocab: int
    width: int
    layers: int

    @nn.compact
    def __call__(self, tokens: jax.Array, positions: jax.Array) -> jax.Array:
        x = nn.Embed(self.vocab, self.width)(tokens) + nn.Embed(1024, self.width)(positions)
        for _ in range(self.layers):
            x += nn.MultiHeadAttention(self.width // 64, decode=True)(nn.LayerNorm()(x))
            x += nn.Dense(self.width)(nn.relu(nn.Dense(4 * self.width)(nn.LayerNorm()(x))))
        return nn.Dense(self.vocab)(nn.LayerNorm()(x))


def _empty(model: Transformer, rows: int, length: int) -> Any:
    room = jnp.zeros((rows, length), int)
    shapes = jax.eval_shape(model.init, jax.random.key(0), room, room)["cache"]
    return {"cache": jax.tree.map(jnp.zeros_like, shapes)}


def ours(model: Transformer, beams: int, steps: int) -> Callable[..., jax.Array]:
    def apply(params: Any, cache: Any, token: jax.Array, position: jax.Array) -> Any:
        return model.apply(params | cache, token, position, mutable="cache")

    def run(params: Any, starts: jax.Array) -> jax.Array:
        decoder, never = LanguageModel(apply, params), -1
        search = Search(beams, steps, starts, never, steps, Likelihood())
        cache = decoder.prefill(_empty(model, 1, steps), starts[:, None], beams)
        return beam_search(decoder, search, cache).tokens[:, 0]

    return jax.jit(run)


def keras_hubs(model: Transformer, beams: int, steps: int) -> Callable[..., jax.Array]:
    os.environ["KERAS_BACKEND"] = "jax"
    from keras_hub.samplers import BeamSampler

    def run(params: Any, starts: jax.Array) -> jax.Array:
        # Its cache may hold only arrays that lead with the batch, so the index is put back.
        leaves, structure = jax.tree.flatten(_empty(model, len(starts), steps))

        def following(prompt: jax.Array, arrays: list[jax.Array], index: jax.Array) -> Any:
            given = iter(arrays)
            cache = structure.unflatten([next(given) if x.ndim else index - 1 for x in leaves])
            token = jax.lax.dynamic_slice_in_dim(prompt, index - 1, 1, axis=1)
            position = jnp.full_like(token, index - 1)
            logits, cache = model.apply(params | cache, token, position, mutable="cache")
            return logits[:, 0], None, [x for x in jax.tree.leaves(cache) if x.ndim]

        prompt = jnp.pad(starts[:, None], ((0, 0), (0, steps)))
        return BeamSampler(beams)(following, prompt, [x for x in leaves if x.ndim], index=1)[:, 1:]

    return jax.jit(run)


def main(
    documents: int = 8,
    beams: int = 4,
    steps: int = 64,
    vocab: int = 32_000,
    width: int = 256,
    layers: int = 4,
    rounds: int = 5,
) -> None:
    """No token ends a beam, as keras-hub has no length penalty and keeps no finished list."""
    model, one = Transformer(vocab, width, layers), jnp.zeros((1, 1), int)
    params = {"params": model.init(jax.random.key(0), one, one)["params"]}
    systems = {"ours": ours(model, beams, steps), "keras-hub": keras_hubs(model, beams, steps)}
    starts = jnp.arange(documents)
    first, second = (np.asarray(run(params, starts)) for run in systems.values())
    print(f"Equal tokens for {(first == second).all(axis=1).sum()} of {documents} prompts.")
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    for name, run in [*systems.items()] * rounds:
        seconds[name].append(timeit.timeit(lambda r=run: np.asarray(r(params, starts)), number=1))
    for name, each in seconds.items():
        print(f"{name}: {spread(each)} s")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
