"""Timing calls within this process."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import attaware_jax as aa


def median_seconds(call: Callable[[], Any], repeats: int = 5) -> float:
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        jax.block_until_ready(call())
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def full_window(model: aa.Model, documents: int) -> tuple[np.ndarray, np.ndarray]:
    tokens = np.ones((documents, model.config.positions), np.int32)
    return tokens, tokens
