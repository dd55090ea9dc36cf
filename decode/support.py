"""Scores the verifier on labelled sentences, and fits and cross-validates its calibration.

--data holds the sets that docs/results.md lists.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import tyro
from scipy import optimize, special, stats

from attaware_jax import Entailment, Summarizer
from attaware_jax.checking.sentence import WEAK
from attaware_jax.errors import quietly
from attaware_jax.text.prose import Prose, listed_sentences
from decode.report import by_document, print_table, share
from decode.scores import Scores
from decode.setup import Setup

Name = Literal["near-misses", "overturned", "summedits", "cnndm", "xsum", "diasumfact"]
Item = tuple[list[str], bool]  # The sentences that share one label.

_FITTED: tuple[Name, ...] = ("near-misses", "summedits", "cnndm", "xsum")
_FOLDS = 5


class Table(NamedTuple):
    """A value for each sentence. Its support is `factor` times the verifier's, if it asked."""

    document: np.ndarray
    item: np.ndarray
    label: np.ndarray
    is_asked: np.ndarray
    odds: np.ndarray
    edited: np.ndarray
    factor: np.ndarray

    def support(self, calibration: Sequence[float]) -> np.ndarray:
        """Of each item, which is that of its weakest sentence."""
        features = np.column_stack([np.ones(len(self.odds)), self.odds, self.edited])
        each = self.factor * np.where(self.is_asked, special.expit(features @ calibration), 1)
        return np.minimum.reduceat(each, self.firsts)

    @property
    def firsts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.item, prepend=-1))

    def where(self, wanted: np.ndarray) -> "Table":
        return Table(*(column[wanted] for column in self))


@dataclass(frozen=True)
class Recording(Entailment):
    seen: dict[str, np.ndarray] = field(default_factory=dict)

    def features(self, passages: Sequence[str], sentences: Sequence[str]) -> np.ndarray:
        self.seen.update(
            zip(sentences, found := super().features(passages, sentences), strict=True)
        )
        return found


def labelled(setup: Setup, name: Name) -> Iterator[tuple[str, Item]]:
    if name in ("near-misses", "overturned"):
        for row in json.loads((Path(__file__).parent / "texts" / f"{name}.json").read_bytes()):
            for key in ("true", "false"):
                yield from ((row["document"], ([each], key == "true")) for each in row[key])
    elif name == "summedits":
        for row in setup.rows(name, "validation"):
            yield row["document"], (listed_sentences(row["summary"]), bool(row["label"]))
    else:
        for row in setup.rows(name, "test") if name == "diasumfact" else setup.rows("qags", name):
            for sentence, label in zip(row["sentences"], row["supported"], strict=True):
                yield row["document"], ([sentence], label)


def lines_of(summarizer: Summarizer, document: str, items: list[Item]) -> Iterator[list[float]]:
    summarizer.verifier = verifier = Recording()
    texts = list(dict.fromkeys(text for sentences, _ in items for text in sentences))
    with quietly():
        supports = dict(
            zip(texts, (s.support for s in summarizer.cite(document, texts)), strict=True)
        )
    for number, (sentences, label) in enumerate(items):
        for text in sentences:
            features, support = verifier.seen.get(Prose.of(text).text), supports[text]
            if features is None:
                yield [number, label, False, 0, 0, 1 if support is None else support]
            else:
                factor = support / special.expit(features @ verifier.calibration)
                yield [number, label, True, *features[1:], factor]


def measure(setup: Setup, name: Name, load: Callable[[], Summarizer]) -> Table:
    scores, documents = Scores(setup.results / "support", name), defaultdict(list)
    scores.pin("model", [setup.model, setup.precision, Entailment().judge.name])
    for document, item in labelled(setup, name):
        documents[document].append(item)
    lines = items = 0
    for number, (document, own) in enumerate(islice(documents.items(), setup.limit)):
        if lines not in scores.lines.get(name, {}):
            for row, (item, *values) in enumerate(lines_of(load(), document, own), start=lines):
                named = zip(Table._fields, [number, items + item, *values], strict=True)
                scores.note(name, row, **dict(named))
            scores.save()
        lines, items = lines + sum(len(sentences) for sentences, _ in own), items + len(own)
    return Table(
        *(np.array([x[key] for x in scores.lines[name].values()]) for key in Table._fields)
    )


def fit(tables: Sequence[Table]) -> np.ndarray:
    """Each set counts alike, and within it so do the sound items and the others."""

    def loss(calibration: np.ndarray) -> float:
        total = 0.0
        for table in tables:
            support, is_sound = table.support(calibration), table.label[table.firsts] > 0
            for likelihoods in (support[is_sound], 1 - support[~is_sound]):
                total -= np.log(likelihoods.clip(1e-3)).sum() / max(len(likelihoods), 1)
        return total

    return optimize.minimize(loss, np.array([0, 0.5, 0])).x


def area_under_roc(scores: np.ndarray, labels: np.ndarray) -> float:
    hits, misses = labels.sum(), (~labels).sum()
    return float((stats.rankdata(scores)[labels].sum() - hits * (hits + 1) / 2) / (hits * misses))


def balanced_accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    return float((scores[labels] >= WEAK).mean() + (scores[~labels] < WEAK).mean()) / 2


def report(tables: dict[Name, Table]) -> None:
    """A fitted set is scored by weights that were fitted without its document."""
    fitted = [tables[name] for name in _FITTED if name in tables]
    folds = [fit([t.where(t.document % _FOLDS != fold) for t in fitted]) for fold in range(_FOLDS)]
    rows, pooled = [], []
    for name, table in tables.items():
        documents, labels = table.document[table.firsts].astype(int), table.label[table.firsts] > 0
        support = table.support(Entailment().calibration)
        if name in _FITTED:
            support = np.choose(documents % _FOLDS, list(map(table.support, folds)))
        measures = (
            by_document(f, documents, support, labels) for f in (area_under_roc, balanced_accuracy)
        )
        weak = (share((support[labels == label] < WEAK).tolist()) for label in (False, True))
        rows.append([name, *measures, *weak])
        pooled.append(np.c_[support, labels])
    print_table(["", "area under ROC", "balanced accuracy", "false, weak", "sound, weak"], rows)
    support, labels = np.concatenate(pooled).T
    bands = {
        f"{a} to {b}": labels[(a <= support) & (support < b)]
        for a, b in pairwise((0, 0.1, 0.3, 0.5, 0.7, 0.9, 1))
    }
    print_table(["support", "sound"], [[k, share(list(v > 0))] for k, v in bands.items() if len(v)])
    print(f"calibration = {fit(fitted).round(2).tolist()}")


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup],
    sets: Sequence[Name] = (*_FITTED, "overturned", "diasumfact"),
) -> None:
    load = cache(setup.summarizer)
    report({name: measure(setup, name, load) for name in sets})


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
