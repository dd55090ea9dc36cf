"""Trains `news`, the predictor that ships for facebook/bart-large-cnn.

    python train/news.py DATA OUTPUT [--cache FOLDER] [--ship]

DATA holds CNN/DailyMail as train, validation and validation_extra.jsonl.gz, each row with a
`document` and a `summary`. The same command resumes an interrupted run.
"""

import gzip
import json
import shutil
from pathlib import Path

import tyro

import attaware_jax

PAIRS = 1500
TUNING_ROWS = 200
LONGEST_CNN_STORY = 3000  # In characters. Short ones cost the encoder half as much.
SHIPPED = Path(attaware_jax.__file__).parent / "budgets" / "shipped" / "news"

Row = dict[str, str]


def read(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def mostly_daily_mail(rows: list[Row]) -> list[Row]:
    """The official mix is 90 % Daily Mail, with longer summaries, and these files are mostly CNN.

    So take every story that never names CNN, and only then fill up with those that do.
    """
    daily_mail = [row for row in rows if "CNN" not in row["document"]]
    cnn = [row for row in rows if "CNN" in row["document"]]
    short_cnn = [row for row in cnn if len(row["document"]) <= LONGEST_CNN_STORY]
    return (daily_mail + short_cnn)[:PAIRS]


def main(data: Path, output: Path, /, cache: Path | None = None, ship: bool = False) -> None:
    validation, train, extra = (
        read(data / f"{name}.jsonl.gz") for name in ("validation", "train", "validation_extra")
    )
    result = attaware_jax.train(
        mostly_daily_mail(validation[TUNING_ROWS:] + train + extra),
        output,
        validation=validation[:TUNING_ROWS],
        model="facebook/bart-large-cnn",
        precision="float32",
        cache=cache,
    )
    print(result)
    if ship:
        SHIPPED.mkdir(parents=True, exist_ok=True)
        for path in output.glob("predictor.*"):
            shutil.copy(path, SHIPPED)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
