"""From a row and the user's keywords to a request, with every check on the way."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from attaware_jax.data.limits import checked_text
from attaware_jax.data.rows import Row
from attaware_jax.errors import AttawareError, warn
from attaware_jax.methods import DecodeConfig
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.summarize.config import ignored, needs_reference, resolve, safeguards_of
from attaware_jax.summarize.keywords import options_of
from attaware_jax.summarize.options import Options
from attaware_jax.summarize.readings import Readings
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.styles import Blend
from attaware_jax.text.words import has_word
from attaware_jax.validation import check_value

_RECORDED_OPTIONS = ("length_unit", "focus_strength", "avoid_strength", "windows")
_STRONGEST_FOCUS = 2

# A tokenizer's tables of words and stops take a second to make.
_instructed = lru_cache(maxsize=4)(Tokenizer.with_instruction)


def blank_request(
    model: Model, tokenizer: Tokenizer, keywords: Mapping[str, Any], styles: Blend
) -> Request:
    """What a call asks of every document. It warns of what will have no effect."""
    options, listed = options_of(keywords), keywords.get("constraints")
    functions: dict[str, Any] = {name: keywords.get(name) for name in ("reward", "scorer")}
    functions["constraints"] = (
        (lambda tokens: listed) if isinstance(listed, list | tuple) else listed
    )
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise AttawareError(f"{name} is of type {type(function).__name__}. Give a function.")
    if (
        instruction := check_value("instruction", keywords.get("instruction"), str | None)
    ) is not None:
        tokenizer = _instructed(tokenizer, instruction)
    is_given = not isinstance(keywords.get("budget"), str | None)
    config = _config(options, model, styles, is_given)
    request = Request(
        *(model, tokenizer, options, config, "", tokenizer.tokenize("")),
        styles=styles,
        curve=functions["reward"],
        make_scorer=functions["scorer"],
        make_constraints=functions["constraints"],
    )
    unused = ignored(options, config)
    unused += ["style"] * (keywords.get("style") is not None and config.budget != "predictor")
    unused += ["budget"] * (is_given and config.budget is None)
    unused += ["reward"] * (request.curve is not None and config.budget is None)
    unused += ["scorer"] * (request.make_scorer is not None and request.method.scorer is None)
    if unused:
        warn(f"With these settings, {options.method!r} ignores {', '.join(unused)}.")
    if options.avoid_strength > 1:
        warn("avoid_strength has its whole effect at 1, and more does nothing.")
    if options.focus_strength > _STRONGEST_FOCUS:
        warn(f"A focus_strength above {_STRONGEST_FOCUS} garbles the text.")
    if config.budget == "samples" and options.budget is None:
        warn(
            f"No predictor ships for {model.name}, so budgets come from its own samples, "
            "which is slower. Train one with `attaware train`, or choose the budget 'samples'."
        )
    return request


def recorded_settings(blank: Request) -> dict[str, Any]:
    """Everything that decides the results, besides the documents and their steering."""
    model, generation = blank.model, blank.model.generation
    styles: Any = blank.styles if blank.config.budget == "predictor" else ()
    options = {name: getattr(blank.options, name) for name in _RECORDED_OPTIONS}
    return (asdict(blank.config) | options) | {
        "model": model.fingerprint,
        "precision": model.precision,
        "forced_tokens": [generation.forced_bos_token_id, generation.forced_eos_token_id],
        "prefix": generation.prefix,
        "instruction": blank.tokenizer.instruction,
        "window": model.config.positions,
        "predictor": " ".join(predictor.digest() for predictor, _ in styles) or None,
        "pooling": model.pooling,
    }


def text_of(row: Row, model: Model) -> str:
    if row.document is None:
        raise row.error or AttawareError("The document is missing. Fill it in or leave it out.")
    if row.encoded and row.encoded.encoder != model.identity:
        raise AttawareError("Another model or precision encoded this. Encode it again.")
    return row.document


def check_has_words(blank: Request, text: str) -> None:
    if text and blank.has("checks") and not has_word(text):
        raise AttawareError("The document has no letter or digit. Fill it in or leave it out.")


def reference_of(blank: Request, row: Row, steering: Mapping[str, Any]) -> str | None:
    if not needs_reference(blank.options) or steering.get("budget") is not None:
        return None
    if "reference" not in steering and row.error:
        raise row.error
    return checked_text(steering.get("reference", row.reference), "reference")


def for_document(
    blank: Request, row: Row, readings: Readings, styles: Blend, steering: Mapping[str, Any]
) -> Request:
    """With its budget's origin settled, and not yet steered."""
    given, reference = steering.get("budget"), reference_of(blank, row, steering)
    if reference is not None:
        # Here, so that a token without an embedding is this row's fault.
        blank.tokenizer.targets(reference)
    check_has_words(blank, row.document or "")
    if not blank.has("spacing"):
        source, states = readings.as_written
    elif given is None:
        source, states = readings.collapsed
    else:
        source, states = readings.for_budget(given, prefers_collapsed=row.encoded is None)
    return replace(
        blank,
        config=_config(blank.options, blank.model, styles, given is not None),
        text=row.document or "",
        source=source,
        states=states,
        styles=styles,
        reference=reference,
    )


def _config(options: Options, model: Model, styles: Blend, is_given: bool) -> DecodeConfig:
    budget = "given" if is_given else options.budget or ("predictor" if styles else "samples")
    heaviest = styles[0][0] if styles else None
    tuned = getattr(heaviest, "decoding", {})
    if "names" in safeguards_of(options):
        tuned = tuned | getattr(heaviest, "_guarded_decoding", {})
    config = resolve(options, model, budget, tuned)
    if config.budget == "predictor" and not styles:
        raise AttawareError(
            f"No predictor ships for {model.name}. Train one with `attaware train` "
            "and pass it as the predictor, or choose the budget 'samples'."
        )
    return config
