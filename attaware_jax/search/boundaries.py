"""Constraints that act where a sentence ends: one ends the summary, the other opens the next."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.loop import EndTokens, Step, per_document, recent_tokens

_SAID = 0.5  # A sentence is in a beam that has this share of its own tokens.


class Punctuation(NamedTuple):
    """What each token means for the end of a sentence."""

    stop: Bool[Array, "document vocab"]
    closing_mark: Bool[Array, "document vocab"]
    abbreviation: Bool[Array, "document vocab"]
    letter: Bool[Array, "document vocab"]
    starts_word: Bool[Array, "document vocab"]
    ends_text: Bool[Array, "document vocab"]

    def ends_sentence(self, log_probs: LogProbs, step: Step) -> Bool[Array, "document beam"]:
        """The model's likeliest next token tells "in 2019." from the start of "2019.5"."""
        third, second, last = map(self._of, jnp.moveaxis(recent_tokens(step, 3), 2, 0))
        likeliest = self._of(log_probs.argmax(axis=-1))
        is_abbreviated = last.stop & (second.abbreviation | (second.letter & third.stop))
        has_stop = last.stop | (last.closing_mark & second.stop)
        return (likeliest.ends_text | (has_stop & likeliest.starts_word)) & ~is_abbreviated

    def is_mark(self, tokens: Int[Array, "document beam"]) -> Bool[Array, "document beam"]:
        kind = self._of(tokens)
        return kind.stop | kind.closing_mark

    def _of(self, tokens: Int[Array, "document beam"]) -> "Punctuation":
        return Punctuation(*(jnp.take_along_axis(table, tokens, axis=1) for table in self))


class EndAtSentence(struct.PyTreeNode):
    """From step `earliest`, the end token is free where a sentence ends. Elsewhere it is banned."""

    punctuation: Punctuation
    end_token: EndTokens
    earliest: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        ends = self.punctuation.ends_sentence(log_probs, step)
        ends &= step.t >= per_document(self.earliest)
        for token in jax.tree.leaves(self.end_token):
            log_probs = log_probs.at[..., token].set(jnp.where(ends, 0, -jnp.inf))
        return log_probs


class Propose(struct.PyTreeNode):
    """Where a sentence ends, offers the beginning of each wanted sentence that the beam lacks.

    From a few tokens the model finds the sentence and goes on by itself. `own_tokens` are those
    that only that sentence has. Both arrays are padded with −1.
    """

    punctuation: Punctuation
    beginnings: Int[Array, "document sentence token"]
    own_tokens: Int[Array, "document sentence own"]
    log_prob: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        size, beginnings = self.beginnings.shape[-1], self.beginnings[:, None]
        written = jnp.where(jnp.arange(step.tokens.shape[-1]) < step.t[..., None], step.tokens, -2)
        has = (self.own_tokens[:, None, ..., None] == written[:, :, None, None]).any(axis=-1)
        is_said = has.sum(axis=-1) > _SAID * (self.own_tokens >= 0).sum(axis=-1)[:, None]
        runs = jnp.stack([jnp.roll(written, -offset, axis=-1) for offset in range(size)], axis=-1)
        is_begun = (beginnings[..., None, :] == runs[:, :, None]).all(axis=-1).any(axis=-1)

        may_begin = self.punctuation.ends_sentence(log_probs, step)[..., None] & ~is_said
        recent = recent_tokens(step, size)
        under_way = [
            (recent[:, :, None, -n:] == beginnings[..., :n]).all(axis=-1)
            & self.punctuation.is_mark(recent[..., -n - 1])[..., None]
            for n in range(1, size)
        ]
        offered = jnp.stack([may_begin, *under_way], axis=-1) & ~is_begun[..., None]
        tokens = jnp.where(offered & (beginnings >= 0), beginnings, log_probs.shape[-1])
        document, beam, *_ = jnp.indices(tokens.shape, sparse=True)
        offer = per_document(self.log_prob)[..., None, None]
        return log_probs.at[document, beam, tokens].max(offer, mode="drop")
