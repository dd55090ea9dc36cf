"""Sampling. A document's samples share its source, as beams do."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float, Int, Key, UInt32

from attaware_jax.search import loop
from attaware_jax.search.constraints import Constraint, constrain, first_states
from attaware_jax.search.loop import Beams, Decoder, EndTokens, Hypotheses, State
from attaware_jax.search.plug_in import PlugIn

Keys = Key[Array, "*document"] | UInt32[ArrayLike, "*document 2"]

EPSILON = 0.02


class Sampling(PlugIn):
    """What to sample. The fields that `Search` also has mean the same.

    Attributes:
        beams: How many samples to draw for each document.
        keys: A PRNG key for each document, so that its samples ignore its neighbours; or one key,
            which is split. Typed keys and Threefry key data both serve.
        epsilon: Tokens less probable than this are never drawn, short of the likeliest
            (Hewitt et al., 2022). At 0, any may be.
    """

    beams: int = struct.field(pytree_node=False)
    capacity: int = struct.field(pytree_node=False)
    start_token: Int[ArrayLike, "#document"]
    end_token: EndTokens
    max_steps: Int[ArrayLike, "#document"]
    keys: Keys
    constraints: tuple[Constraint, ...] = ()
    epsilon: float = struct.field(pytree_node=False, default=EPSILON)

    reorders_beams: ClassVar[bool] = False

    def init(self, cache: Any, source_length: int) -> State:
        """The state before the first step."""
        state = loop.first_state(self, cache, source_length, places=self.beams)
        states = first_states(self.constraints, len(state.done), self.beams)
        return state._replace(live=state.live._replace(constraint_states=states))

    def step(self, decoder: Decoder, state: State) -> State:
        """One more token for every sample."""
        log_probs, view, cache = loop.predict(decoder, self, state)
        t = view.t[:, 0]
        allowed, states = constrain(self.constraints, state.live.constraint_states, log_probs, view)
        tokens, log_prob = self._draw(allowed, t)
        view, score = loop.append(view, tokens), state.live.score + log_prob
        chosen = jnp.take_along_axis(log_probs, tokens[..., None], axis=-1)[..., 0]
        total = state.live.log_probability + chosen
        beams = Beams(view.tokens, score, view.spent, None, total, states)

        is_live = state.finished.length == 0
        ends = is_live & (loop.is_end(tokens, self.end_token) | (view.t == view.max_steps))
        ending = loop.ending(view, beams, score / view.t.astype(jnp.float32))
        finished = loop.where(ends, ending, state.finished)
        live = beams._replace(score=jnp.where(finished.length, -jnp.inf, score))
        return State(t, finished.length.all(axis=1), live, finished, cache)

    def _draw(
        self, log_probs: Float[Array, "document beam vocab"], t: Int[Array, " document"]
    ) -> tuple[Int[Array, "document beam"], Float[Array, "document beam"]]:
        # At most 1/ε tokens qualify, which spares a random number for each of the others.
        best, tokens = log_probs, jnp.indices(log_probs.shape)[-1]
        if self.epsilon:
            best, tokens = loop.likeliest(log_probs, int(1 / self.epsilon))
        probabilities = jnp.exp(best - jax.nn.logsumexp(log_probs, axis=-1, keepdims=True))
        allowed = jnp.where((probabilities >= self.epsilon).at[..., 0].set(True), best, -jnp.inf)
        choice = jax.vmap(_choose)(_one_for_each(self.keys, len(t)), t, allowed)
        return (
            jnp.take_along_axis(tokens, choice[..., None], axis=-1)[..., 0],
            jnp.take_along_axis(best, choice[..., None], axis=-1)[..., 0],
        )


def _one_for_each(keys: Keys, documents: int) -> Key[Array, " document"]:
    typed = jnp.asarray(keys)
    if not jnp.issubdtype(typed.dtype, jax.dtypes.prng_key):
        typed = jax.random.wrap_key_data(typed, impl="threefry2x32")
    return typed if typed.ndim else jax.random.split(typed, documents)


def _choose(
    key: Key[Array, ""], t: Int[Array, ""], logits: Float[Array, "beam count"]
) -> Int[Array, " beam"]:
    """Each sample has a key of its own, so that a few samples are the first of many."""
    keys = jax.vmap(jax.random.fold_in, (None, 0))(
        jax.random.fold_in(key, t), jnp.arange(len(logits))
    )
    return jax.vmap(jax.random.categorical)(keys, logits)


def sample(
    decoder: Decoder, sampling: Sampling, cache: Any, source_length: int | None = None
) -> Hypotheses:
    """Draw a batch's samples, each scored by its mean log-probability. See `beam_search`.

    `spent.mean(axis=1)` of the result is a budget that needs no training.

    Example:
        >>> sampling = aa.make_sampling(model.generation, jax.random.key(0), samples=3)
        >>> sample(model, sampling, model.init_cache(source, sampling)).length.shape
        (2, 3)
    """
    return loop.run(decoder, sampling, cache, source_length)
