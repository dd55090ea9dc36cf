"""What a run's record holds, and how a run that resumes takes its settings from there."""

from typing import Any

from attaware_jax.budgets.predictor import Predictor, shipped
from attaware_jax.methods.options import MethodSettings, Options
from attaware_jax.models.choices import DEFAULT_VERIFIER
from attaware_jax.steering.request import Request
from attaware_jax.summarize.preparing import System
from attaware_jax.summarize.summarizer import Summarizer

Record = dict[str, Any]


def loaded(
    flags: Record, predictor: str | None, verifier: str | None, record: Record
) -> tuple[Summarizer, Record, Record]:
    """With its settings and notes. It keeps its precision, and the very commit of its model."""
    recorded = record.get("settings", {})
    unnamed = {
        name: flags[name] or recorded.get(name) for name in ("precision", "revision", "window")
    }
    told = flags["instruction"]
    unnamed["instruction"] = recorded.get("instruction") if told is None else told
    arguments = {**flags, **unnamed}
    if (record.get("model_name"), recorded.get("revision")) == (
        flags["model"],
        unnamed["revision"],
    ):
        arguments["revision"] = record.get("model_commit") or unnamed["revision"]
    verifier = verifier or recorded.get("verifier") or DEFAULT_VERIFIER
    arguments |= {"predictor": predictor, "verifier": None if verifier == "none" else verifier}
    summarizer = Summarizer.from_pretrained(**arguments)
    if (
        predictor is None
        and recorded.get("predictor")
        and not recorded.get("steering", {}).get("style")
    ):
        began = (p for p in map(Predictor.load, shipped()) if p.digest() == recorded["predictor"])
        summarizer.predictor = next(began, summarizer.predictor)
    if recorded.get("pooling") and summarizer.model.default_pooling and not summarizer.predictor:
        # Another machine's rounding may have chosen other heads.
        summarizer.model = summarizer.model.with_pooling(recorded["pooling"])
    model = summarizer.model
    settings = {
        "model": model.fingerprint,
        "precision": model.precision,
        "revision": unnamed["revision"],
        "instruction": summarizer.tokenizer.instruction,
        "verifier": verifier,
        "window": model.config.positions,
    }
    return summarizer, settings, {"model_name": flags["model"], "model_commit": model.revision}


def system_for(
    summarizer: Summarizer, options: Options, steering: Record, record: Record
) -> System:
    """What the command does not name is as the record has it, whatever today's default is."""
    keywords = vars(options) | record.get("named", {}) | options.named()
    system, recorded = System(summarizer, keywords, steering), record.get("settings", {})
    changed = {
        name: recorded[name]
        for name, value in system.usual.method.named().items()
        if keywords[name] is None and recorded.get(name) not in (None, value)
    }
    return System(summarizer, keywords | changed, steering) if changed else system


def decoding_settings(usual: Request) -> dict[str, Any]:
    """All else that decides the summaries, besides the documents and their steering."""
    generation, styles = usual.model.generation, usual.styles if usual.method.budget else ()
    options = {name: value for name, value in vars(usual.options).items() if name != "cite"}
    return (
        options
        | {name: getattr(usual.method, name) for name in MethodSettings.__annotations__}
        | {
            "forced_tokens": [generation.forced_bos_token_id, generation.forced_eos_token_id],
            "prefix": generation.prefix,
            "predictor": " ".join(each.digest() for each, _ in styles) or None,  # type: ignore[attr-defined]
            "pooling": usual.model.pooling,
        }
    )
