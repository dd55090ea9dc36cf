"""Adapts `news` to XSum and SciTLDR with the summariser frozen, which gives `xsum` and `tldr`.

Writes OUTPUT/STYLE-200 from 200 pairs, and OUTPUT/STYLE from all of them, or from --pairs, each
with its own β and γ. The same command resumes an interrupted run.
"""

from pathlib import Path
from typing import Any

import tyro

import attaware_jax
from decode.setup import read_pairs
from train.shipping import ship_as

SETS = {"xsum": "xsum", "tldr": "scitldr"}
FEW, VALIDATION_PAIRS = 200, 64
# Wider than the paper's grid, as the summariser tends to run past a one-sentence budget.
BETAS, GAMMAS = (4, 12, 20, 40, 100, 250), (0, 0.5, 1, 2, 4)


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
    frozen: dict[str, Any] = {"model": model, "precision": "float32"}
    grid: dict[str, Any] = {"betas": BETAS, "gammas": GAMMAS}
    for style in styles:
        training = read_pairs(data, SETS[style], "train", pairs)
        validation = read_pairs(data, SETS[style], "validation", VALIDATION_PAIRS)
        for name, chosen in ((f"{style}-{FEW}", training[:FEW]), (style, training)):
            folder = output / name
            print(attaware_jax.train(chosen, folder, validation=validation, init=init, **frozen))
            print(attaware_jax.tune(validation, predictor=folder, **grid, **frozen))
        if ship:
            ship_as(style, output / style)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
