"""The paper's network beside the small one, on the tuning articles."""

from pathlib import Path

import tyro

from decode.baselines import ROWS
from decode.report import EXTRA, compare
from decode.scores import Scores
from decode.setup import Setup

PAPER = "the paper's network"


def main(setup: tyro.conf.OmitArgPrefixes[Setup], trained: Path) -> None:
    """`trained` is the output of `python -m train.news --recipe paper`."""
    systems = {
        "beam": {"method": "beam"},
        "attention": {},
        PAPER: {"style": str(trained), "beta": 12, "gamma": 1},
    }
    scores = Scores(setup.results, "cnn_dailymail-validation")
    pairs = setup.pairs("cnn_dailymail", "validation", ROWS["cnn_dailymail"])
    scores.run(setup, setup.summarizer(), pairs, systems)
    compare(scores, list(systems), EXTRA)
    compare(scores, ["attention", PAPER])


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
