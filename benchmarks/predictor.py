"""A predictor's budgets against the oracle's."""

from pathlib import Path

import jax
import numpy as np
import tyro

from attaware_jax.budgets.predictor import Predictor
from attaware_jax.data.input import InputOptions
from attaware_jax.evaluation.report import estimate
from attaware_jax.files import cache_folder
from attaware_jax.models.pretrained import load_pretrained
from attaware_jax.training import losses
from attaware_jax.training.batches import Batches
from attaware_jax.training.pairs import read_pairs
from attaware_jax.training.targets import TargetCache
from benchmarks.processes import print_header, print_row


def main(
    articles: Path, /, count: int = 200, name: str = "news", cache: Path | None = None
) -> None:
    predictor = Predictor.load(name)
    pretrained = load_pretrained(predictor.model_name, "float32")
    pairs, _ = read_pairs(articles, InputOptions(limit=count), pretrained)
    targets = TargetCache(cache or cache_folder() / "targets", pretrained)
    predict, parts = jax.jit(lambda features: predictor.network(features)), []
    for features, oracle, weight in Batches(pretrained, targets, pretrained.placement).split(
        pairs, 8
    ):
        budget = predict(features)
        measures = np.array([losses.overlap(budget, oracle), budget.sum(-1), oracle.sum(-1)])
        parts.append(measures[:, np.array(weight) > 0])
    overlap, predicted, length = np.hstack(parts)
    miss, constant_miss = abs(predicted - length), abs(np.median(length) - length)

    print_header(f"{len(pairs)} articles", "mean [95 % interval]")
    for label, values in {
        "overlap": overlap,
        "predicted length": predicted,
        "oracle length": length,
        "length miss": miss,
        "length miss of the best constant": constant_miss,
        "their difference": miss - constant_miss,
    }.items():
        print_row(label, "{:.3f} [{:.3f}, {:.3f}]".format(*estimate(values)))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
