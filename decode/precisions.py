"""What the narrower precisions cost in ROUGE, on the tuning articles."""

from dataclasses import replace

import tyro

from decode.scores import Scores
from decode.setup import Precision, Setup

ROWS = 200


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup], narrow: tuple[Precision, ...] = ("int8", "bfloat16")
) -> None:
    """Each of `narrow` is set against --precision."""
    pairs = setup.pairs("cnn_dailymail", "validation", ROWS)
    scores = Scores(setup.results, "precisions")
    for precision in (setup.precision, *narrow):
        if scores.lacking([precision], range(len(pairs))):
            summarizer = replace(setup, precision=precision).summarizer()
            scores.run(setup, summarizer, pairs, {precision: {}})


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
