"""What plug-ins see of the search."""

from typing import NamedTuple

from jaxtyping import Array, Float, Int


class Step(NamedTuple):
    """The live beams as they choose token number `t`, which counts from 1 in each document.

    `tokens[..., 0]` is the start token and `tokens[..., 1:t]` what a beam has written.
    `attention` is α(t), and `spent` is C(t), which includes it.
    """

    t: Int[Array, "document beam"]
    max_steps: Int[Array, "document beam"]
    tokens: Int[Array, "document beam position"]
    attention: Float[Array, "document beam source"]
    spent: Float[Array, "document beam source"]
