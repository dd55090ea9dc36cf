"""What the beam loop, the sampling loop and their plug-ins have in common.

Each document has its own step counter and freezes when it is done. So `advance` can return
part-way, have finished documents replaced, and be entered again.
"""

from functools import partial, reduce
from operator import or_
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from attaware_jax.errors import AttawareError

Tree = TypeVar("Tree")
Token = Int[ArrayLike, ""]
EndTokens = Token | tuple[Token, ...]

_FAST_TOP_K, _BLOCK = 16, 32  # On a GPU, XLA sorts for any larger k.


class Decoder(Protocol):
    """Any model, as a pytree. The arrays of its cache lead with the document axis.

    It may also have `reorder(cache, parents)`, the cache in which each beam continues the beam that
    `parents` names. Without it, the cache's `[document, beam, ...]` arrays are gathered. And it may
    have `only_for(is_live)`, which is told before each step which `[document, beam]` will be read,
    and gives the decoder to take that step.
    """

    def step(
        self, cache: Any, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Any, ...]:
        """Logits `[document, beam, vocab]`, attention `[document, beam, source]`, and a cache.

        The attention sums to 1. It may be None or left out, if no plug-in reads it.
        `tokens` are each beam's last, and `position` is 0 for the start token.
        """


class Step(NamedTuple):
    """What plug-ins see of the live beams. Every array leads with `[document, beam]`.

    Attributes:
        t: The number of the token being chosen, from 1.
        max_steps: The cap on `t`.
        tokens: The start token at index 0, and at `1:t` what the beam has written.
        attention: α(t), over the source.
        spent: C(t), the sum of α so far, this step's included.
    """

    t: Int[Array, "document beam"]
    max_steps: Int[Array, "document beam"]
    tokens: Int[Array, "document beam position"]
    attention: Float[Array, "document beam source"]
    spent: Float[Array, "document beam source"]


class Hypotheses(NamedTuple):
    """Finished sequences. Every array leads with `[document, rank]`.

    Attributes:
        tokens: Without the start token. Those beyond `length` mean nothing.
        length: How many tokens were generated, the end token included.
        score: The final score, or −∞ in an unused place.
        spent: The attention spent on each source position.
        hit_cap: Whether `max_steps` ended it.
        running_score: Its log-probability, plus all that the scorer added step by step.
        log_probability: The model's own, before any constraint or scorer.
    """

    tokens: Int[Array, "document rank capacity"]
    length: Int[Array, "document rank"]
    score: Float[Array, "document rank"]
    spent: Float[Array, "document rank source"]
    hit_cap: Bool[Array, "document rank"]
    running_score: Float[Array, "document rank"]
    log_probability: Float[Array, "document rank"]

    @classmethod
    def none(cls, places: tuple[int, int], capacity: int, source_length: int) -> "Hypotheses":
        return cls(
            tokens=jnp.zeros((*places, capacity), jnp.int32),
            length=jnp.zeros(places, jnp.int32),
            score=jnp.full(places, -jnp.inf, jnp.float32),
            spent=jnp.zeros((*places, source_length), jnp.float32),
            hit_cap=jnp.zeros(places, bool),
            running_score=jnp.zeros(places, jnp.float32),
            log_probability=jnp.zeros(places, jnp.float32),
        )


class Beams(NamedTuple):
    """Prefixes that may go on. Every array leads with `[document, beam]`.

    Attributes:
        tokens: The start token, and then what the beam has written.
        score: The running score, or −∞ for an unused beam.
        spent: The attention spent on each source position.
        scorer_state: Whatever the scorer keeps.
        log_probability: The model's own, before any constraint or scorer.
        constraint_states: Whatever each constraint keeps.
    """

    tokens: Int[Array, "document beam position"]
    score: Float[Array, "document beam"]
    spent: Float[Array, "document beam source"]
    scorer_state: Any
    log_probability: Float[Array, "document beam"]
    constraint_states: tuple[Any, ...] = ()


class State(NamedTuple):
    """A loop between two steps. `Search.init` makes the first, and `advance` moves it on.

    Attributes:
        steps: How many tokens each document has generated.
        done: Which documents have ended.
        live: The beams that go on.
        finished: The best hypotheses so far.
        cache: The decoder's own.
    """

    steps: Int[Array, " document"]
    done: Bool[Array, " document"]
    live: Beams
    finished: Hypotheses
    cache: Any


class Loop(Protocol):
    """A pytree: `Search` or `Sampling`."""

    reorders_beams: ClassVar[bool]

    @property
    def beams(self) -> int: ...

    @property
    def capacity(self) -> int: ...

    @property
    def start_token(self) -> Int[ArrayLike, "#document"]: ...

    @property
    def max_steps(self) -> Int[ArrayLike, "#document"]: ...

    def init(self, cache: Any, source_length: int) -> State: ...

    def step(self, decoder: Decoder, state: State) -> State: ...


def run(decoder: Decoder, loop: Loop, cache: Any, source_length: int | None) -> Hypotheses:
    if source_length is None:
        tokens = jnp.zeros((_documents_in(cache), loop.beams), jnp.int32)
        _, attention, _ = jax.eval_shape(lambda: _step(decoder, cache, tokens, tokens[:, 0]))
        source_length = attention.shape[-1]
    state = loop.init(cache, source_length)
    return advance(decoder, loop, state, until_done=len(state.done)).finished


def advance(decoder: Decoder, loop: Loop, state: State, until_done: Int[ArrayLike, ""]) -> State:
    """Step a `Search` or a `Sampling` until at least `until_done` documents are done.

    Example:
        >>> state = search.init(model.init_cache(source, search), source.length)
        >>> state = advance(model, search, state, until_done=1)
        >>> bool(state.done.any())
        True
    """
    return lax.while_loop(
        lambda state: state.done.sum() < jnp.minimum(until_done, len(state.done)),
        partial(step_unless_done, decoder, loop),
        state,
    )


def step_unless_done(decoder: Decoder, loop: Loop, state: State) -> State:
    moved = loop.step(decoder, state)
    # The cache is too large to select between. What a done document adds to it is never read.
    frozen = where(state.done, state._replace(cache=None), moved._replace(cache=None))
    return frozen._replace(cache=moved.cache)


def first_state(loop: Loop, cache: Any, source_length: int, places: int) -> State:
    documents = _documents_in(cache)
    beams, start = (documents, loop.beams), per_document(loop.start_token)[..., None]
    return State(
        steps=jnp.zeros(documents, jnp.int32),
        done=jnp.zeros(documents, bool),
        live=Beams(
            tokens=jnp.full((*beams, 1 + loop.capacity), start, jnp.int32),
            score=jnp.zeros(beams, jnp.float32),
            spent=jnp.zeros((*beams, source_length), jnp.float32),
            scorer_state=None,
            log_probability=jnp.zeros(beams, jnp.float32),
        ),
        finished=Hypotheses.none((documents, places), loop.capacity, source_length),
        cache=cache,
    )


def predict(
    decoder: Decoder, loop: Loop, state: State
) -> tuple[Float[Array, "document beam vocab"], Step, Any]:
    """Run the decoder once: log-probabilities, the plug-ins' view, and the next cache."""
    live = state.live
    position = jnp.minimum(state.steps, loop.capacity - 1)  # Done documents idle in range.
    last_tokens = jnp.take_along_axis(live.tokens, position[:, None, None], axis=-1)[..., 0]
    if only_for := getattr(decoder, "only_for", None):
        decoder = only_for(~state.done[:, None] & (live.score > -jnp.inf))
    logits, attention, cache = _step(decoder, state.cache, last_tokens, position)
    attention = attention.astype(jnp.float32)
    t, max_steps = (
        jnp.broadcast_to(per_document(value), last_tokens.shape)
        for value in (position + 1, jnp.minimum(loop.max_steps, loop.capacity))
    )
    view = Step(t, max_steps, live.tokens, attention, live.spent + attention)
    return jax.nn.log_softmax(logits.astype(jnp.float32)), view, cache


def reorder(decoder: Decoder, cache: Any, parents: Int[Array, "document beam"]) -> Any:
    if own := getattr(decoder, "reorder", None):
        return own(cache, parents)

    def moved(part: Any) -> Any:
        if hasattr(part, "reorder"):  # A `Model`'s cache, within that of a wrapper.
            return part.reorder(parents)
        return take(part, parents) if part.shape[:2] == parents.shape else part

    return jax.tree.map(moved, cache, is_leaf=lambda part: hasattr(part, "reorder"))


def _step(decoder: Decoder, cache: Any, tokens: Array, position: Array) -> tuple[Array, Array, Any]:
    logits, *attention, cache = decoder.step(cache, tokens, position)
    has_attention = attention and attention[0] is not None
    return logits, attention[0] if has_attention else jnp.ones((*tokens.shape, 1)), cache


def _documents_in(cache: Any) -> int:
    shapes = [jnp.shape(each) for each in jax.tree.leaves(cache)]
    if not any(shapes):
        raise AttawareError(
            "The cache has no array to count the documents by. "
            "Give it one that leads with the document axis, as `LanguageModel.prefill` does."
        )
    return next(filter(None, shapes))[0]


def append(view: Step, tokens: Int[Array, "document beam"]) -> Step:
    is_new = jnp.arange(view.tokens.shape[-1]) == view.t[..., None]
    return view._replace(tokens=jnp.where(is_new, tokens[..., None], view.tokens))


def recent_tokens(step: Step, count: int) -> Int[Array, "document beam count"]:
    """Each beam's last tokens. The start token fills in for those before it."""
    positions = step.t[..., None] + jnp.arange(-count, 0)
    return jnp.take_along_axis(step.tokens, positions.clip(0), axis=-1)


def is_end(tokens: Int[Array, "*shape"], end_token: EndTokens) -> Bool[Array, "*shape"]:
    return reduce(or_, (tokens == each for each in jax.tree.leaves(end_token)))


def ending(view: Step, beams: Beams, score: Float[Array, "document beam"]) -> Hypotheses:
    """The beams as they would be if they ended now."""
    tokens, hit_cap, totals = view.tokens[..., 1:], view.t == view.max_steps, beams.log_probability
    return Hypotheses(tokens, view.t, score, view.spent, hit_cap, beams.score, totals)


def likeliest(
    log_probs: Float[Array, "document beam vocab"], count: int
) -> tuple[Float[Array, "document beam count"], Int[Array, "document beam count"]]:
    """Each beam's best log-probabilities and their tokens. XLA's fast top-k takes only matrices."""
    *beams, vocab = log_probs.shape
    rows, count = log_probs.reshape(-1, vocab), min(count, vocab)
    is_narrowed = count > _FAST_TOP_K and vocab > 2 * count * _BLOCK
    best, tokens = _top_k_by_blocks(rows, count) if is_narrowed else lax.top_k(rows, count)
    return best.reshape(*beams, -1), tokens.reshape(*beams, -1)


def _top_k_by_blocks(
    rows: Float[Array, "row vocab"], count: int
) -> tuple[Float[Array, "row count"], Int[Array, "row count"]]:
    """`lax.top_k` without sorting the vocabulary. The best lie in the blocks with top maxima."""
    padded = jnp.pad(rows, ((0, 0), (0, -rows.shape[1] % _BLOCK)), constant_values=-jnp.inf)
    blocks = padded.reshape(len(rows), -1, _BLOCK)
    chosen = jnp.sort(lax.top_k(blocks.max(axis=-1), count)[1])  # In order, so ties fall alike.
    best, places = lax.top_k(take(blocks, chosen).reshape(len(rows), -1), count)
    return best, take(chosen, places // _BLOCK) * _BLOCK + places % _BLOCK


def per_document(value: Shaped[ArrayLike, "#document"]) -> Shaped[Array, "#document 1"]:
    """A plug-in's number, for all documents or for each, ready to meet `[document, beam]`."""
    return jnp.asarray(value)[..., None]


def take(tree: Tree, beams: Int[Array, "document count"]) -> Tree:
    return jax.tree.map(lambda array: jax.vmap(lambda row, i: row[i])(array, beams), tree)


def where(condition: Bool[Array, "*leading"], chosen: Tree, other: Tree) -> Tree:
    def select(a: Array, b: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, range(condition.ndim, a.ndim)), a, b)

    return jax.tree.map(select, chosen, other)
