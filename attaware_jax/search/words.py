"""Blocking repeats by words, however many tokens each takes."""

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool

from attaware_jax.search.constraints import LogProbs, ban_each
from attaware_jax.search.kinds import Kind, TokenKinds
from attaware_jax.search.loop import Step, recent_tokens
from attaware_jax.search.plug_in import PlugIn

_REACH = 16  # Tokens. So long a run may never repeat, which ends a loop within one word.


class NoRepeatedWords(PlugIn):
    """Bans a word of one token that would complete n words already in the beam.

    A longer word goes free, as a ban on a piece of it would only misspell it.

    Attributes:
        kinds: From `aa.token_kinds`.
        n: How many words may not repeat. Static.
    """

    kinds: TokenKinds
    n: int = struct.field(pytree_node=False)

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        position = jnp.arange(step.tokens.shape[-1])
        is_written, reach = position < step.t[..., None], max(_REACH, 2 * self.n)
        back = jnp.arange(1, min(reach, len(position)) + 1)
        recent = recent_tokens(step, len(back))[..., ::-1]
        # How many of the beam's last tokens also stand just before each position.
        earlier = position[:, None] - back
        is_alike = (step.tokens[..., earlier] == recent[:, :, None]) & (earlier >= 0)
        matched = jnp.where(is_alike, len(back), back - 1).min(axis=-1)
        opened = self.kinds.are(Kind.STARTS_WORD, recent).cumsum(axis=-1)
        needed = (opened < self.n - 1).sum(axis=-1, keepdims=True) + (self.n > 1)

        opens, is_mark = (self.kinds.are(k, step.tokens) for k in (Kind.STARTS_WORD, Kind.MARK))
        is_gap = opens | ~is_written
        ends_word = _next(is_gap) | _next(is_mark & _next(is_gap))
        repeats = (opens & ends_word & (matched >= needed)) | (matched == reach)
        return ban_each(log_probs, step.tokens, repeats & is_written)


def _next(values: Bool[Array, "document beam position"]) -> Bool[Array, "document beam position"]:
    return jnp.roll(values, -1, axis=-1)
