"""The one beam loop: `init`, `step` and `finalize`, at fixed shapes.

Each document has its own step counter and freezes when it is done. So `advance` can return
part-way, have finished documents replaced, and be entered again.
"""

from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.search.constraints import Constraint
from attaware_jax.search.scorers import Scorer, Scores
from attaware_jax.search.stopping import EnoughFinished, Progress, StoppingRule
from attaware_jax.search.view import Step

Tree = TypeVar("Tree")


class Decoder(Protocol):
    """A pytree. The arrays of its cache lead with the document axis."""

    def step(
        self, cache: Any, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Float[Array, "document beam source"], Any]: ...

    def reorder(self, cache: Any, parents: Int[Array, "document beam"]) -> Any: ...


class Search(struct.PyTreeNode):
    """What to search for. `capacity` sizes the buffers; the cap `max_steps` is traced in them."""

    beams: int = struct.field(pytree_node=False)
    capacity: int = struct.field(pytree_node=False)
    start_token: Int[ArrayLike, ""]
    end_token: Int[ArrayLike, ""]
    max_steps: Int[ArrayLike, "#document"]
    scorer: Scorer
    constraints: tuple[Constraint, ...] = ()
    stopping: StoppingRule = EnoughFinished()


class Beams(NamedTuple):
    """Prefixes that may go on. A score of −∞ marks an unused beam."""

    tokens: Int[Array, "document beam position"]
    score: Scores
    spent: Float[Array, "document beam source"]
    scorer_state: Any


class Hypotheses(NamedTuple):
    """Finished beams, best first, without the start token. A score of −∞ marks an unused place.

    There are 2K − 1 places, the most that can finish by the step at which K have.
    """

    tokens: Int[Array, "document rank capacity"]
    length: Int[Array, "document rank"]
    score: Float[Array, "document rank"]
    spent: Float[Array, "document rank source"]
    hit_cap: Bool[Array, "document rank"]


class State(NamedTuple):
    steps: Int[Array, " document"]
    done: Bool[Array, " document"]
    live: Beams
    finished: Hypotheses
    cache: Any


def beam_search(decoder: Decoder, search: Search, cache: Any, source_length: int) -> Hypotheses:
    """Run a batch to the end. May be called inside `jax.jit`."""
    state = init(search, cache, source_length)
    return finalize(advance(decoder, search, state, until_done=len(state.done)))


def advance(
    decoder: Decoder, search: Search, state: State, until_done: Int[ArrayLike, ""]
) -> State:
    """Step until at least `until_done` documents are done."""
    return lax.while_loop(
        lambda state: state.done.sum() < jnp.minimum(until_done, len(state.done)),
        lambda state: step(decoder, search, state),
        state,
    )


def init(search: Search, cache: Any, source_length: int) -> State:
    documents = len(jax.tree.leaves(cache)[0])
    beams, places = (documents, search.beams), (documents, 2 * search.beams - 1)
    return State(
        steps=jnp.zeros(documents, jnp.int32),
        done=jnp.zeros(documents, bool),
        live=Beams(
            tokens=jnp.full((*beams, 1 + search.capacity), search.start_token, jnp.int32),
            score=jnp.full(beams, -jnp.inf, jnp.float32).at[:, 0].set(0),
            spent=jnp.zeros((*beams, source_length), jnp.float32),
            scorer_state=search.scorer.init(*beams),
        ),
        finished=Hypotheses(
            tokens=jnp.zeros((*places, search.capacity), jnp.int32),
            length=jnp.zeros(places, jnp.int32),
            score=jnp.full(places, -jnp.inf, jnp.float32),
            spent=jnp.zeros((*places, source_length), jnp.float32),
            hit_cap=jnp.zeros(places, bool),
        ),
        cache=cache,
    )


def step(decoder: Decoder, search: Search, state: State) -> State:
    live, k = state.live, search.beams
    position = jnp.minimum(state.steps, search.capacity - 1)  # Done documents idle in range.
    t = position + 1
    max_steps = jnp.broadcast_to(jnp.minimum(search.max_steps, search.capacity), t.shape)

    last_tokens = jnp.take_along_axis(live.tokens, position[:, None, None], axis=-1)[..., 0]
    logits, attention, cache = decoder.step(state.cache, last_tokens, position)
    attention = attention.astype(jnp.float32)
    view = Step(
        _per_beam(t, k), _per_beam(max_steps, k), live.tokens, attention, live.spent + attention
    )

    log_probs = jax.nn.log_softmax(logits.astype(jnp.float32))
    for constraint in search.constraints:
        log_probs = constraint(log_probs, view)
    scorer_state, bonus = search.scorer.step(live.scorer_state, view)

    # Each beam has one end token, so the best 2K continuations hold K that go on.
    score, parents, tokens = _best_continuations(live.score + bonus, log_probs, 2 * k)
    view, scorer_state = _take((view, scorer_state), parents)
    is_new = jnp.arange(1 + search.capacity) == view.t[..., None]
    view = view._replace(tokens=jnp.where(is_new, tokens[..., None], view.tokens))
    ends = (tokens == search.end_token) | (view.t == view.max_steps)

    # As in transformers, a continuation may finish only if it is among the best K.
    finishes = ends & (jnp.arange(2 * k) < k) & (score > -jnp.inf)
    final = jnp.where(finishes, search.scorer.final(scorer_state, view, score), -jnp.inf)
    ending = Hypotheses(view.tokens[..., 1:], view.t, final, view.spent, view.t == view.max_steps)
    finished = _merge(state.finished, ending)

    going_on = Beams(view.tokens, jnp.where(ends, -jnp.inf, score), view.spent, scorer_state)
    _, survivors = lax.top_k(going_on.score, k)
    live, parents = _take((going_on, parents), survivors)

    progress = Progress(t, max_steps, live.score[:, 0], finished.score[:, k - 1])
    done = search.stopping(progress) | ~(progress.best_live > -jnp.inf)
    moved = _where(state.done, state._replace(cache=None), State(t, done, live, finished, None))
    # The cache is too large to select between. What a done document adds to it is never read.
    return moved._replace(cache=decoder.reorder(cache, parents))


def finalize(state: State) -> Hypotheses:
    return state.finished


def _best_continuations(
    score: Scores, log_probs: Float[Array, "document beam vocab"], count: int
) -> tuple[
    Float[Array, "document count"], Int[Array, "document count"], Int[Array, "document count"]
]:
    """Scores, parents and tokens. Each beam is narrowed first, so scores meet few tokens."""
    documents, _, vocab = log_probs.shape
    per_beam = min(count, vocab)
    # XLA's fast top-k takes only matrices.
    best, tokens = lax.top_k(log_probs.reshape(-1, vocab), per_beam)
    totals, index = lax.top_k((score.reshape(-1, 1) + best).reshape(documents, -1), count)
    return totals, index // per_beam, _take(tokens.reshape(documents, -1), index)


def _merge(kept: Hypotheses, new: Hypotheses) -> Hypotheses:
    both = jax.tree.map(lambda *arrays: jnp.concatenate(arrays, axis=1), kept, new)
    return _take(both, lax.top_k(both.score, kept.score.shape[1])[1])


def _take(tree: Tree, beams: Int[Array, "document count"]) -> Tree:
    return jax.tree.map(lambda array: jax.vmap(lambda row, i: row[i])(array, beams), tree)


def _where(documents: Bool[Array, " document"], chosen: Tree, other: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jax.vmap(jnp.where)(documents, a, b), chosen, other)


def _per_beam(value: Int[Array, " document"], beams: int) -> Int[Array, "document beam"]:
    return jnp.repeat(value[:, None], beams, axis=1)
