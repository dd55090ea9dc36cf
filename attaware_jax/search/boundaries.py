"""Constraints that act where a sentence ends: they end the summary, or open the next."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.loop import EndTokens, Step, append, per_document, recent_tokens, take

Positions = Bool[Array, "document beam position"]

_SAID = 0.5  # A sentence is in a beam that has this share of its own tokens.
_PLAUSIBLE = 0.01  # A stop less likely than this would break its sentence off.


class Punctuation(NamedTuple):
    """What each token means for the end of a sentence."""

    stop: Bool[Array, "document vocab"]
    closing_mark: Bool[Array, "document vocab"]
    abbreviation: Bool[Array, "document vocab"]
    letter: Bool[Array, "document vocab"]
    starts_word: Bool[Array, "document vocab"]
    ends_text: Bool[Array, "document vocab"]
    ends_line: Bool[Array, "document vocab"]  # Llama 3 and Qwen have ".\n" as one token.

    def ends_sentence(self, log_probs: LogProbs, step: Step) -> Bool[Array, "document beam"]:
        """The model's likeliest next token tells "in 2019." from the start of "2019.5"."""
        has_stop, is_abbreviated = (each[..., -1] for each in self._stops(recent_tokens(step, 3)))
        likeliest = self._of(log_probs.argmax(axis=-1))
        has_gap = likeliest.starts_word | self._of(recent_tokens(step, 1)[..., 0]).ends_line
        return (likeliest.ends_text | (has_stop & has_gap)) & ~is_abbreviated

    def closes(self, tokens: Int[Array, "document beam position"]) -> Positions:
        """After which tokens a new word would open a new sentence."""
        has_stop, is_abbreviated = self._stops(tokens)
        return has_stop & ~is_abbreviated

    def is_mark(self, tokens: Int[Array, "document beam"]) -> Bool[Array, "document beam"]:
        kind = self._of(tokens)
        return kind.stop | kind.closing_mark

    def _stops(self, tokens: Int[Array, "document beam position"]) -> tuple[Positions, Positions]:
        last, second, third = (self._of(jnp.roll(tokens, back, axis=-1)) for back in range(3))
        is_abbreviated = last.stop & (second.abbreviation | (second.letter & third.stop))
        return last.stop | (last.closing_mark & second.stop), is_abbreviated

    def _of(self, tokens: Int[Array, "document ..."]) -> "Punctuation":
        flat = tokens.reshape(len(tokens), -1)
        return Punctuation(*(jnp.take_along_axis(t, flat, 1).reshape(tokens.shape) for t in self))


class EndAtSentence(struct.PyTreeNode):
    """From step `earliest`, the end token is free where a sentence ends. Elsewhere it is banned."""

    punctuation: Punctuation
    end_token: EndTokens
    earliest: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        ends = self.punctuation.ends_sentence(log_probs, step)
        ends &= step.t >= per_document(self.earliest)
        return _end_only(log_probs, self.end_token, ends)


class MayEndAtSentence(EndAtSentence):
    """The same, but elsewhere the model decides, so a text with no stops can end too."""

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        freed = super().__call__(log_probs, step)
        is_free = freed[..., jax.tree.leaves(self.end_token)[0], None] == 0
        return jnp.where(is_free, freed, log_probs)


class OfferStop(struct.PyTreeNode):
    """A stop that the model finds plausible costs no more than the length at which it would fall.

    The offer is `weight · nearness`, as a finished beam's reward is.
    """

    punctuation: Punctuation
    nearness: Callable[[Step], Float[Array, "document beam"]]
    weight: Float[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        stops = jnp.asarray(self.punctuation.stop)
        offer = per_document(self.weight) * self.nearness(append(step, stops.argmax(1)[:, None]))
        is_plausible = stops[:, None] & (log_probs > math.log(_PLAUSIBLE))
        return jnp.where(is_plausible, jnp.maximum(log_probs, offer[..., None]), log_probs)


class EndAfterSentences(struct.PyTreeNode):
    """The end token is free where sentence `count` ends, and no other sentence may follow it."""

    punctuation: Punctuation
    end_token: EndTokens
    count: Int[ArrayLike, "#document"]

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        starts_word, closes = self.punctuation.starts_word, self.punctuation.closes(step.tokens)
        position, t = jnp.arange(step.tokens.shape[-1]), step.t[..., None]
        ends_line = take(self.punctuation.ends_line, step.tokens)
        has_gap = take(starts_word, step.tokens) | jnp.roll(ends_line, 1, axis=-1)
        opens = jnp.roll(closes, 1, axis=-1) & has_gap & (position < t)
        is_last = 1 + opens.sum(axis=-1) >= per_document(self.count)
        ends = is_last & self.punctuation.ends_sentence(log_probs, step)
        is_closed = is_last[..., None] & jnp.take_along_axis(closes, t - 1, axis=-1)
        would_open = starts_word[:, None] | jnp.take_along_axis(ends_line, t - 1, axis=-1)
        log_probs = jnp.where(is_closed & would_open, -jnp.inf, log_probs)
        return _end_only(log_probs, self.end_token, ends)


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


def _end_only(
    log_probs: LogProbs, end_token: EndTokens, where: Bool[Array, "document beam"]
) -> LogProbs:
    """Only the first of several end tokens, or each beam would finish several times over."""
    for number, token in enumerate(jax.tree.leaves(end_token)):
        log_probs = log_probs.at[..., token].set(jnp.where(where & (number == 0), 0, -jnp.inf))
    return log_probs
