"""A constraint on the text that the tokens spell, however it is split into tokens."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, UInt8

from attaware_jax.search.constraints import LogProbs
from attaware_jax.search.loop import Step, recent_tokens
from attaware_jax.search.plug_in import PlugIn

ALLOWED, NOT_LAST, BANNED = range(3)


class BanMatches(PlugIn):
    """Runs a finite automaton over each beam's last bytes, and bans the tokens that it refuses.

    Attributes:
        spelling: All tokens' bytes in a row. Token i has those from `starts[i]` to `starts[i + 1]`.
        following: The next state. The first is 0.
        refusals: Which tokens a state refuses. Few states differ in that, and few tokens, so it is
            indexed by `state_kinds` and `token_kinds`.
        verdicts: Whether a token is `ALLOWED`, `BANNED`, or allowed if it is `NOT_LAST`.
        reach: How many bytes decide the state.
    """

    spelling: UInt8[ArrayLike, "document byte"]
    starts: Int[ArrayLike, "document vocab+1"]
    following: Int[ArrayLike, "document state 256"]
    refusals: Bool[ArrayLike, "document state_kind token_kind"]
    state_kinds: Int[ArrayLike, "document state"]
    token_kinds: Int[ArrayLike, "document vocab"]
    verdicts: Int[ArrayLike, "document vocab"]
    reach: int = struct.field(pytree_node=False)

    def __call__(self, log_probs: LogProbs, step: Step) -> LogProbs:
        by_beam = jax.vmap(BanMatches._refused, (None, 0))
        is_refused = jax.vmap(by_beam)(self, recent_tokens(step, self.reach))
        is_last = step.t >= step.max_steps - 1  # An end token may be forced after it.
        is_banned = jnp.asarray(self.verdicts)[:, None] + is_last[..., None] >= BANNED
        return jnp.where(is_refused | is_banned, -jnp.inf, log_probs)

    def _refused(self, recent: Int[Array, " token"]) -> Bool[Array, " vocab"]:
        own = jax.tree.map(jnp.asarray, self)
        ends = (own.starts[recent + 1] - own.starts[recent]).cumsum()
        places = ends[-1] + jnp.arange(-self.reach, 0)
        owners = (ends <= places[:, None]).sum(axis=1)
        text = own.spelling[own.starts[recent[owners] + 1] - (ends[owners] - places)]
        state, _ = lax.scan(
            lambda state, byte: (own.following[state, byte], None),
            jnp.zeros((), own.following.dtype),
            jnp.where(places < 0, ord(" "), text),
        )
        return own.refusals[own.state_kinds[state]][own.token_kinds]
