"""The length rule. A search offers summaries of about a target length, and a ranker chooses one."""

import math
from typing import Literal

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.kinds import Kind, TokenKinds, Tokens
from attaware_jax.search.loop import Step, per_document
from attaware_jax.search.plug_in import PlugIn
from attaware_jax.search.stopping import Progress

EARLIEST, LATEST = 0.5, 1.3  # Shares of the target.
_PLAUSIBLE = 0.01  # A stop less likely than this would break its sentence off.
_COST_OF_A_MISS = 10.0  # In log-probability, for a miss as large as the target.


class LengthRule(PlugIn):
    """A constraint: from half of the target, the end token is free where a sentence ends.

    Before that it is banned, so no blank finishes. Within a sentence the model's own odds hold.
    As `make_search(length=)`, the rule also stops the search at 1.3 times the target.

    Attributes:
        kinds: From `aa.token_kinds`.
        target: The length, for all documents or for each. Tokens include `<s>` and `</s>`.
        unit: What it counts. Static.
    """

    kinds: TokenKinds
    target: Float[ArrayLike, "#document"]
    unit: Literal["tokens", "words", "sentences"] = struct.field(
        pytree_node=False, default="tokens"
    )

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        is_early = (self.share(step.tokens, step.t) < EARLIEST)[..., None]
        # Only the first of several end tokens, or each beam would finish several times over.
        freed = jnp.where(self.kinds.all(Kind.FIRST_END), 0, -jnp.inf)
        ends = jnp.where(self.kinds.ends_sentence(log_probs, step)[..., None], freed, log_probs)
        return jnp.where(self.kinds.all(Kind.END), jnp.where(is_early, -jnp.inf, ends), log_probs)

    def nearness(self, step: Step) -> Float[Array, "document beam"]:
        return -_COST_OF_A_MISS * jnp.abs(self.share(step.tokens, step.t) - 1)

    def share(
        self, tokens: Tokens, t: Int[Array, "document beam"]
    ) -> Float[Array, "document beam"]:
        position = jnp.arange(tokens.shape[-1])
        is_written = (position > 0) & (position < t[..., None])
        is_text = is_written & self.kinds.are(Kind.TEXT, tokens)
        count = t
        if self.unit != "tokens":
            is_word = self.kinds.are(Kind.STARTS_WORD, tokens)
            opens = is_word if self.unit == "words" else self.kinds.opens_sentence(tokens)
            follows_text = is_text.cumsum(axis=-1) > is_text
            count = 1 + (opens & is_written & follows_text).sum(axis=-1)
        return is_text.any(axis=-1) * count / per_document(self.target).clip(1e-3)


class PastLength(PlugIn):
    """Stop once the best live beam is past 1.3 times the rule's target and a beam has finished."""

    rule: LengthRule

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        share = self.rule.share(progress.tokens[:, :1], progress.t[:, None] + 1)[:, 0]
        return (share > LATEST) & (progress.finished[:, 0] > -jnp.inf)


class OfferStop(PlugIn):
    """A full stop that the model finds plausible costs no more than its miss of the target."""

    rule: LengthRule

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        offer = self.rule.nearness(step)
        is_plausible = self.rule.kinds.all(Kind.STOP) & (log_probs > math.log(_PLAUSIBLE))
        return jnp.where(is_plausible, jnp.maximum(log_probs, offer[..., None]), log_probs)
