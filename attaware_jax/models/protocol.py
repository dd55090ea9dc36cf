"""What the rest of the package asks of an encoder-decoder."""

from typing import Any, Protocol

from jaxtyping import Array, Float, Int

from attaware_jax.models.cache import Memory


class Model(Protocol):
    """A pytree. Pooled attention is cross attention averaged over all layers and heads (eq. 2).

    The source mask is an additive bias on the attention logits: 0 for a token, `MASKED` for
    padding.
    """

    def encode(
        self, tokens: Int[Array, "document source"], bias: Float[Array, "document source"]
    ) -> Float[Array, "document source width"]: ...

    def remember(
        self,
        states: Float[Array, "document source width"],
        bias: Float[Array, "document source"],
        positions: int,
    ) -> Memory:
        """Project the encoder's states for cross attention, then pad them to `positions`."""

    def teacher_force(
        self, memory: Memory, inputs: Int[Array, "document step"]
    ) -> tuple[Float[Array, "document step width"], Float[Array, "document step source"]]:
        """The decoder's last states and pooled attention at every step at once."""

    def logits(self, states: Float[Array, "*batch width"]) -> Float[Array, "*batch vocab"]: ...

    def init_cache(self, memory: Memory, beams: int, steps: int, apart: bool = False) -> Any:
        """`apart` promises that the beams are never reordered, as with samples."""

    def step(
        self, cache: Any, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Float[Array, "document beam source"], Any]:
        """Next-token logits, pooled attention, and the cache with this step added."""

    def reorder(self, cache: Any, parents: Int[Array, "document beam"]) -> Any: ...
