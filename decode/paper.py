"""The paper's CNN/DailyMail tables and figures, on the test split."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tyro

from attaware_jax import Summarizer, Summary, evaluate
from attaware_jax.plots import first_departure
from decode.scores import Scores
from decode.setup import PLAIN, Pair, Setup, with_methods

NAME, TABLE_ROWS, FIGURE_ROWS = "paper", 200, 64
BEAM_SIZES = (1, 2, 8)
SWEPT = {"beam": {"method": "beam"}, "attention": {}, "oracle": {"budget": "oracle"}}
NOISE, WRONG_LENGTHS = (0.5, 1, 2), (0.5, 1.5)
TABLE: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    "attention": {},
    "attention, γ = 0": {"gamma": 0},
    "paper preset": {"preset": "paper"},
    "oracle, abbreviated": {"method": "abbreviated", "budget": "oracle", "beta": 100, "gamma": 1},
    "oracle": {"budget": "oracle"},
    "oracle, γ = 0": {"budget": "oracle", "gamma": 0},
    "beam with no minimum": {"method": "beam", "min_length": 0},
    "XSum style": {"style": "xsum", "beta": 20, "gamma": 0},
}


class PaperScores(Scores):
    """Also keeps what the paper's tables and figures need besides ROUGE."""

    def add(
        self, rows: Sequence[int], pairs: Sequence[Pair], found: Mapping[str, Sequence[Summary]]
    ) -> None:
        super().add(rows, pairs, found)
        for name in found.keys() & {"attention", "oracle", "default", "paper preset"}:
            for row, pair, summary in zip(rows, pairs, found[name], strict=True):
                self.note(name, row, budget=np.sum(summary.budget), cnn=pair.is_cnn)
        if "oracle" in found:
            documents, references = zip(*pairs, strict=True)
            own = evaluate(references, references, documents=documents).scores["system"]
            for row, share in zip(rows, own["novel_words"], strict=True):
                self.note("oracle", row, reference_novel_words=share)
        if {"attention", "beam"} <= found.keys():
            for row, ours, theirs in zip(rows, found["attention"], found["beam"], strict=True):
                self.note("attention", row, departure=first_departure(ours, theirs) or 0)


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
            found = summarizer.compare(
                encoded, with_methods(systems), reference=[pair.summary for pair in chunk]
            )
            scores.add(rows, chunk, found)
        # One beam gives the predicted budgets at the least cost.
        budgets = [
            summary.budget
            for summary in summarizer.summarize(encoded, method=PLAIN["attention"], beams=1)
        ]
        edited = list(map(corruptions, budgets, rows))
        systems = {name: {"budget": [each[name] for each in edited]} for name in corrupted}
        scores.add(rows, chunk, summarizer.compare(encoded, with_methods(systems)))


def main(setup: tyro.conf.OmitArgPrefixes[Setup]) -> None:
    tuned, summarizer = setup.settings()["cnn_dailymail"], setup.summarizer()
    pairs = setup.pairs("cnn_dailymail", "test", TABLE_ROWS)
    scores, table = PaperScores(setup.results, NAME), tuned | TABLE
    if setup.predictor:  # Another model has no shipped styles.
        table["XSum style"] = TABLE["XSum style"] | {"style": setup.predictor}
    scores.run(setup, summarizer, pairs, table)
    figures(setup, summarizer, scores, pairs[:FIGURE_ROWS])


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
