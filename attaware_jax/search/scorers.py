"""Scorers decide which beams survive and which finished one wins.

A scorer is an immutable pytree, so its numbers are traced and a sweep compiles once. Each of
its fields is a scalar, or an array that leads with the document axis.
"""

from typing import Any, Protocol

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float

from attaware_jax.search.view import Step

Scores = Float[Array, "document beam"]


class Scorer(Protocol):
    """Its state is any pytree of `[document, beam, ...]` arrays, and follows the beams."""

    def init(self, documents: int, beams: int) -> Any: ...

    def step(self, state: Any, step: Step) -> tuple[Any, Scores]:
        """The next state, and an amount to add to all of each beam's continuations."""

    def final(self, state: Any, step: Step, score: Scores) -> Scores:
        """The score of beams that end now. `step.tokens` includes their last token."""


class Likelihood(struct.PyTreeNode):
    """Plain beam search (eq. 7): log p / T^penalty."""

    length_penalty: Float[ArrayLike, ""] = 1.0

    def init(self, documents: int, beams: int) -> None:
        return None

    def step(self, state: None, step: Step) -> tuple[None, Scores]:
        return None, jnp.zeros(step.t.shape, jnp.float32)

    def final(self, state: None, step: Step, score: Scores) -> Scores:
        return score / step.t.astype(jnp.float32) ** self.length_penalty


class AttentionAware(struct.PyTreeNode):
    """Eq. 16 and 17: J(t) = J(t−1) + log p + β·(log A(t) + γ·R(t)); the best J / T wins.

    R is the same for all live beams, so it waits in the state until a beam ends. The winner is
    the paper's, and the beams that are explored do not depend on γ even by rounding.
    """

    budget: Float[Array, "document source"]
    beta: Float[ArrayLike, ""]
    gamma: Float[ArrayLike, ""]
    length_penalty: Float[ArrayLike, ""] = 1.0

    def init(self, documents: int, beams: int) -> Scores:
        return jnp.zeros((documents, beams), jnp.float32)

    def step(self, state: Scores, step: Step) -> tuple[Scores, Scores]:
        budget, t = self.budget[:, None], step.t.astype(jnp.float32)
        within_budget = attention_score(step.spent, budget, t)
        # A is 0 only if attention underflows wherever there is budget. Such a beam stays alive.
        bonus = jnp.log(jnp.maximum(within_budget, 1e-30)) * self.beta
        return state + length_reward(t, budget.sum(axis=-1)), bonus

    def final(self, state: Scores, step: Step, score: Scores) -> Scores:
        total = score + self.beta * self.gamma * state
        return total / step.t.astype(jnp.float32) ** self.length_penalty


def attention_score(
    spent: Float[Array, "*batch source"],
    budget: Float[Array, "*#batch source"],
    t: Float[ArrayLike, "*#batch"],
) -> Float[Array, "*batch"]:
    """A(t) = Σ min(C, O) / t, the share of the spent attention that was in budget (eq. 10)."""
    return jnp.minimum(spent, budget).sum(axis=-1) / t


def length_reward(
    t: Float[Array, "*batch"], length: Float[ArrayLike, "*#batch"]
) -> Float[Array, "*batch"]:
    """R(t) = −|t − Z/√2 − ½| / Z, shifted so that its mean over 1…T peaks at T ≈ Z (eq. 15)."""
    return -jnp.abs(t - length / 2**0.5 - 0.5) / length
