"""A predictor's budgets against the oracle's."""

from pathlib import Path

import numpy as np
import tyro

import attaware_jax as aa
from benchmarks.processes import print_header, print_row


def main(articles: Path, /, count: int = 200, name: str = "news") -> None:
    predictor = aa.Predictor.load(name)
    model, tokenizer = aa.load(predictor.model_name, precision="float32")
    model, measures = model.with_pooling(predictor.pooling), []
    for row in aa.rows(articles, references=True, limit=count):
        if row.error:
            raise row.error
        source = model.encode(*tokenizer.pad([tokenizer.tokenize(row.document)]))
        oracle = np.array(aa.oracle_budget(model, source, *tokenizer.targets(row.reference)))
        budget = np.array(predictor(model, source))
        overlap = np.minimum(budget / budget.sum(), oracle / oracle.sum()).sum()
        measures.append((overlap, budget.sum(), oracle.sum()))
    overlap, predicted, length = np.array(measures).T
    miss, constant_miss = abs(predicted - length), abs(np.median(length) - length)

    scores = {
        "overlap": overlap,
        "predicted length": predicted,
        "oracle length": length,
        "length miss": miss,
        "length miss of the best constant": constant_miss,
        "their difference": miss - constant_miss,
    }
    print_header(f"{len(measures)} articles", "mean [95 % interval]")
    for label in scores:
        estimate = aa.Evaluation({name: scores}, signature="", seed=0).mean(name, label)
        print_row(label, "{:.3f} [{:.3f}, {:.3f}]".format(*estimate))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
