"""Better, steerable summaries from a frozen encoder-decoder, by attention-aware beam search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from attaware_jax.errors import AttawareError, AttawareWarning

if TYPE_CHECKING:
    from attaware_jax.display.page import Explanation
    from attaware_jax.evaluation.report import Evaluation, evaluate
    from attaware_jax.summarizer import Summarizer
    from attaware_jax.summary import EncodedDocument, Hypothesis, Summary
    from attaware_jax.training.api import train
    from attaware_jax.tuning.api import tune

__version__ = "0.1.0"
__all__ = [
    "AttawareError",
    "AttawareWarning",
    "EncodedDocument",
    "Evaluation",
    "Explanation",
    "Hypothesis",
    "Summarizer",
    "Summary",
    "evaluate",
    "train",
    "tune",
]

# Imported on first use, so that `attaware --help` does not wait for JAX.
_HOMES = {
    "EncodedDocument": "summary",
    "Evaluation": "evaluation.report",
    "Explanation": "display.page",
    "Hypothesis": "summary",
    "Summary": "summary",
    "Summarizer": "summarizer",
    "evaluate": "evaluation.report",
    "train": "training.api",
    "tune": "tuning.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
