"""A document longer than the model's window, as parts that share one length."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.models.splitting import normalised_windows, split
from attaware_jax.steering.lengths import aim, in_tokens
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import NO_FOCUS_LEFT, AllAvoidedError, steer
from attaware_jax.text.phrases import find_spans
from attaware_jax.text.sentences import unwrapped
from attaware_jax.validation import Count, check_value

_WHOLE_SENTENCE = 24  # Tokens.


def parts_of(request: Request, steering: Mapping[str, Any]) -> list[Request]:
    """A steered request for each window that will be heard from."""
    if not (request.options.windows and request.source.cut) or steering.get("about") is not None:
        return [steer(request, steering)]
    if steering.get("budget") is not None:
        raise AttawareError("A budget array covers one window. Leave it out, or windows=True.")
    prose, parts = unwrapped(request.text), []
    spans = {name: find_spans(prose, steering.get(name), name) for name in ("focus", "avoid")}
    for_each = {**steering, **spans, "length": None, "start_with": None}
    cut = normalised_windows if request.method.normalises else split
    for window in cut(request.tokenizer, request.model.config.positions, request.text):
        with suppress(AllAvoidedError):
            parts.append(
                steer(replace(request, source=window, states=None, is_window=True), for_each)
            )
    if not parts:
        raise AllAvoidedError
    if spans["focus"] and request.options.focus_strength and not any(p.offers for p in parts):
        raise AttawareError(NO_FOCUS_LEFT)
    if steering.get("length") is not None:
        parts = _sharing(parts, check_value("length", steering["length"], Count))
    return [steer(parts[0], {"start_with": steering.get("start_with")}), *parts[1:]]


def _sharing(parts: list[Request], asked: int) -> list[Request]:
    """By their sizes, doubled with a focus. If there is no room for all, the lightest give way."""
    first, unit = parts[0], parts[0].options.length_unit
    special = len(first.model.generation.forced_inputs)
    tokens = in_tokens(first, [each.source for each in parts], asked, unit) - special
    count = asked if unit == "sentences" else max(1, int(tokens // _WHOLE_SENTENCE))
    weights = np.array([each.size * (1 + bool(each.offers)) for each in parts])
    kept = np.sort(np.lexsort((-weights, np.array([not each.offers for each in parts])))[:count])
    shares = weights[kept] / weights[kept].sum()
    if unit == "sentences":
        counts = 1 + np.diff(np.round((asked - len(kept)) * shares.cumsum()), prepend=0)
    else:
        counts = np.maximum(shares * asked, 1) if unit == "words" else shares * tokens + special
    if unit == "tokens":
        counts = np.minimum(counts, first.longest_cap - 1)
    notes: tuple[str, ...] = ()
    if len(kept) < len(parts):
        notes = (
            f"The length has room for only {len(kept)} of the document's {len(parts)} windows. "
            "Ask for a sentence for each to hear from all.",
        )
    aimed = (aim(parts[i], float(n), unit) for i, n in zip(kept, counts, strict=True))
    return [replace(each, notes=notes) for each in aimed]
