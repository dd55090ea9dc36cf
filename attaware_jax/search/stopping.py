"""Stopping rules say when a document's search may end before its length cap."""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.search.plug_in import PlugIn


class Progress(NamedTuple):
    """What a stopping rule sees after a step. Every array leads with `[document]`.

    Attributes:
        t: How many tokens have been generated.
        max_steps: The cap on `t`.
        best_live: The running score of the best beam that goes on.
        finished: With K beams, the best K final scores in order, −∞ where there is none.
        tokens: `[document, beam, position]`, the live beams, from the start token.
    """

    t: Int[Array, " document"]
    max_steps: Int[Array, " document"]
    best_live: Float[Array, " document"]
    finished: Float[Array, "document rank"]
    tokens: Int[Array, "document beam position"]


class StoppingRule(Protocol):
    """Like a scorer, a pytree whose fields are scalars or lead with the document axis."""

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        """Which documents are done."""


class EnoughFinished(PlugIn):
    """Stop once K hypotheses have finished: the paper's rule, and `early_stopping=True`."""

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        return progress.finished[:, -1] > -jnp.inf


class NoLikelyGain(PlugIn):
    """Stop if no live beam, ending now, would enter the best K: `early_stopping=False`."""

    length_penalty: Float[ArrayLike, "#document"]

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        return _is_beaten(progress, progress.t, self.length_penalty)


class NoPossibleGain(PlugIn):
    """Stop if no live beam could ever enter the best K: `early_stopping="never"`.

    Running scores only fall, so J / t is no bound on a later final score, but J / T_max is.
    """

    length_penalty: Float[ArrayLike, "#document"]

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        kindest = jnp.where(jnp.greater(self.length_penalty, 0), progress.max_steps, progress.t)
        return _is_beaten(progress, kindest, self.length_penalty)


class FinishedAndPast(PlugIn):
    """Stop at step `steps`, or as soon after it as a beam has finished."""

    steps: Float[ArrayLike, "#document"]

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        return (progress.t >= self.steps) & (progress.finished[:, 0] > -jnp.inf)


def _is_beaten(
    progress: Progress, length: Int[Array, " document"], penalty: Float[ArrayLike, "#document"]
) -> Bool[Array, " document"]:
    return progress.best_live / length.astype(jnp.float32) ** penalty <= progress.finished[:, -1]
