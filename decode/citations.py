"""Scores citations on SourceSum.

--data holds sourcesum/{cnn,xsum}_pegasus.jsonl.gz, whose fields docs/results.md lists.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby, islice
from typing import Any

import numpy as np
import tyro
from jaxtyping import Bool, Float

from attaware_jax import Overlap, Summarizer
from attaware_jax.errors import quietly
from decode.report import by_document, print_table
from decode.scores import Scores
from decode.setup import Setup

Rows = list[dict[str, Any]]

_FILES, _SYSTEMS = ("xsum_pegasus", "cnn_pegasus"), ("attention", "word_overlap")
_VOTES = 2


def ranking_lines(summarizer: Summarizer, rows: Rows) -> Iterator[dict[str, float]]:
    """A labelled span scores the shares of our sources, by how much of each it covers."""
    with quietly():
        sentences = summarizer.cite(rows[0]["document"], [r["sentence"] for r in rows], min_share=0)
    for row, sentence in zip(rows, sentences, strict=True):
        scores = [
            sum(
                each.share * max(min(end, each.end) - max(start, each.start), 0) / len(each.text)
                for each in sentence.sources
            )
            for start, end in row["spans"]
        ]
        is_source = np.array(row["votes"]) >= _VOTES
        systems = {"attention": scores, "word_overlap": row["rouge1"]} if is_source.any() else {}
        yield {k: average_precision(np.array(v), is_source) for k, v in systems.items()}


def average_precision(
    scores: Float[np.ndarray, " sentence"], labels: Bool[np.ndarray, " sentence"]
) -> float:
    return float(np.mean([labels[scores >= each].mean() for each in scores[labels]]))


def main(setup: tyro.conf.OmitArgPrefixes[Setup]) -> None:
    scores, load, table = (
        Scores(setup.results / "citations", "sourcesum"),
        cache(setup.summarizer),
        [],
    )
    scores.pin("model", [setup.model, setup.precision])
    for file in _FILES:
        documents, first = groupby(setup.rows("sourcesum", file), lambda row: row["document"]), 0
        for document, rows in enumerate(list(each) for _, each in islice(documents, setup.limit)):
            if first not in scores.lines.get(file, {}):
                load().verifier = Overlap()
                for number, line in enumerate(ranking_lines(load(), rows), start=first):
                    values = {key: 100 * value for key, value in line.items()}  # In hundredths.
                    scores.note(file, number, document=100 * document, **values)
                scores.save()
            first += len(rows)
        lines = [line for line in scores.lines[file].values() if "attention" in line]
        mean = partial(by_document, np.mean, np.array([line["document"] for line in lines]))
        found = (mean(np.array([line[name] / 100 for line in lines])) for name in _SYSTEMS)
        table.append([file, len(lines), *found])
    print_table(["mean average precision", "sentences with a source", *_SYSTEMS], table)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
