"""One loop in place of several, for one document.

Fewer samples are the first of more. And neither a minimum length nor the final ranking changes a
search's live beams, so a search that keeps whatever finishes, for as long as the most patient of
several would run, holds the result of each.
"""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int

from attaware_jax.search import scorers
from attaware_jax.search.beam import Search
from attaware_jax.search.constraints import MinSteps
from attaware_jax.search.length import PastLength
from attaware_jax.search.loop import Hypotheses, Loop, Step, per_document, take
from attaware_jax.search.plug_in import PlugIn
from attaware_jax.search.programs import flatten, jit_per_shape, shape_of
from attaware_jax.search.pruning import Best
from attaware_jax.search.sampling import Sampling
from attaware_jax.search.scorers import Scorer, Scores
from attaware_jax.search.stopping import EnoughFinished, Progress

Reader = Callable[[Hypotheses], Hypotheses]

# Sharing is opt-in, by exact type: a scorer's guide steers the live beams as it does, and has no
# state. A reward that is listed reads only what a finished hypothesis keeps.
_GUIDES: dict[type, Callable[[Any], Scorer | None]] = {
    scorers.Likelihood: lambda scorer: scorers.Likelihood(),
    scorers.AttentionAware: lambda scorer: scorer.replace(gamma=0.0, length_penalty=1.0),
    scorers.Rescored: lambda scorer: (
        _guide(scorer.scorer)
        if type(scorer.reward) in (scorers.WithinBudget, scorers.LengthReward, scorers.Coverage)
        else None
    ),
}


def sharing_key(loop: Loop, bias: ArrayLike | None) -> Hashable | None:
    """Equal for loops that `merge` can join. None for one that must run alone."""
    common = loop.replace(beams=1) if isinstance(loop, Sampling) else _unranked(loop, 0)
    if common is None:
        return None
    leaves, structure = flatten((common, bias))
    return structure, *(hashlib.sha256(np.asarray(leaf).tobytes()).digest() for leaf in leaves)


def merge(loops: Sequence[Any]) -> tuple[Loop, list[Reader]]:
    """A loop for all of one `sharing_key`, and how each reads its hypotheses from that one's."""
    if len(loops) == 1:
        return loops[0], [lambda hypotheses: hypotheses] * len(loops)
    if isinstance(loops[0], Sampling):
        return max(loops, key=lambda each: each.beams), [partial(_first, s.beams) for s in loops]
    minimums = [int(np.max(_minimum(search))) for search in loops]
    search, low, high = _unranked(loops[0], min(minimums)), min(minimums), max(minimums)
    assert search is not None
    if type(search.stopping) is not PastLength:
        search = search.replace(stopping=_EnoughFrom(high))
    steps = high - low + 2 if type(search.stopping) is _EnoughFrom else search.capacity
    keeping_all = search.replace(scorer=_ByLength(search.scorer), keep=search.beams * steps)
    return keeping_all, [partial(_read, search) for search in loops]


def _guide(scorer: Scorer) -> Scorer | None:
    return _GUIDES[type(scorer)](scorer) if type(scorer) in _GUIDES else None


def _minimum(search: Search) -> Int[ArrayLike, "#document"]:
    return [each.steps for each in search.constraints if type(each) is MinSteps][-1]


def _unranked(search: Any, minimum: int) -> Search | None:
    """`search` with another minimum and no final ranking, if its result can be replayed."""
    kinds, guide = [type(each) for each in search.constraints], _guide(search.scorer)
    is_plain = type(search.stopping) in (EnoughFinished, PastLength) and kinds.count(MinSteps) == 1
    is_plain &= type(search.pruning) is Best
    if guide is None or not is_plain or np.any(_minimum(search) > search.max_steps):
        return None
    if type(search.stopping) is PastLength:  # When it stops depends on its minimum.
        return search.replace(scorer=guide)
    steps = np.array([minimum], np.int32)
    chain = (c.replace(steps=steps) if type(c) is MinSteps else c for c in search.constraints)
    return search.replace(scorer=guide, constraints=tuple(chain))


def _first(count: int, samples: Hypotheses) -> Hypotheses:
    return Hypotheses(*(array[:count] for array in samples))


def _read(search: Search, kept: Hypotheses) -> Hypotheses:
    replay = _replay(shape_of(search, kept.spent.shape))
    found = replay(search, jax.tree.map(lambda array: array[None], kept))
    return jax.tree.map(lambda array: np.array(array)[0], found)


@jit_per_shape()
def _replay(search: Search, kept: Hypotheses) -> Hypotheses:
    """What `search` would have found."""
    k = search.beams
    counts = (kept.score > -jnp.inf) & (kept.length >= per_document(_minimum(search)))
    if type(search.stopping) is EnoughFinished:
        lengths = jnp.sort(jnp.where(counts, kept.length, search.capacity))
        counts &= kept.length <= lengths[:, k - 1 : k]
    tokens = jnp.insert(kept.tokens, 0, search.start_token, axis=-1)
    view = Step(kept.length, per_document(search.max_steps), tokens, kept.spent, kept.spent)
    score = jnp.where(counts, search.scorer.final(None, view, kept.running_score), -jnp.inf)
    return take(kept._replace(score=score), lax.top_k(score, min(search.places, score.shape[1]))[1])


class _ByLength(PlugIn):
    guide: Scorer

    def init(self, documents: int, beams: int) -> None:
        return None

    def step(self, state: None, step: Step) -> tuple[None, Scores]:
        return self.guide.step(state, step)

    def final(self, state: None, step: Step, score: Scores) -> Scores:
        return step.t.astype(jnp.float32)


class _EnoughFrom(PlugIn):
    min_steps: Int[ArrayLike, "#document"]

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        return progress.finished[:, -1] >= self.min_steps
