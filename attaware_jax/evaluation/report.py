"""`evaluate`: systems' summaries in, means and paired differences out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import stats

from attaware_jax.data.columns import REFERENCE_NAMES, Columns
from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import column_of, finite, object_pairs, one_for_each, texts_in
from attaware_jax.data.rows import object_rows
from attaware_jax.errors import AttawareError, blaming, warn
from attaware_jax.evaluation.metrics import ROUGES, score
from attaware_jax.summarize.summary import Hypothesis
from attaware_jax.validation import Seed, check_value

_RESAMPLES = 10_000
_SURELY_DOCUMENTS = ("document", "article", "body", "content", "dialogue", "story", "source")
_COLUMNS = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeLsum": "ROUGE-Lsum",
    "rouge1_precision": "R-1 precision",
    "rouge1_recall": "R-1 recall",
    "words": "words",
    "novel_words": "novel %",
    "repeated_trigrams": "repeated %",
}


class Estimate(NamedTuple):
    """A mean over documents, and its 95 % bootstrap interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Prints as a Markdown table.

    Attributes:
        scores: `scores[system][metric]` holds one value for each document.
        signature: Everything besides the texts that decides the scores.
        seed: Seeds the intervals.
    """

    scores: dict[str, dict[str, Float[np.ndarray, " document"]]] = field(repr=False)
    signature: str
    seed: int

    def mean(self, system: str, metric: str = "rouge1") -> Estimate:
        """`(mean, low, high)`: the mean over documents, and its 95 % bootstrap interval."""
        return estimate(self._values(system, metric), self.seed)

    def difference(self, system: str, metric: str = "rouge1") -> Estimate:
        """From the first system, paired by document."""
        return estimate(self._changes(system, metric), self.seed)

    def p_value(self, system: str, metric: str = "rouge1") -> float:
        """Of the `difference`, by a two-sided paired permutation test."""
        changes = self._changes(system, metric)
        if len(changes) == 1:
            return 1.0
        random = np.random.RandomState(self.seed % 2**32)
        options = {"n_resamples": _RESAMPLES, "batch": 100, "random_state": random}
        test = stats.permutation_test((changes,), np.mean, permutation_type="samples", **options)
        return float(test.pvalue)

    def to_frame(self) -> Any:
        """A pandas table with a row for each system and document, and a column for each metric."""
        import pandas as pd

        tables = {system: pd.DataFrame(scores) for system, scores in self.scores.items()}
        return pd.concat(tables, names=["system", "document"]).reset_index()

    def _changes(self, system: str, metric: str) -> Float[np.ndarray, " document"]:
        return self._values(system, metric) - self._values(next(iter(self.scores)), metric)

    def _values(self, system: str, metric: str) -> Float[np.ndarray, " document"]:
        if system not in self.scores or metric not in self.scores[system]:
            known = self.scores.get(system, self.scores)
            unknown = metric if system in self.scores else system
            raise AttawareError(f"Unknown name {unknown!r}. Choose from {', '.join(known)}.")
        return self.scores[system][metric]

    def __str__(self) -> str:
        first, *others = self.scores
        own = [n for n in self.scores[first] if n not in _COLUMNS and not n.startswith(ROUGES)]
        shown = [metric for metric in _COLUMNS if metric in self.scores[first]] + own
        means = [
            [system, *(f"{scores[metric].mean():.2f}" for metric in shown)]
            for system, scores in self.scores.items()
        ]
        parts = [markdown_table(["system", *map(_COLUMNS.get, shown, shown)], means)]
        if others:
            compared = [*ROUGES, *own]
            gains = [
                [system, *(self._gain(system, each) for each in compared)] for system in others
            ]
            header = [f"minus {first}", *map(_COLUMNS.get, compared, compared)]
            parts.append(markdown_table(header, gains))
        return "\n\n".join([*parts, self.signature])

    def _gain(self, system: str, metric: str) -> str:
        interval = "{:+.2f} [{:+.2f}, {:+.2f}]".format(*self.difference(system, metric))
        return f"{interval}, p = {self.p_value(system, metric):.2g}"


def evaluate(
    summaries: Iterable[Any] | Mapping[str, Iterable[Any]],
    references: Iterable[Any],
    *,
    documents: Iterable[str] | None = None,
    metrics: Mapping[str, Callable[[str, str], float]] | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score summaries against references.

    Args:
        summaries: A text or a `Summary` for each reference, which makes a system called "system";
            or a dict of such lists, whose first is the baseline.
        references: For each document, its reference summary or a list of them, of which the best
            counts for each ROUGE. Or a table with a column of those.
        documents: The sources, if novel words are to be counted.
        metrics: Your own, by name. `metric(summary, reference)` gives a number, and of several
            references the highest counts.
        seed: Seeds the intervals.

    Example:
        >>> result = aa.evaluate(["The ferry is late."], ["The ferry is on time."])
        >>> round(result.mean("system", "rouge1").mean)
        67
    """
    seed = check_value("seed", seed, Seed)
    own = {} if metrics is None else metrics
    if not (isinstance(own, Mapping) and all(map(callable, own.values()))):
        raise AttawareError("Give the metrics as a dict of functions, such as {'chrf': chrf}.")
    if taken := [n for n in map(str, own) if n in _COLUMNS or n.startswith(ROUGES)]:
        raise AttawareError(f"The metric {taken[0]!r} has the name of one of ours. Rename it.")
    systems = summaries if isinstance(summaries, Mapping) else {"system": summaries}
    is_single = any(isinstance(each, str | Hypothesis) for each in systems.values())
    given = _references(finite(references))
    if not given or not systems:
        raise AttawareError("There is nothing to score. Give summaries and their references.")
    if is_single and len(given) > 1:
        given = [given]

    def checked(check: Callable[[Any], Any], values: Any, role: str) -> list[Any]:
        texts: list[Any] = []
        for value in one_for_each(values, len(given), role):
            with blaming(None if len(given) == 1 else len(texts)):
                texts.append(check(value))
        return texts

    targets, sources = checked(_texts_of, given, "reference"), [None] * len(given)
    if documents is not None:
        found = [cells[2] for cells in object_rows(finite(documents), InputOptions()).unchecked()]
        sources = checked(partial(checked_text, role="document"), found, "source")
    texts = [
        checked(_text_of, _or(column_of(outputs, ("summary",)), outputs), f"{system} output")
        for system, outputs in systems.items()
    ]
    by_document = []
    for target, source, *candidates in zip(targets, sources, *texts, strict=True):
        distinct = {
            text: score(text, target, source) | _own_scores(own, text, target)
            for text in set(candidates)
        }
        by_document.append([distinct[text] for text in candidates])
    scores = {
        str(system): {name: np.array([row[name] for row in rows]) for name in rows[0]}
        for system, rows in zip(systems, zip(*by_document, strict=True), strict=True)
    }
    signature = (
        f"documents:{len(targets)}|rouge-score:{metadata.version('rouge-score')}|stemmer:yes|"
        f"sentences:sentencex|non-latin:kept|interval:95%-bootstrap-{_RESAMPLES}|seed:{seed}"
    )
    return Evaluation(scores, signature, seed)


def _own_scores(
    metrics: Mapping[str, Any], summary: str, references: list[str]
) -> dict[str, float]:
    return {
        str(name): max(
            check_value(f"The metric {name}", metric(summary, r), float) for r in references
        )
        for name, metric in metrics.items()
    }


def estimate(values: Float[np.ndarray, " document"], seed: int = 0) -> Estimate:
    mean = float(values.mean())
    if len(values) == 1:
        return Estimate(mean, np.nan, np.nan)
    low, high = stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=_RESAMPLES,
        batch=100,
        method="percentile",
        random_state=np.random.RandomState(seed % 2**32),
    ).confidence_interval
    return Estimate(mean, float(low), float(high))


def _references(data: Any) -> list[Any]:
    """A table's reference column, or else its only column of text."""
    if (column := column_of(data, REFERENCE_NAMES)) is not None:
        return [text for text, _ in object_pairs(column, Columns(), False, False)[0]()]
    if column_of(data, _SURELY_DOCUMENTS) is not None:
        warn("The references are taken from a column that seems to hold the documents.")
    return [text for text, _ in object_pairs(data, Columns(), False, False)[0]()]


def _or(found: Any, other: Any) -> Any:
    return other if found is None else found


def _texts_of(references: Any) -> list[str]:
    return [checked_text(each, "reference") for each in texts_in(references) or [references]]


def _text_of(summary: Any) -> str:
    """An empty summary is a system's result, and scores 0."""
    text = summary.text if isinstance(summary, Hypothesis) else summary
    return "" if isinstance(text, str) and not text.strip() else checked_text(text, "summary")


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
