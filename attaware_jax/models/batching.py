"""Turning token lists of any length into the few array shapes that get compiled."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.models.cache import MASKED, Memory
from attaware_jax.models.pretrained import Pretrained

_SMALLEST_BUCKET = 64


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def coarse_bucket(length: int, limit: int) -> int:
    """A power of two: for programs that are dear to compile and spend little on padding."""
    return min(max(_SMALLEST_BUCKET, 1 << (length - 1).bit_length()), limit)


def fine_bucket(length: int, limit: int) -> int:
    """For the encoder, where it is the other way round."""
    return min(round_up(length, _SMALLEST_BUCKET), limit)


def pad_stack(arrays: Sequence[np.ndarray], length: int) -> np.ndarray:
    """Stack arrays after padding their first axis with zeros."""
    stacked = np.zeros((len(arrays), length, *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def length_mask(lengths: Sequence[int], length: int) -> np.ndarray:
    return np.arange(length) < np.array(lengths)[:, None]


class Encoded(NamedTuple):
    """A batch of documents as the encoder left it, and as the decoder reads it."""

    states: Float[Array, "document source width"]
    memory: Memory


def encode(
    pretrained: Pretrained, sources: Sequence[Int[np.ndarray, " source"]]
) -> Float[Array, "document source width"]:
    """Encoder states at the batch's own fine bucket. Rows must divide among the devices."""
    length = fine_bucket(max(map(len, sources)), pretrained.positions)
    tokens = pretrained.placement.split(pad_stack(sources, length))
    return pretrained.model.encode(tokens, _source_bias(pretrained, sources, length))


def encode_unless_known(
    pretrained: Pretrained,
    sources: Sequence[Int[np.ndarray, " source"]],
    states: Sequence[Float[np.ndarray, "source width"] | None],
) -> Float[Array, "document source width"]:
    known = [each for each in states if each is not None]
    if len(known) < len(sources):
        return encode(pretrained, sources)
    length = fine_bucket(max(map(len, sources)), pretrained.positions)
    return pretrained.placement.split(pad_stack(known, length))


def encode_one(
    pretrained: Pretrained, tokens: Int[np.ndarray, " source"]
) -> Float[np.ndarray, "source width"]:
    return np.array(encode(pretrained, pretrained.placement.fill([tokens])))[0, : len(tokens)]


def prepare_for_decoder(
    pretrained: Pretrained,
    sources: Sequence[Int[np.ndarray, " source"]],
    states: Float[Array, "document source width"],
    positions: int,
) -> Encoded:
    """Project the states at their own length, and only then pad to the decoder's `positions`."""
    length = states.shape[1]
    memory = pretrained.model.remember(states, _source_bias(pretrained, sources, length), positions)
    return Encoded(jnp.pad(states, ((0, 0), (0, positions - length), (0, 0))), memory)


def _source_bias(
    pretrained: Pretrained, sources: Sequence[np.ndarray], length: int
) -> Float[Array, "document source"]:
    is_token = length_mask([len(tokens) for tokens in sources], length)
    return pretrained.placement.split(np.where(is_token, 0, MASKED).astype(np.float32))
