"""Sampled budgets and consensus, beside plain minimum Bayes risk and the paper's method."""

from typing import Any, Literal

import tyro

from decode import paper, timing
from decode.scores import Scores
from decode.setup import Setup, with_methods

VALIDATION_ROWS, TEST_ROWS, T5_ROWS = range(200), range(500, 1000), range(300)

SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    "attention": {},
    "consensus": {"method": "consensus"},
    "sampled budget": {"budget": "samples"},
    "minimum Bayes risk": {"method": "mbr"},
}
# Four more samples cost about what consensus spends on its search.
TESTED = SYSTEMS | {"minimum Bayes risk, 20": {"method": "mbr", "samples": 20}}


def main(
    experiment: tyro.conf.Positional[Literal["validation", "test", "time", "t5"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
) -> None:
    if experiment == "time":
        return timing.measure(
            setup, setup.summarizer, Scores(setup.results, timing.TIMES), with_methods(TESTED)
        )
    scores, split = Scores(setup.results, f"beyond-{experiment}"), "test"
    if experiment == "validation":
        split, rows, systems = "validation", VALIDATION_ROWS, SYSTEMS
    elif experiment == "t5":
        rows, systems = T5_ROWS, SYSTEMS | {"oracle": {"budget": "oracle"}}
    else:  # These rows belong to the headline too, which then need not encode them again.
        scores, rows = paper.PaperScores(setup.results, paper.TEST), TEST_ROWS
        systems = paper.headline_systems(setup.settings()["cnn_dailymail"]) | TESTED
    pairs = setup.pairs("cnn_dailymail", split, rows.stop, rows.start)
    scores.run(setup, setup.summarizer(), pairs, systems, first=rows.start)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
