"""Constraints that reshape a distribution before it is sampled, under transformers' names."""

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import ArrayLike, Float

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.loop import Step, likeliest, per_document
from attaware_jax.search.plug_in import PlugIn


class Temperature(PlugIn):
    """Divides the log-probabilities by `temperature`."""

    temperature: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return log_probs / per_document(self.temperature)[..., None]


class TopK(PlugIn):
    """Keeps the `k` likeliest tokens, and any that tie with the last of them."""

    k: int = struct.field(pytree_node=False)

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        least = likeliest(log_probs, self.k)[0].min(axis=-1, keepdims=True)
        return jnp.where(log_probs >= least, log_probs, -jnp.inf)


class TopP(PlugIn):
    """Keeps the fewest likeliest tokens whose probabilities add up to `p`: nucleus sampling."""

    p: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        rising = jnp.sort(log_probs)
        is_tail = jax.nn.softmax(rising).cumsum(axis=-1) <= 1 - per_document(self.p)[..., None]
        least = jnp.where(is_tail, rising[..., -1:], rising).min(axis=-1, keepdims=True)
        return jnp.where(log_probs >= least, log_probs, -jnp.inf)


class MinP(PlugIn):
    """Keeps the tokens that have at least `p` times the likeliest one's probability."""

    p: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        least = log_probs.max(axis=-1, keepdims=True) + jnp.log(per_document(self.p))[..., None]
        return jnp.where(log_probs >= least, log_probs, -jnp.inf)
