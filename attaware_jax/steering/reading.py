"""What the model reads of a document, in one request or, for a long `length`, in several."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.selection import About, Document, Salient, Selector
from attaware_jax.steering.about import answering
from attaware_jax.steering.lengths import aim, in_tokens
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import ALL_AVOIDED, NO_FOCUS_LEFT, steer, toward_the_latest
from attaware_jax.text.joined import Joined
from attaware_jax.text.phrases import find_spans, is_span
from attaware_jax.text.prose import Prose, overlapping
from attaware_jax.text.sentences import Span
from attaware_jax.text.words import has_word
from attaware_jax.validation import Count, check_value, is_many, listed, shown

_FEEDS = 0.25  # A window gives a summary of at most this share of its tokens.
_FILL = 0.85  # Leaves room to end each of several windows at a sentence.
_LONGER, _LONGEST = 0.2, 2.0  # What a summary gains as its document doubles, and in all.
_IN_ONE_PART = ("force_words", "start_with")


def parts_of(request: Request, steering: Mapping[str, Any]) -> list[Request]:
    """A steered request for each consecutive part of the summary."""
    selector, options = _selector(request, steering), request.options
    # A budget array has a value for each token of the plain call.
    wishes = steering if steering.get("budget") is None else {}
    avoided = find_spans(request.prose, steering.get("avoid"), "avoid") * (
        options.avoid_strength >= 1
    )
    hidden = avoided if wishes else []
    request = replace(request, hidden=tuple(avoided))
    is_plain = not (hidden or request.source.cut or isinstance(request.text, Joined))
    if selector is None or (is_plain and selector == Salient()):
        return [steer(request, steering)]

    prose = request.prose.without(hidden) if hidden else request.prose
    if not has_word(prose.text):
        raise AttawareError(ALL_AVOIDED)
    focus = find_spans(request.prose, wishes.get("focus"), "focus") * bool(options.focus_strength)
    document = Document.of(request.tokenizer, prose)
    count = _count_of_parts(request, document, wishes.get("length"))
    room = document.room if count == 1 else int(_FILL * count * document.room)
    chosen, notes = _selected(selector, replace(document, room=room), focus)
    if not chosen and not isinstance(selector, About):
        raise AttawareError("The selector chose nothing. Have it give at least one span.")
    doublings = math.log2(max(document.sizes.sum() / document.room, 1))
    stretch = 1 if isinstance(selector, About) else min(1 + _LONGER * doublings, _LONGEST)
    request = replace(request, notes=notes, stretch=stretch)
    if count > 1 and chosen:
        prose = prose.only(chosen)
        if len(windows := Document.of(request.tokenizer, prose).windows()) > 1:
            return _in_parts([_reading(request, prose, spans) for spans in windows], steering)
    request = _reading(request, prose, chosen)
    if isinstance(selector, About):
        return [answering(request, selector.mentions(document), steering)]
    return [steer(request, steering)]


def _selector(request: Request, steering: Mapping[str, Any]) -> Selector | None:
    """None for the first window."""
    own = request.named.get("selector")
    if steering.get("about") is None:
        return own or (Salient() if request.method.windows else None)
    if own:
        raise AttawareError("about= is a selector too. Give one of them.")
    return About(steering["about"])


def _reading(request: Request, prose: Prose, spans: Any) -> Request:
    request = replace(request, source=request.tokenizer.read(prose, spans))
    return toward_the_latest(request) if isinstance(request.text, Joined) else request


def _selected(
    selector: Selector, document: Document, focus: list[Span]
) -> tuple[list[Span], tuple[str, ...]]:
    """With warnings. The focus is read first, and the selector has the room that is left."""
    if not focus:
        return _checked(selector(document), document), ()
    is_focused = overlapping(document.spans, focus)
    if not is_focused.any():
        raise AttawareError(NO_FOCUS_LEFT)
    if (left := document.room - document.sizes[is_focused].sum()) < 0:
        note = "The focus is more than the model reads at once, so only its main part was read."
        return Salient()(document.subset(is_focused, document.room)), (note,)
    others = document.subset(~is_focused, left)
    rest = _checked(selector(others), others) if others.sentences else []
    return [*map(tuple, document.spans[is_focused].tolist()), *rest], ()


def _checked(given: Any, document: Document) -> list[Span]:
    spans = [tuple(each) if is_many(each) else each for each in listed("spans", given)]
    for span in spans:
        if not (is_span(span) and 0 <= span[0] < span[1] <= len(document.text)):
            raise AttawareError(
                f"The selector gave {shown(span)}. Give (start, end) spans within the document's "
                f"{len(document.text):,} characters, as `document.best(scores)` does."
            )
    return spans


def _count_of_parts(request: Request, document: Document, length: Any) -> int:
    if length is None:
        return 1
    asked, unit = check_value("length", length, Count), request.options.length_unit
    most = min(_FEEDS * request.model.config.positions, _FILL * request.longest_cap)
    needed = in_tokens(request, [request.source], asked, unit) / most
    return max(math.ceil(min(needed, document.sizes.sum() / (_FILL * document.room))), 1)


def _in_parts(parts: list[Request], steering: Mapping[str, Any]) -> list[Request]:
    """They share the length by their sizes."""
    first, asked, unit = parts[0], steering["length"], parts[0].options.length_unit
    special = len(first.model.generation.forced_inputs)
    shares = np.array([each.size for each in parts]) / sum(each.size for each in parts)
    counts = shares * asked
    if unit == "sentences":
        counts = np.diff(np.round(counts.cumsum()), prepend=0)
    elif unit == "tokens":
        counts = np.minimum(shares * (asked - special) + special, first.longest_cap - 1)
    spans = {name: find_spans(first.prose, steering.get(name), name) for name in ("focus", "avoid")}
    for_all, steered = {**steering, **spans, "length": None} | dict.fromkeys(_IN_ONE_PART), []
    for part, share in zip(parts, counts.clip(min=1).tolist(), strict=True):
        steered.append(aim(steer(replace(part, is_one_of_many=True), for_all), share, unit))
    return [steer(steered[0], {name: steering.get(name) for name in _IN_ONE_PART}), *steered[1:]]
