"""Trains a predictor on CNN/DailyMail. For facebook/bart-large-cnn, it is the shipped `news`.

DATA/cnn_dailymail holds train, validation and validation_extra.jsonl.gz, each row with a
`document` and a `summary`. The same command resumes an interrupted run.
"""

from pathlib import Path

import tyro

import attaware_jax
from decode.setup import Pair, Precision, read_pairs
from train.shipping import ship_as

TUNING_ROWS = 200
LONGEST_CNN_STORY = 3000  # In characters. Short ones cost the encoder half as much.
# The paper's network, for as many epochs as the small one, in parts that fit a CPU's memory.
PAPER = {"preset": "paper", "epochs": 8, "checkpoint_every": 42, "accumulate": 4}


def mostly_daily_mail(pairs: list[Pair]) -> list[Pair]:
    """The official mix is 90 % Daily Mail, with longer summaries, and these files are mostly CNN.

    So take every story that never names CNN, and only then fill up with those that do.
    """
    daily_mail = [pair for pair in pairs if "CNN" not in pair.document]
    cnn = [pair for pair in pairs if "CNN" in pair.document]
    return daily_mail + [pair for pair in cnn if len(pair.document) <= LONGEST_CNN_STORY]


def main(
    data: Path,
    output: Path,
    /,
    pairs: int = 1500,
    model: str = "facebook/bart-large-cnn",
    precision: Precision = "float32",
    cache: Path | None = None,
    paper: bool = False,
    ship: bool = False,
) -> None:
    validation, train, extra = (
        read_pairs(data, "cnn_dailymail", split)
        for split in ("validation", "train", "validation_extra")
    )
    result = attaware_jax.train(
        mostly_daily_mail(validation[TUNING_ROWS:] + train + extra)[:pairs],
        output,
        validation=validation[:TUNING_ROWS],
        model=model,
        precision=precision,
        cache=cache,
        **PAPER if paper else {},
    )
    print(result)
    if ship:
        ship_as("news", output)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
