"""Trains `news-smollm2`, the predictor of HuggingFaceTB/SmolLM2-360M-Instruct.

DATA is as for `train.news`. The same command resumes an interrupted run.
"""

from pathlib import Path

import tyro

import attaware_jax
from decode.chat import MODEL, PREDICTOR, ROWS
from decode.setup import read_pairs
from train.news import TUNING_ROWS
from train.shipping import ship_as

_HELD_OUT = slice(ROWS["default"], 128)  # Apart from the articles that choose the search.
_DECODING = {"beta": 2.0, "gamma": 1.0, "no_repeat_ngram_size": 3}  # See `decode.chat validation`.


def main(
    data: Path,
    output: Path,
    /,
    pairs: int = 400,
    model: str = MODEL,
    cache: Path | None = None,
    ship: bool = False,
) -> None:
    validation, extra = (
        read_pairs(data, "cnn_dailymail", split) for split in ("validation", "validation_extra")
    )
    result = attaware_jax.train(
        (validation[TUNING_ROWS:] + extra)[:pairs],
        output,
        validation=validation[_HELD_OUT],
        model=model,
        precision="float32",
        cache=cache,
        preset="ranking",
    )
    print(result)
    result.predictor.noted(decoding=_DECODING).save(output)
    if ship:
        ship_as(PREDICTOR, output)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
