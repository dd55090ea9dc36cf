"""Tunes every baseline on validation data, and writes settings.json. Run it before the others."""

import json
from itertools import product
from typing import Any

import tyro

from decode.scores import Scores, Systems
from decode.setup import Setup

ROWS = {"cnn_dailymail": 200, "xsum": 64, "scitldr": 64}
STYLES = {"xsum": "xsum", "scitldr": "tldr"}
SAME = "beam at the same length"
LENGTH_TOLERANCE = 0.05


def grid(method: str, **axes: tuple[float, ...]) -> dict[str, dict[str, Any]]:
    cells = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return {
        " ".join([method, *map(str, cell.values())]): {"method": method} | cell for cell in cells
    }


# All of these but CTRL's come out of a single search.
LENGTHS = grid("beam", min_length=(0, 15, 20, 25, 30, 40, 50), length_penalty=(0, 0.5, 1, 2))
OTHERS = {
    "length reward": grid("length-reward", weight=(0.003, 0.01, 0.03, 0.1, 1)),
    "coverage": grid("coverage", weight=(1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)),
    "abbreviated": grid("abbreviated", beta=(0.5, 2, 6, 12, 20), gamma=(0, 0.5, 1.5)),
    "CTRL": grid("ctrl", repetition_penalty=(1.05, 1.2, 1.5)),
}


def same_length(scores: Scores, target: str = "attention") -> dict[str, Any]:
    """The best setting within 5 % of the target's mean length, or failing that the nearest."""
    length = scores.mean(target, "tokens")

    def rank(name: str) -> tuple[float, float]:
        return -max(abs(scores.mean(name, "tokens") / length - 1), LENGTH_TOLERANCE), scores.mean(
            name
        )

    return LENGTHS[max(LENGTHS, key=rank)]


def main(setup: tyro.conf.OmitArgPrefixes[Setup], sets: tuple[str, ...] = tuple(ROWS)) -> None:
    path, summarizer = setup.results / "settings.json", setup.summarizer()
    settings = json.loads(path.read_text()) if path.exists() else {}
    for name in sets:
        scores, others = Scores(setup.results, f"{name}-validation"), OTHERS
        systems: Systems = {"attention": {}, "beam": {"method": "beam"}} | LENGTHS
        if name in STYLES:
            others, systems = (
                {},
                {**systems, "attention": {"style": setup.predictor or STYLES[name]}},
            )
        for cells in others.values():
            systems = {**systems, **cells}
        scores.run(setup, summarizer, setup.pairs(name, "validation", ROWS[name]), systems)
        best = {label: cells[max(cells, key=scores.mean)] for label, cells in others.items()}
        settings[name] = {SAME: same_length(scores)} | best
        path.write_text(json.dumps(settings, indent=1) + "\n")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
