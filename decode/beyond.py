"""Sampled budgets and consensus, beside plain minimum Bayes risk and the paper's method."""

import time
from typing import Any, Literal

import tyro

from decode import paper
from decode.scores import Scores
from decode.setup import Setup

VALIDATION_ROWS, TEST_ROWS, T5_ROWS = range(200), range(500, 1000), range(300)
TIMES, TIMED_ARTICLES, ROUNDS = "times", 16, 2
_FILLS_A_BATCH = 5  # The fewest articles that compile a CPU's batch of 8.

SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    "attention": {},
    "consensus": {"method": "consensus"},
    "sampled budget": {"budget": "samples"},
    "minimum Bayes risk": {"method": "mbr"},
}
# Four more samples cost about what consensus spends on its search.
TESTED = SYSTEMS | {"minimum Bayes risk, 20": {"method": "mbr", "samples": 20}}


def measure_times(setup: Setup) -> None:
    """Each system alone, in turns, as a shared machine drifts. Compiling is not timed."""
    times = Scores(setup.results, TIMES)
    if not (untimed := times.lacking(TESTED, range(ROUNDS))):
        return
    pairs = setup.pairs("cnn_dailymail", "validation", TIMED_ARTICLES)
    documents, summarizer = [pair.document for pair in pairs], setup.summarizer()
    summarizer.summarize(documents, progress=False)  # Compiles the encoder for each length.
    longest = sorted(documents, key=len)[-_FILLS_A_BATCH:]
    for name in untimed:
        summarizer.summarize(longest, **TESTED[name], progress=False)
    for turn in range(ROUNDS):
        for name in times.lacking(TESTED, [turn]):
            start = time.perf_counter()
            summarizer.summarize(documents, **TESTED[name], progress=False)
            times.note(name, turn, seconds=(time.perf_counter() - start) / len(documents))
            times.save()


def main(
    experiment: tyro.conf.Positional[Literal["validation", "test", "time", "t5"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
) -> None:
    if experiment == "time":
        return measure_times(setup)
    scores, split = Scores(setup.results, f"beyond-{experiment}"), "test"
    if experiment == "validation":
        split, rows, systems = "validation", VALIDATION_ROWS, SYSTEMS
    elif experiment == "t5":
        rows, systems = T5_ROWS, SYSTEMS | {"oracle": {"budget": "oracle"}}
    else:  # These rows belong to the headline too, which then need not encode them again.
        scores, rows = paper.PaperScores(setup.results, paper.TEST), TEST_ROWS
        systems = paper.headline_systems(setup.settings()["cnn_dailymail"]) | TESTED
    pairs = setup.pairs("cnn_dailymail", split, rows.stop)
    scores.run(setup, setup.summarizer(), pairs, systems, first=rows.start)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
