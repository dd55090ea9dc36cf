"""A batch of documents as the decoder reads it."""

from functools import partial

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.models.cache import MASKED
from attaware_jax.models.keys_values import KeysValues


class Encoded(struct.PyTreeNode):
    """What `Model.encode` gives. A pytree whose arrays lead with the document axis.

    Attributes:
        tokens: `[document, source]`, as they were given.
        mask: `[document, source]`, false on padding.
        is_document: `[document, source]`, where attention is pooled: all but the padding, and for
            a chat model the prompt.
        states: `[document, source, width]`, the encoder's output, or a chat model's middle layer.
        bias: `[document, source]`, added to the logits of cross attention. It hides the padding.
        cross_kv: Each decoder layer's keys and values, which all of a document's beams share.
    """

    tokens: Int[Array, "document source"]
    mask: Bool[Array, "document source"]
    is_document: Bool[Array, "document source"]
    states: Float[Array, "document source width"]
    bias: Float[Array, "document source"]
    cross_kv: tuple[KeysValues, ...]

    @property
    def length(self) -> int:
        """The size of the source axis, padding included."""
        return self.mask.shape[-1]

    def with_bias(self, bias: Float[ArrayLike, "#document source"]) -> "Encoded":
        """Add to the logits of cross attention, in every layer and head. −1e9 hides a token.

        Apply it after the budget is made, as a predictor reads the model's attention too.

        Example:
            >>> past_the_lead = source.with_bias(jnp.where(jnp.arange(source.length) < 9, -1e9, 0))
            >>> float(model.attention(past_the_lead, targets)[..., :9].sum())
            0.0
        """
        return self.replace(bias=self.bias + jnp.asarray(bias, jnp.float32))

    def padded(self, length: int) -> "Encoded":
        """With more padding, so that documents encoded at their own lengths share one search.

        Example:
            >>> source.padded(source.length + 64).length - source.length
            64
        """
        return self if length == self.length else _padded(self, length)


@partial(jax.jit, static_argnames="length")
def _padded(source: Encoded, length: int) -> Encoded:
    def pad(array: Array, value: float = 0) -> Array:
        widths = [(0, (length - source.length) * (axis == 1)) for axis in range(array.ndim)]
        return jnp.pad(array, widths, constant_values=array.dtype.type(value))

    padded = {
        name: pad(getattr(source, name)) for name in ("tokens", "mask", "is_document", "states")
    }
    cross_kv = tuple(each.padded(length) for each in source.cross_kv)
    return Encoded(**padded, bias=pad(source.bias, MASKED), cross_kv=cross_kv)
