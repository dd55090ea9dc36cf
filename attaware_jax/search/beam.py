"""The one beam search, at fixed shapes. Every method is this step with other plug-ins."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from attaware_jax.search import loop
from attaware_jax.search.constraints import Constraint, constrain, first_states
from attaware_jax.search.loop import Beams, Decoder, EndTokens, Hypotheses, State, Step, take
from attaware_jax.search.plug_in import PlugIn
from attaware_jax.search.pruning import Best, Continuations, Pruning
from attaware_jax.search.scorers import Scorer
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
        pruning: Chooses the continuations that finish and those that go on.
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
    pruning: Pruning = Best()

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
            constraint_states=first_states(self.constraints, len(state.done), self.beams),
        )
        return state._replace(live=live)

    def step(self, decoder: Decoder, state: State) -> State:
        """One step for all documents, done or not. `advance` freezes those that are."""
        live, k = state.live, self.beams
        plain, view, cache = loop.predict(decoder, self, state)
        log_probs, constraint_states = constrain(
            self.constraints, live.constraint_states, plain, view
        )
        scorer_state, bonus = self.scorer.step(live.scorer_state, view)
        live = live._replace(scorer_state=scorer_state, constraint_states=constraint_states)
        ending, going_on = self.pruning(live.score + bonus, log_probs, view, self.end_token)

        last, ended = _extended(live, view, plain, ending)
        final = self.scorer.final(ended.scorer_state, last, ended.score)
        final = jnp.where(ended.score > -jnp.inf, final, -jnp.inf)
        finished = _merge(state.finished, loop.ending(last, ended, final))
        _, live = _extended(live, view, plain, going_on)

        t, best_live = view.t[:, 0], live.score.max(axis=1)
        progress = Progress(t, view.max_steps[:, 0], best_live, finished.score[:, :k], live.tokens)
        done = self.stopping(progress) | ~(best_live > -jnp.inf)
        return State(t, done, live, finished, loop.reorder(decoder, cache, going_on.parents))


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


def _extended(
    live: Beams, view: Step, log_probs: Float[Array, "document beam vocab"], by: Continuations
) -> tuple[Step, Beams]:
    view, live = take((view, live), by.parents)
    view = loop.append(view, by.tokens)
    total = live.log_probability + log_probs[jnp.arange(len(by.tokens))[:, None], *by[1:]]
    return view, live._replace(
        tokens=view.tokens, score=by.score, spent=view.spent, log_probability=total
    )


def _merge(kept: Hypotheses, new: Hypotheses) -> Hypotheses:
    both = jax.tree.map(lambda *arrays: jnp.concatenate(arrays, axis=1), kept, new)
    return take(both, lax.top_k(both.score, kept.score.shape[1])[1])
