"""Constraints rewrite log-probabilities, in order and with no renormalising.

Like a scorer, a constraint is a pytree whose fields are scalars or lead with the document axis.
"""

from typing import Protocol

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.search.view import Step

LogProbs = Float[Array, "document beam vocab"]
Token = Int[ArrayLike, ""]


class Constraint(Protocol):
    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs: ...


class NoRepeatedNgram(struct.PyTreeNode):
    """Bans each token that would complete an n-gram already in the beam, start token included."""

    n: int = struct.field(pytree_node=False)

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        tokens, t = step.tokens, step.t[..., None]
        position = jnp.arange(tokens.shape[-1])
        repeats = (self.n - 1 <= position) & (position < t)
        for back in range(1, min(self.n, tokens.shape[-1])):
            recent = jnp.take_along_axis(tokens, jnp.maximum(t - back, 0), axis=-1)
            repeats &= jnp.roll(tokens, back, axis=-1) == recent
        banned = jnp.where(repeats, tokens, log_probs.shape[-1])
        document, beam, _ = jnp.indices(tokens.shape, sparse=True)
        return log_probs.at[document, beam, banned].set(-jnp.inf, mode="drop")


class MinSteps(struct.PyTreeNode):
    """Bans the end token before step `steps`."""

    end_token: Token
    steps: Int[ArrayLike, ""]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _ban(log_probs, self.end_token, step.t < self.steps)


class BanAfterFirst(struct.PyTreeNode):
    token: Token

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _ban(log_probs, self.token, step.t > 1)


class ForceFirst(struct.PyTreeNode):
    token: Token

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _force(log_probs, self.token, step.t == 1)


class ForceLast(struct.PyTreeNode):
    token: Token

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _force(log_probs, self.token, step.t == step.max_steps)


def _ban(log_probs: LogProbs, token: Token, when: Bool[Array, "document beam"]) -> LogProbs:
    is_token = jnp.arange(log_probs.shape[-1]) == token
    return jnp.where(when[..., None] & is_token, -jnp.inf, log_probs)


def _force(log_probs: LogProbs, token: Token, when: Bool[Array, "document beam"]) -> LogProbs:
    is_token = jnp.arange(log_probs.shape[-1]) == token
    return jnp.where(when[..., None], jnp.where(is_token, 0, -jnp.inf), log_probs)
