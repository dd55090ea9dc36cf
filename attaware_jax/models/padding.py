"""Turning token lists of any length into the few array shapes that get compiled."""

from collections.abc import Sequence

import numpy as np

_SMALLEST_BUCKET, _TARGET_BUCKET, _CAPACITY_BUCKET = 64, 16, 48


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def coarse_bucket(length: int, limit: int) -> int:
    """A power of two: for programs that are dear to compile and spend little on padding."""
    return min(max(_SMALLEST_BUCKET, 1 << (length - 1).bit_length()), limit)


def fine_bucket(length: int, limit: int) -> int:
    """For the encoder, where it is the other way round."""
    return min(round_up(length, _SMALLEST_BUCKET), limit)


def target_bucket(length: int, limit: int) -> int:
    return min(round_up(length, _TARGET_BUCKET), limit)


def capacity_for(steps: int) -> int:
    return round_up(steps, _CAPACITY_BUCKET)


def pad_stack(arrays: Sequence[np.ndarray], length: int, value: int = 0) -> np.ndarray:
    """Stack arrays after padding their first axis."""
    stacked = np.full((len(arrays), length, *arrays[0].shape[1:]), value, arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def length_mask(lengths: Sequence[int], length: int) -> np.ndarray:
    return np.arange(length) < np.array(lengths)[:, None]
