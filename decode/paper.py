"""The paper's CNN/DailyMail tables and figures, on the test split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tyro

from attaware_jax import Summarizer
from decode.baselines import SAME
from decode.scores import Scores
from decode.setup import Pair, Setup

TEST = "cnn_dailymail-test"
HEADLINE_ROWS, TABLE_ROWS, FIGURE_ROWS = 1000, 200, 64
BEAM_SIZES = (1, 2, 8)
SWEPT = {"beam": {"method": "beam"}, "attention": {}, "oracle": {"budget": "oracle"}}
NOISE, WRONG_LENGTHS = (0.5, 1, 2), (0.5, 1.5)


def headline_systems(tuned: dict[str, Any]) -> dict[str, Any]:
    return {"beam": {"method": "beam"}, SAME: tuned[SAME], "attention": {}}


def table_systems(tuned: dict[str, Any], style: str) -> dict[str, Any]:
    return tuned | {
        "attention, γ = 0": {"gamma": 0},
        "paper preset": {"preset": "paper"},
        "oracle, abbreviated": {
            "method": "abbreviated",
            "budget": "oracle",
            "beta": 100,
            "gamma": 1,
        },
        "oracle": {"budget": "oracle"},
        "oracle, γ = 0": {"budget": "oracle", "gamma": 0},
        "beam with no minimum": {"method": "beam", "min_length": 0},
        "XSum style": {"style": style, "beta": 20, "gamma": 0},
    }


def corruptions(budget: np.ndarray, row: int) -> dict[str, np.ndarray]:
    """Noise and shuffling keep the sum, so only the shape is wrong."""
    random = np.random.RandomState(row)
    noise = random.standard_normal(len(budget))
    noisy = {f"noise {sigma}": budget * np.exp(sigma * noise) for sigma in NOISE}
    return {
        **{name: each * budget.sum() / each.sum() for name, each in noisy.items()},
        "shuffled": random.permutation(budget),
        **{f"length × {factor}": budget * factor for factor in WRONG_LENGTHS},
    }


def figures(setup: Setup, summarizer: Summarizer, scores: Scores, pairs: Sequence[Pair]) -> None:
    sized = [
        {f"{name}, K = {k}": o | {"beams": k} for name, o in SWEPT.items()} for k in BEAM_SIZES
    ]
    corrupted = list(corruptions(np.ones(1), 0))
    for rows, chunk in scores.chunks(setup, pairs, [*corrupted, *(n for s in sized for n in s)]):
        encoded = summarizer.encode([pair.document for pair in chunk])
        for systems in sized:
            found = summarizer.compare(encoded, systems, reference=[pair.summary for pair in chunk])
            scores.add(rows, chunk, found)
        # One beam gives the predicted budgets at the least cost.
        budgets = [summary.budget for summary in summarizer.summarize(encoded, beams=1)]
        edited = list(map(corruptions, budgets, rows))
        systems = {name: {"budget": [each[name] for each in edited]} for name in corrupted}
        scores.add(rows, chunk, summarizer.compare(encoded, systems))


def main(setup: tyro.conf.OmitArgPrefixes[Setup]) -> None:
    tuned, summarizer = setup.settings()["cnn_dailymail"], setup.summarizer()
    pairs, scores = setup.pairs("cnn_dailymail", "test", HEADLINE_ROWS), Scores(setup.results, TEST)
    table = headline_systems(tuned) | table_systems(tuned, setup.predictor or "xsum")
    scores.run(setup, summarizer, pairs[:TABLE_ROWS], table)
    scores.run(setup, summarizer, pairs, headline_systems(tuned))
    figures(setup, summarizer, scores, pairs[:FIGURE_ROWS])


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
