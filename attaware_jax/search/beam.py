"""The one beam search, at fixed shapes. Every method is this step with other plug-ins."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from attaware_jax.search import loop
from attaware_jax.search.constraints import Constraint, constrain
from attaware_jax.search.loop import Beams, Decoder, EndTokens, Hypotheses, State, take
from attaware_jax.search.plug_in import PlugIn
from attaware_jax.search.scorers import Scorer, Scores
from attaware_jax.search.stopping import EnoughFinished, Progress, StoppingRule


class Search(PlugIn):
    """What to search for. A pytree: only `beams`, `capacity` and `keep` cause a compilation.

    Attributes:
        beams: The beam size, K.
        capacity: The length of the token buffers.
        start_token: The decoder's first input.
        end_token: The token that finishes a beam, or a tuple of them.
        max_steps: The most tokens to generate, up to `capacity`, for all documents or for each.
        scorer: Decides which beams survive and which one wins.
        constraints: Applied to the log-probabilities in order.
        stopping: By default a document is done once K beams have finished.
        keep: How many hypotheses to return. By default 2K − 1, all that can finish by then.
    """

    beams: int = struct.field(pytree_node=False)
    capacity: int = struct.field(pytree_node=False)
    start_token: Int[ArrayLike, "#document"]
    end_token: EndTokens
    max_steps: Int[ArrayLike, "#document"]
    scorer: Scorer
    constraints: tuple[Constraint, ...] = ()
    stopping: StoppingRule = EnoughFinished()
    keep: int | None = struct.field(pytree_node=False, default=None)

    reorders_beams: ClassVar[bool] = True

    @property
    def places(self) -> int:
        return max(self.keep or 2 * self.beams - 1, self.beams)

    def init(self, cache: Any, source_length: int) -> State:
        """The state before the first step."""
        state = loop.first_state(self, cache, source_length, self.places)
        live = state.live._replace(
            score=state.live.score.at[:, 1:].set(-jnp.inf),
            scorer_state=self.scorer.init(len(state.done), self.beams),
        )
        return state._replace(live=live)

    def step(self, decoder: Decoder, state: State) -> State:
        """One step for all documents, done or not. `advance` freezes those that are."""
        live, k = state.live, self.beams
        plain, view, cache = loop.predict(decoder, self, state)
        log_probs = constrain(self.constraints, plain, view)
        scorer_state, bonus = self.scorer.step(live.scorer_state, view)

        # With one end token for each beam, the best 2K continuations hold K that go on.
        count = (1 + len(jax.tree.leaves(self.end_token))) * k
        score, parents, tokens = _best_continuations(live.score + bonus, log_probs, count)
        view, scorer_state = take((view, scorer_state), parents)
        view = loop.append(view, tokens)
        chosen = plain[jnp.arange(len(tokens))[:, None], parents, tokens]
        log_probability = take(live.log_probability, parents) + chosen
        beams = Beams(view.tokens, score, view.spent, scorer_state, log_probability)
        ends = loop.is_end(tokens, self.end_token) | (view.t == view.max_steps)

        # As in transformers, a continuation may finish only if it is among the best K.
        finishes = ends & (jnp.arange(count) < k) & (score > -jnp.inf)
        final = jnp.where(finishes, self.scorer.final(scorer_state, view, score), -jnp.inf)
        finished = _merge(state.finished, loop.ending(view, beams, final))

        going_on = beams._replace(score=jnp.where(ends, -jnp.inf, score))
        _, survivors = lax.top_k(going_on.score, k)
        live, parents = take((going_on, parents), survivors)

        t, best_live = view.t[:, 0], live.score[:, 0]
        progress = Progress(t, view.max_steps[:, 0], best_live, finished.score[:, :k], live.tokens)
        done = self.stopping(progress) | ~(best_live > -jnp.inf)
        return State(t, done, live, finished, loop.reorder(decoder, cache, parents))


def beam_search(
    decoder: Decoder, search: Search, cache: Any, source_length: int | None = None
) -> Hypotheses:
    """Run a batch to the end, and give its hypotheses best first. May be called inside `jax.jit`.

    Args:
        decoder: The model.
        search: The beam size and the plug-ins.
        cache: The decoder's first cache, for `search.beams` beams a document.
        source_length: The length of the attention that the decoder returns. Found by tracing a
            step, if left out.

    Example:
        >>> found = beam_search(model, search, model.init_cache(source, search))
        >>> best = tokenizer.decode(found.tokens[0, 0, : found.length[0, 0]])
    """
    return loop.run(decoder, search, cache, source_length)


def _best_continuations(
    score: Scores, log_probs: Float[Array, "document beam vocab"], count: int
) -> tuple[
    Float[Array, "document count"], Int[Array, "document count"], Int[Array, "document count"]
]:
    """Scores, parents and tokens. Each beam is narrowed first, so scores meet few tokens."""
    best, tokens = loop.likeliest(log_probs, count)
    totals, index = lax.top_k((score[..., None] + best).reshape(len(best), -1), count)
    return totals, index // best.shape[-1], take(tokens.reshape(len(best), -1), index)


def _merge(kept: Hypotheses, new: Hypotheses) -> Hypotheses:
    both = jax.tree.map(lambda *arrays: jnp.concatenate(arrays, axis=1), kept, new)
    return take(both, lax.top_k(both.score, kept.score.shape[1])[1])
