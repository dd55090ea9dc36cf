"""One search in place of several that differ only in minimum length and final ranking.

Neither changes the live beams. So a search that keeps whatever finishes, for as long as the most
patient of them would run, holds the result of each. They must stop once K beams have finished,
and have scorers with no state.
"""

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int

from attaware_jax.search.beam import Search
from attaware_jax.search.loop import Hypotheses, Step, per_document, take
from attaware_jax.search.scorers import Scorer, Scores
from attaware_jax.search.stopping import Progress


def keeping_all(search: Search, min_steps: Int[ArrayLike, "#document"], extra_steps: int) -> Search:
    """`search`, whose own minimum is `extra_steps` lower, run on to the minimum `min_steps`."""
    return search.replace(
        scorer=_ByLength(search.scorer),
        stopping=_EnoughFrom(min_steps),
        keep=search.beams * (extra_steps + 2) - 1,
    )


@jax.jit
def replay(search: Search, min_steps: Int[ArrayLike, ""], kept: Hypotheses) -> Hypotheses:
    """What `search`, with its minimum of `min_steps`, would have found."""
    k = search.beams
    counts = (kept.score > -jnp.inf) & (kept.length >= min_steps)
    lengths = jnp.sort(jnp.where(counts, kept.length, search.capacity))
    counts &= kept.length <= lengths[:, k - 1 : k]
    tokens = jnp.insert(kept.tokens, 0, search.start_token, axis=-1)
    view = Step(kept.length, per_document(search.max_steps), tokens, kept.spent, kept.spent)
    score = jnp.where(counts, search.scorer.final(None, view, kept.running_score), -jnp.inf)
    return take(kept._replace(score=score), lax.top_k(score, 2 * k - 1)[1])


class _ByLength(struct.PyTreeNode):
    guide: Scorer

    def init(self, documents: int, beams: int) -> None:
        return None

    def step(self, state: None, step: Step) -> tuple[None, Scores]:
        return self.guide.step(state, step)

    def final(self, state: None, step: Step, score: Scores) -> Scores:
        return step.t.astype(jnp.float32)


class _EnoughFrom(struct.PyTreeNode):
    min_steps: Int[ArrayLike, "#document"]

    def __call__(self, progress: Progress) -> Bool[Array, " document"]:
        return progress.finished[:, -1] >= self.min_steps
