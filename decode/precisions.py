"""What the narrower precisions cost in ROUGE, on the tuning articles."""

from dataclasses import replace

import tyro

from decode.baselines import ROWS
from decode.scores import Scores
from decode.setup import Precision, Setup


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup], narrow: tuple[Precision, ...] = ("int8", "bfloat16")
) -> None:
    """Each of `narrow` is set against --precision."""
    pairs = setup.pairs("cnn_dailymail", "validation", ROWS["cnn_dailymail"])
    scores = Scores(setup.results, "precisions")
    for precision in (setup.precision, *narrow):
        summarizer = replace(setup, precision=precision).summarizer()
        scores.run(setup, summarizer, pairs, {precision: {}})


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
