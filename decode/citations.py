"""Scores citations on SourceSum, and fits and cross-validates support on QAGS.

--data holds sourcesum/{cnn,xsum}_pegasus.jsonl.gz and qags/{cnndm,xsum}.jsonl.gz, whose fields
docs/citations.md lists.
"""

import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby, islice
from typing import Any, Literal

import numpy as np
import tyro
from jaxtyping import Bool, Float
from scipy import optimize, special, stats

from attaware_jax import Summarizer
from attaware_jax.checking.citations import Citations, windows_of
from attaware_jax.checking.sentence import WEAK
from attaware_jax.checking.support import Signals
from decode.report import print_table, share
from decode.scores import Scores
from decode.setup import Setup

Rows = list[dict[str, Any]]
Lines = list[dict[str, float]]
Values = Float[np.ndarray, " sentence"]
Labels = Bool[np.ndarray, " sentence"]

FILES = {"qags": ("cnndm", "xsum"), "sourcesum": ("xsum_pegasus", "cnn_pegasus")}
_VOTES, _FOLDS, _RESAMPLES = 2, 5, 2000
_RIDGE = 1.0


def ranking_lines(summarizer: Summarizer, rows: Rows) -> Iterator[dict[str, float]]:
    """A labelled span scores the shares of our sources, by how much of each it covers."""
    sentences = summarizer.cite(rows[0]["document"], [row["sentence"] for row in rows], min_share=0)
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


def signal_lines(summarizer: Summarizer, rows: Rows) -> Iterator[dict[str, float]]:
    [row], model, tokenizer = rows, summarizer.model, summarizer.tokenizer
    document = row["document"]
    windows = [(each, None) for each in windows_of(tokenizer, document)]
    found = Citations(model, tokenizer, document).examine(row["sentences"], windows)
    for (_, signals, _), label in zip(found, row["supported"], strict=True):
        yield {"label": label, **signals._asdict()}


def measure(setup: Setup, name: str, load: Callable[[], Summarizer]) -> dict[str, Lines]:
    """Each file's lines, which are stored in hundredths."""
    scores, lines_of = Scores(setup.results / "citations", name), _LINES[name]
    scores.pin("model", [setup.model, setup.precision])
    for file in FILES[name]:
        first = 0
        for document, rows in enumerate(islice(_documents(setup, name, file), setup.limit)):
            if first not in scores.lines.get(file, {}):
                for number, line in enumerate(lines_of(load(), rows), start=first):
                    values = {key: 100 * value for key, value in line.items()}
                    scores.note(file, number, document=100 * document, **values)
                scores.save()
            first += sum(len(row.get("sentences", [""])) for row in rows)
    return {
        file: [{key: value / 100 for key, value in line.items()} for line in lines.values()]
        for file, lines in scores.lines.items()
    }


def _documents(setup: Setup, name: str, file: str) -> Iterator[Rows]:
    if setup.data is None:
        raise SystemExit("These sets are not on the hub. Pass --data.")
    with gzip.open(setup.data / name / f"{file}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    if name == "qags":
        return ([row] for row in rows)
    return (list(group) for _, group in groupby(rows, lambda row: row["document"]))


def average_precision(scores: Values, labels: Labels) -> float:
    return float(np.mean([labels[scores >= each].mean() for each in scores[labels]]))


def area_under_roc(scores: Values, labels: Labels) -> float:
    hits, misses = labels.sum(), (~labels).sum()
    return float((stats.rankdata(scores)[labels].sum() - hits * (hits + 1) / 2) / (hits * misses))


def fit(features: Float[np.ndarray, "sentence feature"], labels: Labels) -> np.ndarray:
    def loss(weights: np.ndarray) -> float:
        margins = np.where(labels, 1, -1) * (features @ weights)
        return np.logaddexp(0, -margins).sum() + _RIDGE * np.square(weights[1:]).sum() / 2

    return optimize.minimize(loss, np.zeros(features.shape[1])).x


def _interval(statistic: Callable[..., Any], documents: Values, *columns: np.ndarray) -> str:
    """Documents are resampled, as one's sentences are alike."""
    groups = [np.flatnonzero(documents == each) for each in np.unique(documents)]
    draws = np.random.RandomState(0).randint(len(groups), size=(_RESAMPLES, len(groups)))
    picks = (np.concatenate([groups[each] for each in draw]) for draw in draws)
    found = [statistic(*(column[pick] for column in columns)) for pick in picks]
    low, high = np.nanpercentile(found, [2.5, 97.5])
    return f"{statistic(*columns):.3f} [{low:.3f}, {high:.3f}]"


def _column(lines: Lines, key: str) -> Values:
    return np.array([line[key] for line in lines])


def report_rankings(by_file: dict[str, Lines]) -> None:
    rows, systems = [], ("attention", "word_overlap")
    for file, every in by_file.items():
        lines = [line for line in every if "attention" in line]
        mean = partial(_interval, np.mean, _column(lines, "document"))
        rows.append([file, len(lines), *(mean(_column(lines, name)) for name in systems)])
    print_table(["mean average precision", "sentences with a source", *systems], rows)


def report_support(by_file: dict[str, Lines]) -> None:
    """Each sentence is scored by weights that were fitted without its document."""
    lines = [line for each in by_file.values() for line in each]
    files = np.array([file for file, each in by_file.items() for _ in each])
    features = np.array(
        [Signals(*map(line.__getitem__, Signals._fields)).features() for line in lines]
    )
    labels, documents = _column(lines, "label") > 0, _column(lines, "document")
    support, rows = np.zeros(len(lines)), []
    for fold in range(_FOLDS):
        held = documents % _FOLDS == fold
        support[held] = special.expit(features[held] @ fit(features[~held], labels[~held]))
    for file in by_file:
        own, is_weak = files == file, support < WEAK
        areas = [
            _interval(area_under_roc, documents[own], each[own], labels[own])
            for each in (support, _column(lines, "names"))
        ]
        warned = [share(is_weak[own & (labels == label)].tolist()) for label in (False, True)]
        rows.append([file, own.sum(), *areas, *warned])
    header = "area under ROC|sentences|support|names check|unsupported, warned of|sound, warned of"
    print_table(header.split("|"), rows)
    print(f"WEIGHTS = {fit(features, labels).round(3).tolist()}")


_LINES = {"qags": signal_lines, "sourcesum": ranking_lines}
_REPORTS = {"qags": report_support, "sourcesum": report_rankings}


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup],
    sets: Sequence[Literal["qags", "sourcesum"]] = ("qags", "sourcesum"),
) -> None:
    load = cache(setup.summarizer)
    for name in sets:
        _REPORTS[name](measure(setup, name, load))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
