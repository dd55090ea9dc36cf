"""Any language model with its stock cache, as a decoder."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float, Int

from attaware_jax.search.loop import where
from attaware_jax.search.plug_in import PlugIn


class LanguageModel(PlugIn):
    """A `Decoder` from a function that takes one step of one sequence. It is mapped over the beams.

    Attributes:
        apply: `apply(params, cache, token, position)` gives the logits and the next cache. The
            token and its position are `[1, 1]`: a batch of one, of length one. Static.
        params: Any pytree, such as Linen's parameters or an NNX module.
    """

    apply: Callable[[Any, Any, Array, Array], tuple[Array, Any]] = struct.field(pytree_node=False)
    params: Any

    def prefill(self, empty: Any, prompts: Int[ArrayLike, "document token"], beams: int) -> Any:
        """The search's first cache, with all of each prompt but its last token: the `start_token`.

        Args:
            empty: The model's cache for a batch of one, with room for the prompt and the search.
            prompts: Padded on the left with −1.
            beams: As many as the search has.
        """

        def read(state: Any, token: Int[Array, ""]) -> tuple[Any, None]:
            _, cache = self._one(state[0], token.clip(0), state[1])
            return where(token >= 0, (cache, state[1] + 1), state), None

        def one(prompt: Int[Array, " token"]) -> Any:
            state, _ = jax.lax.scan(read, (empty, jnp.int32(0)), prompt[:-1])
            return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (beams, *leaf.shape)), state)

        return jax.vmap(one)(jnp.asarray(prompts))

    def step(
        self, cache: Any, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Any]:
        own, prompt_length = cache
        logits, own = jax.vmap(jax.vmap(self._one))(own, tokens, prompt_length + position[:, None])
        return logits, (own, prompt_length)

    def _one(self, cache: Any, token: Array, position: Array) -> tuple[Float[Array, " vocab"], Any]:
        logits, cache = self.apply(self.params, cache, token[None, None], position[None, None])
        return logits.ravel(), cache
