"""The paper's network with the paper's search, beside beam search, on the test articles."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import tyro

from decode.paper import PaperScores
from decode.setup import Setup

NAME, ROWS = "paper-network", 1000
SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    "paper preset": {"preset": "paper"},
}


def main(setup: tyro.conf.OmitArgPrefixes[Setup], trained: Path) -> None:
    """`trained` is the output of `python -m train.news --recipe paper`."""
    setup = replace(setup, predictor=str(trained))
    pairs = setup.pairs("cnn_dailymail", "test", ROWS)
    PaperScores(setup.results, NAME).run(setup, setup.summarizer(), pairs, SYSTEMS)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
