"""Scorers decide which beams survive and which finished one wins."""

from collections.abc import Callable
from typing import Any, Protocol

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float

from attaware_jax.errors import AttawareError
from attaware_jax.search.loop import Step, per_document
from attaware_jax.search.plug_in import PlugIn

Scores = Float[Array, "document beam"]
Weight = Float[ArrayLike, "#document"]


class Scorer(Protocol):
    """An immutable pytree, so its numbers are traced and a sweep compiles once.

    Each of its fields is a scalar, or an array that leads with the document axis.
    """

    def init(self, documents: int, beams: int) -> Any:
        """Its state: any pytree of `[document, beam, ...]` arrays. It follows the beams."""

    def step(self, state: Any, step: Step) -> tuple[Any, Scores]:
        """The next state, and an amount to add to all of each beam's continuations."""

    def final(self, state: Any, step: Step, score: Scores) -> Scores:
        """The score of beams that end now. `step.tokens` includes their last token."""


class Likelihood(PlugIn):
    """Plain beam search (eq. 7): log p / T^length_penalty."""

    length_penalty: Weight = 1.0

    def init(self, documents: int, beams: int) -> None:
        return None

    def step(self, state: None, step: Step) -> tuple[None, Scores]:
        return None, jnp.zeros(step.t.shape, jnp.float32)

    def final(self, state: None, step: Step, score: Scores) -> Scores:
        return score / step.t.astype(jnp.float32) ** per_document(self.length_penalty)


class AttentionAware(PlugIn):
    """Eq. 16 and 17: J(t) = J(t−1) + log p + β·(log A(t) + γ·R(t)); the best J / T wins.

    R is the same for all live beams, so it is added only when a beam ends. The winner is the
    paper's, and the beams that are explored do not depend on γ even by rounding.

    Attributes:
        budget: `[document, source]`. Its sum is the length to aim for.
        beta: The weight of the attention score, for all documents or for each.
        gamma: The weight of the length reward, likewise.
        length_penalty: The power of T in the final score.
    """

    budget: Float[ArrayLike, "document source"]
    beta: Weight
    gamma: Weight
    length_penalty: Weight = 1.0

    def init(self, documents: int, beams: int) -> None:
        return None

    def step(self, state: None, step: Step) -> tuple[None, Scores]:
        return None, per_document(self.beta) * WithinBudget(self.budget)(step)

    def final(self, state: None, step: Step, score: Scores) -> Scores:
        t = step.t.astype(jnp.float32)
        rewards = t * mean_length_reward(t, per_document(jnp.sum(self.budget, axis=-1)))
        total = score + per_document(self.beta) * per_document(self.gamma) * rewards
        return total / t ** per_document(self.length_penalty)


class Rescored(PlugIn):
    """Another scorer, whose finished beams gain `weight · reward(step)`.

    Around `AttentionAware` with γ = 0, this is eq. 14.

    Attributes:
        scorer: Guides the search, and gives the score to add to.
        reward: A pytree that maps a `Step` to `[document, beam]`, such as a
            `jax.tree_util.Partial` of your function.
        weight: For all documents or for each.
    """

    scorer: Scorer
    reward: Callable[[Step], Scores]
    weight: Weight

    def init(self, documents: int, beams: int) -> Any:
        return self.scorer.init(documents, beams)

    def step(self, state: Any, step: Step) -> tuple[Any, Scores]:
        return self.scorer.step(state, step)

    def final(self, state: Any, step: Step, score: Scores) -> Scores:
        return self.scorer.final(state, step, score) + per_document(self.weight) * self.reward(step)


def attention_score(
    spent: Float[ArrayLike, "*batch source"],
    budget: Float[ArrayLike, "*#batch source"],
    t: Float[ArrayLike, "*#batch"],
) -> Float[Array, "*batch"]:
    """A(t) = Σ min(C, O) / t, the share of the spent attention that was in budget (eq. 10)."""
    return jnp.minimum(spent, budget).sum(axis=-1) / t


def mean_length_reward(t: Array, length: Array) -> Array:
    """The mean over 1…T of R(t) = −|t − Z/√2 − ½| / Z, which peaks at T ≈ Z (eq. 15)."""
    length = jnp.maximum(length, 1e-3)  # A budget of zeros would give NaN.
    peak = length / 2**0.5 + 0.5
    below = jnp.minimum(jnp.floor(peak), t)
    distances = (2 * below - t) * peak + t * (t + 1) / 2 - below * (below + 1)
    return -distances / (t * length)


class WithinBudget(PlugIn):
    """log A(t)."""

    budget: Float[ArrayLike, "document source"]

    def __call__(self, step: Step) -> Scores:
        (documents, _, length), shape = step.attention.shape, jnp.shape(self.budget)
        if shape not in ((documents, length), (1, length)):
            raise AttawareError(
                f"The budget has shape {shape}, but the decoder's attention needs "
                f"{(documents, length)}: [document, source], padded as the source is."
                + " Have its `step` return attention, or search with no budget."
                * (length == 1)
            )
        budget = jnp.asarray(self.budget)[:, None]
        score = attention_score(step.spent, budget, step.t.astype(jnp.float32))
        # A is 0 only if attention underflows wherever there is budget. Such a beam stays alive.
        return jnp.log(jnp.maximum(score, 1e-30))


class LengthReward(PlugIn):
    """`curve(T, Z)`, a reward that peaks where the length T is Z."""

    length: Float[ArrayLike, " document"]
    curve: Callable[[Array, Array], Array] = struct.field(pytree_node=False)

    def __call__(self, step: Step) -> Scores:
        return self.curve(step.t.astype(jnp.float32), per_document(self.length))


class Coverage(PlugIn):
    """GNMT's Σ log min(C, 1) (eq. 1), over the tokens that are not masked."""

    def __call__(self, step: Step) -> Scores:
        return jnp.log(jnp.where(step.spent > 0, jnp.minimum(step.spent, 1), 1)).sum(axis=-1)
