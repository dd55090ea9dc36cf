"""Epsilon sampling (Hewitt et al., 2022). A document's samples share its source, as beams do."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float, Int, Key, UInt32

from attaware_jax.search import loop
from attaware_jax.search.constraints import Constraint, constrain
from attaware_jax.search.loop import Beams, Decoder, Hypotheses, State


class Sampling(struct.PyTreeNode):
    """What to sample. The fields that `Search` also has mean the same.

    Attributes:
        beams: How many samples to draw for each document.
        keys: Threefry key data for each document, so that its samples ignore its neighbours.
        epsilon: Tokens less probable than this are never drawn, short of the likeliest.
    """

    beams: int = struct.field(pytree_node=False)
    capacity: int = struct.field(pytree_node=False)
    start_token: Int[ArrayLike, ""]
    end_token: Int[ArrayLike, ""]
    max_steps: Int[ArrayLike, "#document"]
    keys: UInt32[ArrayLike, "document 2"]
    constraints: tuple[Constraint, ...] = ()
    epsilon: float = struct.field(pytree_node=False, default=0.02)

    def init(self, cache: Any, source_length: int) -> State:
        return loop.first_state(self, cache, source_length, places=self.beams)

    def step(self, decoder: Decoder, state: State) -> State:
        log_probs, view, cache = loop.predict(decoder, self, state)
        t = view.t[:, 0]
        tokens, log_prob = self._draw(constrain(self.constraints, log_probs, view), t)
        view, score = loop.append(view, tokens), state.live.score + log_prob

        is_live = state.finished.length == 0
        ends = is_live & ((tokens == self.end_token) | (view.t == view.max_steps))
        ending = loop.ending(view, score / view.t.astype(jnp.float32), score)
        finished = loop.where(ends, ending, state.finished)
        live = Beams(view.tokens, score, view.spent, None)
        return State(t, finished.length.all(axis=1), live, finished, cache)

    def _draw(
        self, log_probs: Float[Array, "document beam vocab"], t: Int[Array, " document"]
    ) -> tuple[Int[Array, "document beam"], Float[Array, "document beam"]]:
        # At most 1/ε tokens qualify, which spares a random number for each of the others.
        count = int(1 / self.epsilon) if self.epsilon else log_probs.shape[-1]
        best, tokens = loop.likeliest(log_probs, count)
        probabilities = jnp.exp(best - jax.nn.logsumexp(log_probs, axis=-1, keepdims=True))
        allowed = jnp.where((probabilities >= self.epsilon).at[..., 0].set(True), best, -jnp.inf)
        keys = jax.random.wrap_key_data(jnp.asarray(self.keys), impl="threefry2x32")
        choice = jax.vmap(_choose)(keys, t, allowed)
        return (
            jnp.take_along_axis(tokens, choice[..., None], axis=-1)[..., 0],
            jnp.take_along_axis(best, choice[..., None], axis=-1)[..., 0],
        )


def _choose(
    key: Key[Array, ""], t: Int[Array, ""], logits: Float[Array, "beam count"]
) -> Int[Array, " beam"]:
    """Each sample has a key of its own, so that a few samples are the first of many."""
    keys = jax.vmap(jax.random.fold_in, (None, 0))(
        jax.random.fold_in(key, t), jnp.arange(len(logits))
    )
    return jax.vmap(jax.random.categorical)(keys, logits)


def sample(decoder: Decoder, sampling: Sampling, cache: Any, source_length: int) -> Hypotheses:
    """Draw a batch's samples, each scored by its mean log-probability. See `beam_search`.

    `spent.mean(axis=1)` of the result is a budget that needs no training.
    """
    return loop.run(decoder, sampling, cache, source_length)
