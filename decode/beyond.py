"""Sampled budgets and consensus, beside plain minimum Bayes risk and the paper's method."""

from typing import Literal

import tyro

from decode.scores import Scores
from decode.setup import Setup

SYSTEMS = {
    "beam": {"method": "beam"},
    "attention": {},
    "sampled budget": {"budget": "samples"},
    "consensus": {"method": "consensus"},
    "minimum Bayes risk": {"method": "mbr"},
}
# The experiment's split, its rows, and its further systems.
EXPERIMENTS = {
    "validation": ("validation", range(200), {}),
    "test": (
        "test",
        range(500, 1000),
        {"minimum Bayes risk, 12": {"method": "mbr", "samples": 12}},
    ),
    "t5": ("test", range(300), {"oracle": {"budget": "oracle"}}),
}


def main(
    experiment: tyro.conf.Positional[Literal["validation", "test", "t5"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
) -> None:
    split, rows, further = EXPERIMENTS[experiment]
    pairs = setup.pairs("cnn_dailymail", split, rows.stop)
    Scores(setup.results, f"beyond-{experiment}").run(
        setup, setup.summarizer(), pairs, SYSTEMS | further, first=rows.start
    )


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
