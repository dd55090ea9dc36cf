"""Budgets that need no training: what a reference spends (eq. 8), or the model's own samples."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, Shaped

from attaware_jax.methods.builders import make_sampling
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.search.sampling import Keys, sample


def oracle_budget(
    model: Model,
    source: Encoded,
    targets: Int[ArrayLike, "document step"],
    mask: Shaped[ArrayLike, "document step"],
) -> Float[Array, "document source"]:
    """O = Σₜ α(t), the attention that the model spends on writing the reference (eq. 8).

    Gives `[document, source]`. Each row sums to the length of its reference.

    Args:
        model: From `load`.
        source: From `model.encode`.
        targets: From `tokenizer.targets`.
        mask: Likewise.

    Example:
        >>> targets, is_target = tokenizer.targets(references)
        >>> oracle = aa.oracle_budget(model, source, targets, is_target)
        >>> bool(jnp.allclose(oracle.sum(axis=-1), is_target.sum(axis=-1)))
        True
    """
    return _total(model.attention(source, targets), mask)


def sampled_budget(
    model: Model, source: Encoded, keys: Keys, **options: Any
) -> Float[Array, "document source"]:
    """The mean of what the model's own samples spend, as `[document, source]`.

    Args:
        model: From `load`.
        source: From `model.encode`.
        keys: One PRNG key, or one for each document.
        **options: Those of `make_sampling`, such as `samples`.

    Example:
        >>> budget = aa.sampled_budget(model, source, jax.random.key(0), samples=4)
    """
    sampling = make_sampling(model.generation, keys, **options)
    return sample(model, sampling, model.init_cache(source, sampling), source.length).spent.mean(1)


@jax.jit
def _total(
    attention: Float[Array, "document step source"], mask: Shaped[Array, "document step"]
) -> Float[Array, "document source"]:
    return jnp.sum(attention, axis=1, where=mask[..., None] != 0)
