"""Attention-aware search on a model of your own, with no text and no checkpoint.

The task is to read out a table: each record once, in any order. A tiny decoder that is trained
only briefly loses count, and so omits and repeats records. A budget of one unit of attention for
each record says what it should have done.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import tyro
from flax import nnx
from jaxtyping import Array, Float, Int

from attaware_jax.search import AttentionAware, Hypotheses, Likelihood, Scorer, Search, beam_search

END, VALUES, RECORDS, WIDTH, BEAMS = 0, 40, 8, 32, 8
STEPS = 2 * RECORDS


class Cache(NamedTuple):
    """Every array leads with the document axis."""

    source: Float[Array, "document source width"]
    hidden: Float[Array, "document beam width"]


class Reader(nnx.Module):
    """Has `step` and `reorder`, which is all that the search asks of a model."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.embed = nnx.Embed(1 + VALUES, WIDTH, rngs=rngs)
        self.update = nnx.Linear(2 * WIDTH, 2 * WIDTH, rngs=rngs)
        self.query = nnx.Linear(WIDTH, WIDTH, rngs=rngs)

    def start(self, table: Int[Array, "document source"], beams: int) -> Cache:
        return Cache(self.embed(table), jnp.zeros((len(table), beams, WIDTH)))

    def step(self, cache: Cache, tokens: Array, position: Array) -> tuple[Array, Array, Cache]:
        """Attends to the record that it has just read out, and points at the next."""
        last = self.embed(tokens)
        gate, news = jnp.split(self.update(jnp.concatenate([cache.hidden, last], -1)), 2, -1)
        hidden = jax.nn.sigmoid(gate + 2) * cache.hidden + jnp.tanh(news)
        pointer = jax.nn.softmax(self.query(hidden) @ cache.source.mT)
        logits = self.embed.attend(pointer @ cache.source) * WIDTH**0.5
        attention = jax.nn.softmax(last @ cache.source.mT * WIDTH**0.5)
        return logits, attention, cache._replace(hidden=hidden)

    def reorder(self, cache: Cache, parents: Int[Array, "document beam"]) -> Cache:
        return cache._replace(hidden=jnp.take_along_axis(cache.hidden, parents[..., None], 1))


def make_tables(random: np.random.Generator, count: int) -> Int[np.ndarray, "document source"]:
    """Distinct values, and a last position that stands for the end."""
    values = random.permuted(np.tile(np.arange(1, 1 + VALUES), (count, 1)), axis=1)
    return np.pad(values[:, :RECORDS], ((0, 0), (0, 1)), constant_values=END)


def loss(model: Reader, tables: Array) -> Array:
    def one_step(cache: Cache, tokens: Array) -> tuple[Cache, Array]:
        logits, _, cache = model.step(cache, tokens[:, None], jnp.zeros(len(tokens)))
        return cache, logits[:, 0]

    _, logits = jax.lax.scan(one_step, model.start(tables, 1), jnp.roll(tables, 1, axis=1).T)
    return optax.softmax_cross_entropy_with_integer_labels(logits, tables.T).mean()


def train(random: np.random.Generator, steps: int) -> Reader:
    model, optimizer = Reader(nnx.Rngs(0)), optax.adam(0.01)

    @jax.jit
    def update(
        model: Reader, state: optax.OptState, tables: Array
    ) -> tuple[Reader, optax.OptState]:
        updates, state = optimizer.update(jax.grad(loss)(model, tables), state)
        return optax.apply_updates(model, updates), state

    state = optimizer.init(model)
    for _ in range(steps):
        model, state = update(model, state, make_tables(random, 64))
    return model


@jax.jit
def decode(model: Reader, tables: Array, scorer: Scorer) -> Hypotheses:
    search = Search(BEAMS, STEPS, start_token=END, end_token=END, max_steps=STEPS, scorer=scorer)
    return beam_search(model, search, model.start(tables, BEAMS), source_length=tables.shape[1])


def faults(tables: np.ndarray, found: Hypotheses) -> dict[str, np.ndarray]:
    tokens, length = np.asarray(found.tokens[:, 0]), np.asarray(found.length[:, :1])
    said = np.where(np.arange(STEPS) < length, tokens, END)
    mentions = (said[:, None] == tables[:, :RECORDS, None]).sum(axis=-1)
    return {"omissions": (mentions == 0).sum(axis=1), "repeats": (mentions - 1).clip(0).sum(axis=1)}


def main(steps: int = 100, count: int = 500) -> dict[str, dict[str, np.ndarray]]:
    random = np.random.default_rng(0)
    model, tables = train(random, steps), make_tables(random, count)
    scorers = {
        "beam search": Likelihood(),
        "with a budget": AttentionAware(np.ones(tables.shape, np.float32), beta=12.0, gamma=1.0),
    }
    results = {name: faults(tables, decode(model, tables, each)) for name, each in scorers.items()}
    for name, found in results.items():
        cells = (
            f"{k} {v.mean():.2f} ± {1.96 * v.std() / count**0.5:.2f}" for k, v in found.items()
        )
        print(f"{name}, in a table of {RECORDS}: {', '.join(cells)}")
    return results


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
