"""What a call gives with no settings, and with `method="consensus"`, beside beam search."""

from functools import partial
from typing import Any, Literal

import tyro

from attaware_jax import METHODS
from decode import beyond, paper, timing
from decode.scores import Scores
from decode.setup import Setup, identify

DEFAULT, CONSENSUS, CONTROL = "default", "default consensus", "beam at the default's length"
PREDICTOR = "news2"
SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    # The best of `baselines.LENGTHS` on the tuning articles, within 5 % of the default's length.
    CONTROL: {"method": "beam", "min_length": 50, "length_penalty": 0},
    DEFAULT: {},
    CONSENSUS: {"method": "consensus"},
}


def _only(*names: str) -> dict[str, dict[str, Any]]:
    return {name: SYSTEMS[name] for name in names}


def main(
    experiment: tyro.conf.Positional[Literal["test", "time"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
) -> None:
    load = partial(setup.summarizer, None)
    if experiment == "time":
        times = Scores(setup.results, f"headline-{timing.TIMES}")
        return timing.measure(setup, load, times, _only("beam", DEFAULT, CONSENSUS))
    scores, summarizer = paper.PaperScores(setup.results, paper.TEST), load()
    scores.pin("default predictor", identify(setup.predictor or PREDICTOR))
    pairs = setup.pairs("cnn_dailymail", "test", paper.HEADLINE_ROWS)
    half = beyond.TEST_ROWS.start
    run = partial(scores.run, setup, summarizer, methods=METHODS)
    run(pairs[:half], _only(DEFAULT))
    run(pairs, _only(DEFAULT, CONSENSUS), half)  # They share a search.
    run(pairs, _only("beam", CONTROL))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
