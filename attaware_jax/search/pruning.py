"""Pruning chooses, among all continuations of the beams, those that finish and those that go on."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.errors import AttawareError
from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.loop import EndTokens, Step, is_end, likeliest, per_document, take
from attaware_jax.search.plug_in import PlugIn
from attaware_jax.search.scorers import Scores


class Continuations(NamedTuple):
    """Beams with one more token. Every array is `[document, place]`.

    Attributes:
        score: The running score, or −∞ in an unused place.
        parents: The beam that each continues.
        tokens: Its new token.
    """

    score: Float[Array, "document place"]
    parents: Int[Array, "document place"]
    tokens: Int[Array, "document place"]

    def only(self, wanted: Bool[Array, "document place"]) -> "Continuations":
        return self._replace(score=jnp.where(wanted, self.score, -jnp.inf))

    def best(self, count: int) -> "Continuations":
        return take(self, lax.top_k(self.score, count)[1])

    def end(self, step: Step, end_token: EndTokens) -> Bool[Array, "document place"]:
        return is_end(self.tokens, end_token) | (step.t == step.max_steps)[:, :1]


Pruned = tuple[Continuations, Continuations]


class Pruning(Protocol):
    """Like a scorer, a pytree whose fields are scalars or lead with the document axis."""

    def __call__(self, score: Scores, log_probs: LogProbs, step: Step, end: EndTokens) -> Pruned:
        """Those that finish, and one that goes on for each beam. At first only beam 0 is live."""


class Best(PlugIn):
    """The best K go on. As in transformers, one may finish only if it is among the best K."""

    def __call__(self, score: Scores, log_probs: LogProbs, step: Step, end: EndTokens) -> Pruned:
        k, count = score.shape[1], _enough(score, end)
        best = _continued(score, *likeliest(log_probs, count)).best(count)
        ends = best.end(step, end)
        return jax.tree.map(lambda a: a[:, :k], best.only(ends)), best.only(~ends).best(k)


class Diverse(PlugIn):
    """Diverse beam search (Vijayakumar et al., 2018): groups of beams take each step in turn.

    Attributes:
        groups: How many. It must divide the beam size. Static.
        penalty: What a token costs for each beam of an earlier group that has just taken it.
        within: The pruning of each group.

    Example:
        >>> varied = search.replace(pruning=aa.search.Diverse(groups=2, penalty=1.0))
        >>> found = beam_search(model, varied, model.init_cache(source, varied))
    """

    groups: int = struct.field(pytree_node=False)
    penalty: Float[ArrayLike, "#document"]
    within: Pruning = Best()

    def __call__(self, score: Scores, log_probs: LogProbs, step: Step, end: EndTokens) -> Pruned:
        (documents, k), found = score.shape, []
        if self.groups < 1 or k % self.groups:
            raise AttawareError(f"{k} beams do not make {self.groups} equal groups. Change one.")
        size, taken = k // self.groups, jnp.zeros_like(log_probs[:, 0])
        is_first = step.t[:, :1] == 1  # Only beam 0 is live, and every group starts from it.
        score = jnp.where(is_first & (jnp.arange(k) % size == 0), score[:, :1], score)
        log_probs = jnp.where(is_first[..., None], log_probs[:, :1], log_probs)
        for first in range(0, k, size):
            own = jax.tree.map(lambda a, i=first: a[:, i : i + size], (score, log_probs, step))
            penalised = own[1] - (per_document(self.penalty) * taken)[:, None]
            ended, live = self.within(own[0], penalised, own[2], end)
            taken = taken.at[jnp.arange(documents)[:, None], live.tokens].add(live.score > -jnp.inf)
            found.append(
                [c._replace(parents=(c.parents + first) * ~is_first) for c in (ended, live)]
            )
        ended, live = jax.tree.map(lambda *groups: jnp.hstack(groups), *found)
        return ended, live


class Require(PlugIn):
    """Only beams that hold every phrase may finish (Post and Vilar, 2018).

    Continuations are put in banks by how many of the phrases' tokens they have. The banks take
    turns to fill the beam, so a phrase is tried at each place and kept where it fits best.

    Attributes:
        phrases: `[document, phrase, token]`, padded at the end with −1. One row may serve all.

    Example:
        >>> phrases = tokenizer.words(" fog", 8).tokens[None, None]
        >>> with_fog = search.replace(pruning=aa.search.Require(phrases))
        >>> found = beam_search(model, with_fog, model.init_cache(source, with_fog))
    """

    phrases: Int[ArrayLike, "#document phrase token"]

    def __call__(self, score: Scores, log_probs: LogProbs, step: Step, end: EndTokens) -> Pruned:
        k, phrases = score.shape[1], jnp.asarray(self.phrases)[:, None]
        is_token = phrases >= 0
        begun, is_met = _matches(phrases, step)
        # A phrase may start anew, or go on from any of its beginnings that the beam ends with.
        wanted = jnp.where(begun & ~is_met[..., None] & is_token, phrases, -1)
        _, likely = likeliest(log_probs, _enough(score, end))
        tokens = jnp.dstack([likely, wanted.reshape(*score.shape, -1)])
        is_new = (tokens >= 0) & ~jnp.tril(tokens[..., None] == tokens[:, :, None], -1).any(-1)
        own = jnp.where(is_new, jnp.take_along_axis(log_probs, tokens, axis=-1), -jnp.inf)
        every = _continued(score, own, tokens)

        goes_on = tokens[..., None, None] == wanted[:, :, None]
        reached = (goes_on * (1 + jnp.arange(phrases.shape[-1]))).max(axis=-1)
        sizes = is_token.sum(axis=-1)[:, :, None]
        is_whole = is_met[:, :, None] | (reached == sizes)
        bank = (is_whole * sizes).sum(axis=-1) + (~is_whole * reached).max(axis=-1)
        bank, has_all = (a.reshape(len(score), -1) for a in (bank, is_whole.all(axis=-1)))

        ends, complete = every.end(step, end), every.only(has_all).best(k)
        order = jnp.argsort(-(live := every.only(~ends)).score, stable=True)
        live, bank = take((live, bank), order)
        in_bank = jax.nn.one_hot(bank, is_token[0].size + 1, dtype=jnp.int32)
        turn = jnp.where(live.score > -jnp.inf, (in_bank.cumsum(axis=1) * in_bank).sum(-1), jnp.inf)
        return complete.only(complete.end(step, end)), take(live, jnp.lexsort((-bank, turn))[:, :k])


def _matches(
    phrases: Int[Array, "#document 1 phrase token"], step: Step
) -> tuple[Bool[Array, "document beam phrase token"], Bool[Array, "document beam phrase"]]:
    """Whether each beam ends with the tokens before each of a phrase's, and holds the phrase."""
    position, longest = jnp.arange(step.tokens.shape[-1]), phrases.shape[-1]
    written = jnp.where((position > 0) & (position < step.t[..., None]), step.tokens, -2)
    windows = written.take(position[:, None] + jnp.arange(longest), axis=-1, fill_value=-2)
    agrees = windows[:, :, None] == phrases[:, :, :, None]  # [document, beam, phrase, start, token]
    is_met = (agrees | (phrases < 0)[:, :, :, None]).all(axis=-1).any(axis=-1)
    run = jnp.cumprod(agrees, axis=-1, dtype=jnp.int32).sum(axis=-1)
    open_ = jnp.where(position + run == step.t[..., None, None], run, 0)
    return (open_[..., None] == jnp.arange(longest)).any(axis=-2), is_met


def _enough(score: Scores, end: EndTokens) -> int:
    """With one end token for each beam, the best 2K continuations hold K that go on."""
    return (1 + len(jax.tree.leaves(end))) * score.shape[1]


def _continued(
    score: Scores,
    log_probs: Float[Array, "document beam count"],
    tokens: Int[Array, "document beam count"],
) -> Continuations:
    arrays = score[..., None] + log_probs, jnp.indices(tokens.shape)[1], tokens
    return Continuations(*(each.reshape(len(score), -1) for each in arrays))
