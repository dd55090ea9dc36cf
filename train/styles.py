"""Adapts `news` to XSum and SciTLDR with the summariser frozen, which gives `xsum` and `tldr`.

Writes OUTPUT/STYLE-200 from 200 pairs, and OUTPUT/STYLE from all of them, or from --pairs.
The same command resumes an interrupted run.
"""

from pathlib import Path

import tyro

import attaware_jax
from decode.setup import read_pairs
from train.shipping import ship_as

SETS = {"xsum": "xsum", "tldr": "scitldr"}
FEW, VALIDATION_PAIRS = 200, 64


def main(
    output: Path,
    /,
    data: Path | None = None,
    styles: tuple[str, ...] = tuple(SETS),
    pairs: int | None = None,
    model: str = "facebook/bart-large-cnn",
    init: str = "news",
    ship: bool = False,
) -> None:
    for style in styles:
        training = read_pairs(data, SETS[style], "train", pairs)
        validation = read_pairs(data, SETS[style], "validation", VALIDATION_PAIRS)
        for name, chosen in ((f"{style}-{FEW}", training[:FEW]), (style, training)):
            frozen = {"model": model, "precision": "float32", "init": init}
            print(attaware_jax.train(chosen, output / name, validation=validation, **frozen))
        if ship:
            ship_as(style, output / style)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
