"""A constraint on the text that the tokens spell, however it is split into tokens."""

import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Int

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.loop import Step, recent_tokens

ALLOWED, NOT_LAST, BANNED = range(3)


class BanMatches(struct.PyTreeNode):
    """Runs a finite automaton over each beam's last tokens, and bans those that it must not read.

    Attributes:
        kinds: Tokens that act alike in every state are of one kind, which keeps the tables small.
        following: The next state. The first is 0.
        verdicts: Whether a token is `ALLOWED`, `BANNED`, or allowed if it is `NOT_LAST`.
        reach: How many tokens decide the state.
    """

    kinds: Int[ArrayLike, "document vocab"]
    following: Int[ArrayLike, "document state kind"]
    verdicts: Int[ArrayLike, "document state kind"]
    reach: int = struct.field(pytree_node=False)

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        kinds, following, verdicts = map(jnp.asarray, (self.kinds, self.following, self.verdicts))
        document = jnp.arange(len(step.t))[:, None]

        def read(state: Int[Array, "document beam"], tokens: Array) -> tuple[Array, None]:
            return following[document, state, kinds[document, tokens]], None

        first = jnp.zeros(step.t.shape, following.dtype)
        recent = jnp.moveaxis(recent_tokens(step, self.reach), 2, 0)
        state, _ = lax.scan(read, first, recent)
        verdicts = jnp.take_along_axis(verdicts[document, state], kinds[:, None], axis=-1)
        is_last = step.t >= step.max_steps - 1  # An end token may be forced after it.
        return jnp.where(verdicts + is_last[..., None] >= BANNED, -jnp.inf, log_probs)
