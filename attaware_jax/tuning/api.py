"""`tune`: validation pairs in, a predictor with its own decoding defaults out."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np

from attaware_jax.budgets.predictor import RECORD, SHIPPED, Predictor
from attaware_jax.data.input import reading_options
from attaware_jax.data.pairs import TextPair, usable_pairs
from attaware_jax.errors import AttawareError, quietly
from attaware_jax.evaluation.report import evaluate, markdown_table
from attaware_jax.files import cache_folder, read_record, write_record
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.progress import progress_bar
from attaware_jax.summarize.options import Safeguard
from attaware_jax.summarize.summarizer import Summarizer, identity_of
from attaware_jax.tuning import race
from attaware_jax.tuning.grid import Grid, Setting
from attaware_jax.validation import check_value, from_keywords
from attaware_jax.version import __version__

FORMAT_VERSION = 1
_PAIRS_PER_ROUND = 32
_AS_BY_DEFAULT = {"safeguards": get_args(Safeguard)}  # Though the blocking is set.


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
    model: str | Path = DEFAULT_MODEL,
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
    if not isinstance(untuned := summarizer.predictor, Predictor):
        raise AttawareError(f"No predictor ships for {model}. Train one with `attaware train`.")
    if (folder / RECORD).exists() and _digest_in(folder, untuned) != untuned.digest():
        raise AttawareError(f"{folder} holds another predictor. Choose another output.")

    scores: dict[Setting, list[float]] = {setting: [] for setting in grid.settings()}
    running = list(scores)
    for start in progress_bar(range(0, len(pairs), _PAIRS_PER_ROUND), "Tuning", unit="round"):
        batch = pairs[start : start + _PAIRS_PER_ROUND]
        for setting, values in zip(
            running, _round(summarizer, batch, running, batch_size), strict=True
        ):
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


def _digest_in(folder: Path, like: Predictor) -> str:
    is_custom = like.architecture.kind == "custom"
    return Predictor.load(folder, network=like.network if is_custom else None).digest()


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


def _round(
    summarizer: Summarizer,
    pairs: Sequence[TextPair],
    settings: Sequence[Setting],
    batch_size: int | None,
) -> list[list[float]]:
    """Each setting's ROUGE-1 on each pair. Kept in the cache, so that a run can resume."""
    model = summarizer.model
    reading = repr(model.generation), summarizer.tokenizer.instruction, model.config.positions
    texts = [(document, *references) for document, references in pairs]
    key = json.dumps(
        [__version__, identity_of(summarizer), model.pooling, reading, texts, settings]
    )
    path = cache_folder() / "tuning" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    with suppress(OSError, AttawareError):
        return read_record(path, "tuning", FORMAT_VERSION)["scores"]
    documents, references = zip(*pairs, strict=True)
    systems = {str(setting): setting._asdict() | _AS_BY_DEFAULT for setting in settings}
    with quietly():
        summaries = summarizer.compare(documents, systems, batch_size=batch_size, progress=False)
    scores = [each["rouge1"].tolist() for each in evaluate(summaries, references).scores.values()]
    with suppress(OSError):  # A read-only cache costs only the resuming.
        write_record(path, "tuning", FORMAT_VERSION, {"scores": scores})
    return scores
