"""Trains a predictor on CNN/DailyMail: for facebook/bart-large-cnn, `news2`, `news` or the paper's.

DATA/cnn_dailymail holds train, validation and validation_extra.jsonl.gz, each row with a
`document` and a `summary`. The same command resumes an interrupted run.
"""

from pathlib import Path
from typing import Any, Literal

import tyro

import attaware_jax
from decode.setup import Pair, Precision, read_pairs
from train.shipping import ship_as

TUNING_ROWS = 200
LONGEST_CNN_STORY = 3000  # In characters. Short ones cost the encoder half as much.
RECIPES: dict[str, dict[str, Any]] = {
    "news": {"preset": "small"},
    "news2": {"preset": "ranking"},
    "paper": {  # For a CPU. `train.paper` has the paper's own schedule.
        "preset": "paper",
        "batch_size": 4,
        "epochs": 3,
        "learning_rate": 1e-4,
        "checkpoint_every": 225,
    },
}


def mostly_daily_mail(pairs: list[Pair]) -> list[Pair]:
    """The official mix is 90 % Daily Mail, with longer summaries, and these files are mostly CNN.

    So take every story that never names CNN, and only then fill up with those that do.
    """
    daily_mail = [pair for pair in pairs if "CNN" not in pair.document]
    cnn = [pair for pair in pairs if "CNN" in pair.document]
    return daily_mail + [pair for pair in cnn if len(pair.document) <= LONGEST_CNN_STORY]


def training_pairs(data: Path | None, count: int = 1500) -> list[Pair]:
    validation, train, extra = (
        read_pairs(data, "cnn_dailymail", split)
        for split in ("validation", "train", "validation_extra")
    )
    return mostly_daily_mail(validation[TUNING_ROWS:] + train + extra)[:count]


def main(
    data: Path,
    output: Path,
    /,
    pairs: int = 1500,
    model: str = "facebook/bart-large-cnn",
    precision: Precision = "float32",
    cache: Path | None = None,
    recipe: Literal["news", "news2", "paper"] = "news",
    ship: bool = False,
) -> None:
    result = attaware_jax.train(
        training_pairs(data, pairs),
        output,
        validation=read_pairs(data, "cnn_dailymail", "validation", TUNING_ROWS),
        model=model,
        precision=precision,
        cache=cache,
        **RECIPES[recipe],
    )
    print(result)
    if recipe == "news2":  # The search that chose its design.
        result.predictor.noted(decoding=attaware_jax.Predictor.load("news").decoding).save(output)
    if ship:
        ship_as(recipe, output)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
