"""What a call gives with no settings, beside beam search."""

from typing import Any

import tyro

from attaware_jax import METHODS
from decode.paper import PaperScores
from decode.setup import DEFAULT_PREDICTOR, Setup

NAME, ROWS = "headline", 1000
DEFAULT, CONTROL = "default", "beam at the default's length"
SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    # The best of `baselines.LENGTHS` on the tuning articles, within 5 % of the default's length.
    CONTROL: {"method": "beam", "min_length": 50, "length_penalty": 0},
    DEFAULT: {},
}


def main(setup: tyro.conf.OmitArgPrefixes[Setup]) -> None:
    scores = PaperScores(setup.results, NAME, DEFAULT_PREDICTOR)
    pairs = setup.pairs("cnn_dailymail", "test", ROWS)
    scores.run(setup, setup.summarizer(None), pairs, SYSTEMS, methods=METHODS)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
