"""What a call gives with no settings, beside beam search."""

from functools import partial
from typing import Any, Literal

import tyro

from attaware_jax import METHODS
from decode import timing
from decode.paper import PaperScores
from decode.scores import Scores
from decode.setup import Setup, identify

NAME, ROWS, PREDICTOR = "headline", 1000, "news2"
DEFAULT, CONTROL = "default", "beam at the default's length"
SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    # The best of `baselines.LENGTHS` on the tuning articles, within 5 % of the default's length.
    CONTROL: {"method": "beam", "min_length": 50, "length_penalty": 0},
    DEFAULT: {},
}
TIMED = {"beam": SYSTEMS["beam"], DEFAULT: {}, "consensus": {"method": "consensus"}}


def main(
    experiment: tyro.conf.Positional[Literal["test", "time"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
) -> None:
    load = partial(setup.summarizer, None)
    if experiment == "time":
        return timing.measure(setup, load, Scores(setup.results, timing.TIMES), TIMED)
    scores = PaperScores(setup.results, NAME)
    scores.pin("default predictor", identify(setup.predictor or PREDICTOR))
    pairs = setup.pairs("cnn_dailymail", "test", ROWS)
    scores.run(setup, load(), pairs, SYSTEMS, methods=METHODS)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
