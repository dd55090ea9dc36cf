"""Where the oracle's gain lies: in its length, its share for each sentence, or within sentences."""

from collections.abc import Collection

import numpy as np
import tyro
from jaxtyping import Float, Int

from attaware_jax import Summary, evaluate
from attaware_jax.text.sentences import sentence_spans
from decode.report import compare
from decode.scores import Scores
from decode.setup import PLAIN, Setup, with_methods

Budget = Float[np.ndarray, " source"]

ROWS = 128
BEST = "the best of the n-best list"
BETA = 12  # The predictor's, so that only the budget differs. The oracle's own is 100.
MIXES = {
    "length": ["length"],
    "sentences": ["sentences"],
    "within sentences": ["within"],
    "all three": ["length", "sentences", "within"],
}


def mixed(
    predicted: Budget, oracle: Budget, owners: Int[np.ndarray, " source"], parts: Collection[str]
) -> Budget:
    """A budget is the product of three factors. Those named in `parts` are the oracle's."""

    def factors(budget: Budget) -> dict[str, np.ndarray]:
        own = np.bincount(owners, budget)[owners]
        return {"length": budget.sum(), "sentences": own / budget.sum(), "within": budget / own}

    chosen = factors(predicted) | {part: factors(oracle)[part] for part in parts}
    return chosen["length"] * chosen["sentences"] * chosen["within"]


def owners_of(summary: Summary) -> Int[np.ndarray, " source"]:
    """Each source token's sentence, from 1. The special tokens make up number 0."""
    starts = [start for start, _ in sentence_spans(summary.document)]
    return np.searchsorted(starts, summary.source_spans[:, 1])


def best_of(summary: Summary, reference: str) -> Summary:
    texts = [each.text for each in summary.hypotheses]
    [scores] = evaluate(texts, [reference] * len(texts)).scores.values()
    best = summary.hypotheses[scores["rouge1"].argmax()]
    return Summary(**vars(summary) | vars(best))


def main(setup: tyro.conf.OmitArgPrefixes[Setup]) -> None:
    scores, names = Scores(setup.results, "oracle"), ["predicted", BEST, *MIXES, "oracle"]
    summarizer, pairs = setup.summarizer(), setup.pairs("cnn_dailymail", "validation", ROWS)
    for rows, chunk in scores.chunks(setup, pairs, names):
        documents, references = zip(*chunk, strict=True)
        encoded, ends = (
            summarizer.encode(documents),
            {"predicted": {}, "oracle": {"budget": "oracle"}},
        )
        found = summarizer.compare(encoded, with_methods(ends), reference=references)
        both = list(zip(found["predicted"], found["oracle"], strict=True))
        for name, parts in MIXES.items():
            budgets = [mixed(a.budget, b.budget, owners_of(a), parts) for a, b in both]
            found[name] = summarizer.summarize(
                encoded, budget=budgets, beta=BETA, method=PLAIN["attention"]
            )
        found[BEST] = list(map(best_of, found["predicted"], references))
        scores.add(rows, chunk, found)
    compare(scores, names)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
