"""Constraints rewrite log-probabilities, in order and with no renormalising."""

from collections.abc import Iterable
from typing import Any, Protocol

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from attaware_jax.search.loop import EndTokens, Step, Token, is_end, per_document
from attaware_jax.search.plug_in import PlugIn

LogProbs = Float[Array, "document beam vocab"]


class Constraint(Protocol):
    """Like a scorer, a pytree whose fields are scalars or lead with the document axis.

    To keep state, give it a method `init(documents, beams)`, which returns a pytree of
    `[document, beam, ...]` arrays. It is then called with that state as a third argument, and
    returns `(log_probs, state)`. The state follows the beams.
    """

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        """The `[document, beam, vocab]` log-probabilities to use instead. −∞ bans a token."""


def first_states(constraints: Iterable[Any], documents: int, beams: int) -> tuple[Any, ...]:
    return tuple(c.init(documents, beams) if hasattr(c, "init") else None for c in constraints)


def constrain(
    constraints: Iterable[Any], states: Iterable[Any], log_probs: LogProbs, step: Step
) -> tuple[LogProbs, tuple[Any, ...]]:
    following = []
    for constraint, state in zip(constraints, states, strict=True):
        if hasattr(constraint, "init"):
            log_probs, state = constraint(log_probs, step, state)
        else:
            log_probs = constraint(log_probs, step)
        following.append(state)
    return log_probs, tuple(following)


class RepetitionPenalty(PlugIn):
    """CTRL's penalty: multiplies the log-probabilities of the tokens already in the beam."""

    penalty: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        is_written = jnp.arange(step.tokens.shape[-1]) < step.t[..., None]
        penalised = jnp.take_along_axis(log_probs, step.tokens, axis=-1)
        penalised *= per_document(self.penalty)[..., None]
        return _set(log_probs, step.tokens, is_written, penalised)


class NoRepeatedNgram(PlugIn):
    """Bans each token that would complete an n-gram already in the beam, start token included."""

    n: int = struct.field(pytree_node=False)

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        tokens, t = step.tokens, step.t[..., None]
        position = jnp.arange(tokens.shape[-1])
        repeats = (self.n - 1 <= position) & (position < t)
        for back in range(1, min(self.n, tokens.shape[-1])):
            recent = jnp.take_along_axis(tokens, jnp.maximum(t - back, 0), axis=-1)
            repeats &= jnp.roll(tokens, back, axis=-1) == recent
        return ban_each(log_probs, tokens, repeats)


class MinSteps(PlugIn):
    """Bans the end token before step `steps`."""

    end_token: EndTokens
    steps: Int[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _ban(log_probs, self.end_token, step.t < per_document(self.steps))


class BanAfterFirst(PlugIn):
    """Bans `token`, usually `<s>`, from the second step on."""

    token: Token

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _ban(log_probs, self.token, step.t > 1)


class Suppress(PlugIn):
    """Bans the tokens where `is_banned`, `[document, vocab]`, is true: `suppress_tokens`."""

    is_banned: Bool[ArrayLike, "#document vocab"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return jnp.where(jnp.asarray(self.is_banned)[:, None], -jnp.inf, log_probs)


class ForceFirst(PlugIn):
    """Forces `token` at the first step, at no cost: `forced_bos_token_id`."""

    token: Token

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _force(log_probs, self.token, step.t == 1)


class ForcePrefix(PlugIn):
    """Forces the first tokens, at no cost. `tokens` is `[document, step]`, padded with −1."""

    tokens: Int[ArrayLike, "#document step"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        due = jnp.take_along_axis(jnp.asarray(self.tokens), step.t - 1, axis=1, fill_value=-1)
        return _force(log_probs, due[..., None], due >= 0)


class ForceLast(PlugIn):
    """Forces `token` at the length cap, at no cost: `forced_eos_token_id`."""

    token: Token

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        return _force(log_probs, self.token, step.t == step.max_steps)


def ban_each(
    log_probs: LogProbs,
    tokens: Int[Array, "document beam position"],
    where: Bool[Array, "document beam position"],
) -> LogProbs:
    """Through a mask, so that all the bans fuse into one pass over the log-probabilities."""
    is_banned = _set(jnp.zeros(log_probs.shape, bool), tokens, where, True)
    return jnp.where(is_banned, -jnp.inf, log_probs)


def _set(
    table: Shaped[Array, "document beam vocab"],
    tokens: Int[Array, "document beam position"],
    where: Bool[Array, "document beam position"],
    values: ArrayLike,
) -> Shaped[Array, "document beam vocab"]:
    document, beam, _ = jnp.indices(tokens.shape, sparse=True)
    chosen = jnp.where(where, tokens, table.shape[-1])
    return table.at[document, beam, chosen].set(values, mode="drop")


def _ban(log_probs: LogProbs, token: EndTokens, when: Bool[Array, "document beam"]) -> LogProbs:
    is_token = is_end(jnp.arange(log_probs.shape[-1]), token)
    return jnp.where(when[..., None] & is_token, -jnp.inf, log_probs)


def _force(log_probs: LogProbs, token: Token, when: Bool[Array, "document beam"]) -> LogProbs:
    is_token = jnp.arange(log_probs.shape[-1]) == token
    return jnp.where(when[..., None], jnp.where(is_token, 0, -jnp.inf), log_probs)
