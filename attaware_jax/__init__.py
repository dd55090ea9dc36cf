"""Better, steerable summaries from a frozen model, by attention-aware beam search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.process import speed_up
from attaware_jax.version import __version__ as __version__

if TYPE_CHECKING:
    from attaware_jax.budgets.losses import budget_loss
    from attaware_jax.budgets.networks import Features, Forecast
    from attaware_jax.budgets.oracle import oracle_budget, sampled_budget
    from attaware_jax.budgets.predictor import Predictor
    from attaware_jax.checking.sentence import Sentence, Source
    from attaware_jax.checking.verifier import Entailment, Overlap, Verifier
    from attaware_jax.citing.trace import Trace
    from attaware_jax.data.collection import Collection
    from attaware_jax.data.encoded_document import EncodedDocument
    from attaware_jax.data.rows import Row, rows
    from attaware_jax.display.page import Explanation
    from attaware_jax.evaluation.report import Evaluation, evaluate
    from attaware_jax.methods.builders import (
        checkpoint_search,
        make_constraints,
        make_sampling,
        make_search,
        token_kinds,
    )
    from attaware_jax.methods.table import METHODS, Method
    from attaware_jax.models.encoded import Encoded
    from attaware_jax.models.loading import load
    from attaware_jax.models.model import Model
    from attaware_jax.models.tokenizer import Tokenizer
    from attaware_jax.ranking.hypothesis import Hypothesis
    from attaware_jax.summarize.summarizer import Summarizer
    from attaware_jax.summarize.summary import Summary
    from attaware_jax.training.api import train
    from attaware_jax.tuning.api import tune

__all__ = [
    "METHODS",
    "AttawareError",
    "AttawareWarning",
    "Collection",
    "Encoded",
    "EncodedDocument",
    "Entailment",
    "Evaluation",
    "Explanation",
    "Features",
    "Forecast",
    "Hypothesis",
    "Method",
    "Model",
    "Overlap",
    "Predictor",
    "Row",
    "Sentence",
    "Source",
    "Summarizer",
    "Summary",
    "Tokenizer",
    "Trace",
    "Verifier",
    "budget_loss",
    "checkpoint_search",
    "evaluate",
    "load",
    "make_constraints",
    "make_sampling",
    "make_search",
    "oracle_budget",
    "rows",
    "sampled_budget",
    "speed_up",
    "token_kinds",
    "train",
    "tune",
]

# Imported on first use, so that `attaware --help` does not wait for JAX.
_HOMES = {
    "budgets.losses": ["budget_loss"],
    "budgets.networks": ["Features", "Forecast"],
    "budgets.oracle": ["oracle_budget", "sampled_budget"],
    "budgets.predictor": ["Predictor"],
    "data.encoded_document": ["EncodedDocument"],
    "data.rows": ["Row", "rows"],
    "display.page": ["Explanation"],
    "evaluation.report": ["Evaluation", "evaluate"],
    "methods.builders": [
        "checkpoint_search",
        "make_constraints",
        "make_sampling",
        "make_search",
        "token_kinds",
    ],
    "methods.table": ["METHODS", "Method"],
    "ranking.hypothesis": ["Hypothesis"],
    "models.encoded": ["Encoded"],
    "models.loading": ["load"],
    "models.model": ["Model"],
    "models.tokenizer": ["Tokenizer"],
    "checking.sentence": ["Sentence", "Source"],
    "summarize.summarizer": ["Summarizer"],
    "summarize.summary": ["Summary"],
    "citing.trace": ["Trace"],
    "checking.verifier": ["Entailment", "Overlap", "Verifier"],
    "data.collection": ["Collection"],
    "training.api": ["train"],
    "tuning.api": ["tune"],
}
_MODULES = ("plots", "ranking", "scheduler", "search", "selection")


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", *_MODULES]
