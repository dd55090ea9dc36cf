"""How far a predicted budget is from the oracle's, for each document."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Budget = Float[Array, "document source"]
PerDocument = Float[Array, " document"]


def euclidean(predicted: Budget, oracle: Budget) -> PerDocument:
    """Eq. 19. The small constant keeps the gradient finite where the two are equal."""
    return jnp.sqrt(jnp.square(predicted - oracle).sum(axis=-1) + 1e-12)


def overlap(predicted: Budget, oracle: Budget) -> PerDocument:
    """Σ min(Ô/Ẑ, O/Z): 1 for budgets of the same shape, whatever their lengths."""
    return jnp.minimum(_shares(predicted), _shares(oracle)).sum(axis=-1)


def length_miss(predicted: Budget, oracle: Budget) -> PerDocument:
    return jnp.abs(predicted.sum(axis=-1) - oracle.sum(axis=-1))


def budget_loss(predicted: Budget, oracle: Budget) -> PerDocument:
    """1 − Σ min(Ô/Ẑ, O/Z) + 0.1 · |log(Ẑ/Z)| for each document, where Z is a budget's sum.

    The shipped predictors were trained on it. Both budgets are `[document, source]`.

    Example:
        >>> aa.budget_loss(jnp.array([[2.0, 2.0]]), jnp.array([[4.0, 0.0]])).tolist()
        [0.5]
    """
    log_ratio = jnp.log(predicted.sum(axis=-1) / oracle.sum(axis=-1))
    # Training starts at the median length, where a sharp kink would let rounding pick the sign.
    distance = jnp.hypot(log_ratio, 1e-3) - 1e-3
    return 1 - overlap(predicted, oracle) + 0.1 * distance


@jax.vmap
def mention_loss(rates: Float[Array, "source 2"], mentions: Any) -> Float[Array, ""]:
    """The negative log-likelihood of `Mentions`, as `expected_overlaps` models them."""
    word, count = mentions
    first, further = jax.ops.segment_sum(rates, word, len(word)).T + 1e-6
    mentioned = -jnp.log(-jnp.expm1(-first)) + further - (count - 1) * jnp.log(further)
    return jnp.where(count > 0, mentioned, first)[1:].sum()


def _shares(budget: Budget) -> Budget:
    return budget / budget.sum(axis=-1, keepdims=True)


LOSSES = {"small": budget_loss, "ranking": budget_loss, "paper": euclidean}
