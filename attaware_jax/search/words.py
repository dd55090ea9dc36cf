"""Plug-ins that count in words, however many tokens each takes."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float

from attaware_jax.search.constraints import LogProbs, ban_each
from attaware_jax.search.loop import Step, per_document, recent_tokens, take
from attaware_jax.search.scorers import Scores, nearness

_REACH = 16  # Tokens. So long a run may never repeat, which ends a loop within one word.


class Words(NamedTuple):
    """Which tokens open a word with a space, and which are marks with no letter or digit."""

    opens: Bool[Array, "document vocab"]
    is_mark: Bool[Array, "document vocab"]


class NoRepeatedWords(struct.PyTreeNode):
    """Bans a word of one token that would complete n words already in the beam.

    A longer word goes free, as a ban on a piece of it would only misspell it.
    """

    words: Words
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
        opened = take(self.words.opens, recent).cumsum(axis=-1)
        needed = (opened < self.n - 1).sum(axis=-1, keepdims=True) + (self.n > 1)

        opens, is_mark = take(self.words, step.tokens)
        is_gap = opens | ~is_written
        ends_word = _next(is_gap) | _next(is_mark & _next(is_gap))
        repeats = (opens & ends_word & (matched >= needed)) | (matched == reach)
        return ban_each(log_probs, step.tokens, repeats & is_written)


class NearWords(struct.PyTreeNode):
    """A reward that peaks at `count` words. The first word stands at position `first`."""

    words: Words
    count: Float[ArrayLike, " document"]
    first: int = struct.field(pytree_node=False)

    def __call__(self, step: Step) -> Scores:
        position = jnp.arange(step.tokens.shape[-1])
        is_later = (self.first < position) & (position <= step.t[..., None])
        written = 1 + (take(self.words.opens, step.tokens) & is_later).sum(axis=-1)
        return nearness(written, per_document(self.count))


def _next(values: Bool[Array, "document beam position"]) -> Bool[Array, "document beam position"]:
    return jnp.roll(values, -1, axis=-1)
