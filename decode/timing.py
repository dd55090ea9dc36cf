"""Seconds an article for several systems."""

import time
from collections.abc import Callable

from attaware_jax import Summarizer
from decode.scores import Scores, Systems
from decode.setup import Setup

TIMES, ARTICLES, ROUNDS = "times", 16, 2
_FILLS_A_BATCH = 5  # The fewest articles that compile a CPU's batch of 8.


def measure(setup: Setup, load: Callable[[], Summarizer], times: Scores, systems: Systems) -> None:
    """Each system alone, in turns, as a shared machine drifts. Compiling is not timed."""
    if not (untimed := times.lacking(systems, range(ROUNDS))):
        return
    pairs = setup.pairs("cnn_dailymail", "validation", ARTICLES)
    documents, summarizer = [pair.document for pair in pairs], load()
    summarizer.summarize(documents, progress=False)  # Compiles the encoder for each length.
    longest = sorted(documents, key=len)[-_FILLS_A_BATCH:]
    for name in untimed:
        summarizer.summarize(longest, **systems[name], progress=False)
    for turn in range(ROUNDS):
        for name in times.lacking(systems, [turn]):
            start = time.perf_counter()
            summarizer.summarize(documents, **systems[name], progress=False)
            times.note(name, turn, seconds=(time.perf_counter() - start) / len(documents))
            times.save()
