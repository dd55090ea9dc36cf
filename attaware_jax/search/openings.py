"""A constraint that offers the beginnings of wanted sentences."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.kinds import Kind, TokenKinds
from attaware_jax.search.loop import Step, per_document, recent_tokens
from attaware_jax.search.plug_in import PlugIn

_SAID = 0.5  # A sentence is in a beam that has this share of its own tokens.


class Propose(PlugIn):
    """Where a sentence ends, offers the beginning of each wanted sentence that the beam lacks.

    From a few tokens the model finds the sentence and goes on by itself. `own_tokens` are those
    that only that sentence has. Both arrays are padded with −1.
    """

    kinds: TokenKinds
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

        may_begin = self.kinds.ends_sentence(log_probs, step)[..., None] & ~is_said
        recent = recent_tokens(step, size)
        under_way = [
            (recent[:, :, None, -n:] == beginnings[..., :n]).all(axis=-1)
            & self.kinds.are(Kind.STOP | Kind.CLOSING_MARK, recent[..., -n - 1])[..., None]
            for n in range(1, size)
        ]
        offered = jnp.stack([may_begin, *under_way], axis=-1) & ~is_begun[..., None]
        tokens = jnp.where(offered & (beginnings >= 0), beginnings, log_probs.shape[-1])
        document, beam, *_ = jnp.indices(tokens.shape, sparse=True)
        offer = per_document(self.log_prob)[..., None, None]
        return log_probs.at[document, beam, tokens].max(offer, mode="drop")
