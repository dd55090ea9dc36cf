"""`tune`: validation pairs in, a predictor with its own decoding defaults out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from attaware_jax.budgets.predictor import RECORD, SHIPPED, Predictor
from attaware_jax.data.input import reading_options
from attaware_jax.data.pairs import usable_pairs
from attaware_jax.errors import AttawareError
from attaware_jax.evaluation.report import markdown_table
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.models.model import Model
from attaware_jax.progress import progress_bar
from attaware_jax.summarize.summarizer import Summarizer
from attaware_jax.tuning import race
from attaware_jax.tuning.grid import Grid, Setting
from attaware_jax.tuning.rounds import round_scores
from attaware_jax.validation import check_value, from_keywords

_PAIRS_PER_ROUND = 32


@dataclass(frozen=True, eq=False)
class TuningResult:
    """The chosen setting. Prints with the whole grid.

    Attributes:
        folder: The predictor, which now has these defaults.
        beta: The chosen β.
        gamma: The chosen γ.
        no_repeat_ngram_size: The chosen blocking.
        scores: For each `(beta, gamma, no_repeat_ngram_size)`, the ROUGE-1 of each document
            that it was tried on before it was dropped.
        bad_rows: How many rows were reported and left out.
    """

    folder: Path
    beta: float
    gamma: float
    no_repeat_ngram_size: int
    scores: dict[Setting, list[float]] = field(repr=False)
    bad_rows: int

    def __str__(self) -> str:
        rows: dict[Any, list[str]] = {}
        for (beta, _, blocking), values in self.scores.items():
            start = [f"{beta:g}", str(blocking), str(len(values))]
            rows.setdefault((blocking, beta), start).append(f"{np.mean(values):.2f}")
        gammas = (f"γ {gamma:g}" for gamma in sorted({each.gamma for each in self.scores}))
        table = markdown_table(["ROUGE-1, β", "blocking", "pairs", *gammas], list(rows.values()))
        return (
            f"{table}\n\nSaved beta {self.beta:g}, gamma {self.gamma:g} and "
            f"no_repeat_ngram_size {self.no_repeat_ngram_size} to {self.folder}."
        )


def tune(
    data: Any,
    output: str | Path | None = None,
    *,
    model: str | Path | Model = DEFAULT_MODEL,
    predictor: str | Path | Predictor | None = None,
    precision: Precision | None = None,
    allow_other_model: bool = False,
    batch_size: int | None = None,
    revision: str | None = None,
    instruction: str | None = None,
    window: int | None = None,
    **options: Any,
) -> TuningResult:
    """Choose β and γ by ROUGE-1, and save them as the predictor's defaults.

    Each document is encoded once and searched once for each β. Settings that fall clearly behind
    are dropped as the run goes. The same call resumes an interrupted run.

    Args:
        data: Validation documents with their summaries, in any form that `train` takes.
        output: The folder for the tuned predictor. By default its own, if it has one.
        model: As for `Summarizer.from_pretrained`.
        predictor: As for `Summarizer.from_pretrained`.
        precision: As for `Summarizer.from_pretrained`.
        allow_other_model: As for `Summarizer.from_pretrained`.
        batch_size: As for `Summarizer.summarize`.
        revision: As for `Summarizer.from_pretrained`.
        instruction: Likewise.
        window: Likewise.
        **options: The grid, as `betas`, `gammas` and `blocking`; and those of `rows` for reading.

    Example:
        >>> aa.tune(pairs, "tuned", predictor="news", betas=[12], gammas=[0, 1]).beta
        12.0
    """
    reading, grid = reading_options(options), from_keywords(Grid, options)
    folder = _destination(predictor, output)
    found = list(usable_pairs(data, reading))
    pairs = [pair for pair in found if pair]
    summarizer = Summarizer.from_pretrained(
        model,
        predictor=predictor,
        precision=precision,
        allow_other_model=allow_other_model,
        revision=revision,
        instruction=instruction,
        window=window,
    )
    if not isinstance(summarizer.predictor, Predictor):
        raise AttawareError(f"No predictor ships for {model}. Train one with `attaware train`.")
    untuned = summarizer.predictor
    if (folder / RECORD).exists() and not _holds(folder, untuned):
        raise AttawareError(f"{folder} holds another predictor. Choose another output.")

    scores: dict[Setting, list[float]] = {setting: [] for setting in grid.settings()}
    running = list(scores)
    for start in progress_bar(range(0, len(pairs), _PAIRS_PER_ROUND), "Tuning", unit="round"):
        batch = pairs[start : start + _PAIRS_PER_ROUND]
        found_scores = round_scores(summarizer, batch, running, batch_size)
        for setting, values in zip(running, found_scores, strict=True):
            scores[setting] += values
        running = race.contenders({setting: scores[setting] for setting in running})
    best = race.winner({setting: scores[setting] for setting in running})
    notes = {
        "pairs": len(pairs),
        "rouge1": np.mean(scores[best]),
        "precision": summarizer.precision,
    }
    untuned.noted(decoding=best._asdict(), tuning=notes).save(folder)
    return TuningResult(folder, *best, scores, len(found) - len(pairs))


def _holds(folder: Path, predictor: Any) -> bool:
    network = predictor.network if predictor.architecture.kind == "custom" else None
    return Predictor.load(folder, network=network).digest() == predictor.digest()


def _destination(predictor: str | Path | Predictor | None, output: str | Path | None) -> Path:
    own = SHIPPED if predictor is None or isinstance(predictor, Predictor) else predictor
    folder = check_value("output", own if output is None else output, Path)
    if output is None and not (folder / RECORD).is_file():
        raise AttawareError(
            "The predictor is not in a folder of yours. Name one for the tuned copy with -o "
            "(output= in Python)."
        )
    if folder.is_file():
        raise AttawareError(f"{folder} is a file. Name a folder for the tuned predictor.")
    return folder
