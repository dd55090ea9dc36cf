"""A document longer than the model's window, summarised in parts that share one length."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.scheduler.scheduler import Scheduler
from attaware_jax.summarize.assembly import assemble, of_the_length, of_the_result
from attaware_jax.summarize.decoding import decode, states_of
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.steering import (
    NO_FOCUS_LEFT,
    AllAvoidedError,
    aim,
    steer,
    tokens_asked,
)
from attaware_jax.summarize.summary import Hypothesis, Origin, Pass, Summary
from attaware_jax.text.markup import misread
from attaware_jax.text.phrases import find_spans
from attaware_jax.text.sentences import sentence_spans

_SHORTEST_PART = 16  # Tokens: about one sentence.
_FILL = 0.95  # Leaves room to end each window at a sentence and still keep them alike in size.
_LONGEST_TOKEN = 64  # Characters.
_NEAR_ENOUGH = 0.05
_SPACE = re.compile(r"\s")


def are_needed(request: Request) -> bool:
    return bool(request.options.windows and request.source.cut and request.text)


def steered(
    request: Request, steering: Mapping[str, Any]
) -> tuple[list[Tokenized], dict[int, Request], float | None]:
    """All windows, a request for each that is not wholly avoided, and their length in all."""
    if steering.get("budget") is not None:
        raise AttawareError("A budget array covers one window. Leave it out, or windows=True.")
    text, parts, total = request.text, {}, None
    spans = {name: find_spans(text, steering.get(name), name) for name in ("focus", "avoid")}
    for_each = {**steering, **spans, "length": None, "start_with": None}
    windows = split(request.tokenizer, request.model.config.positions, text)
    for number, window in enumerate(windows):
        with suppress(AllAvoidedError):
            part = replace(request, source=window, states=None, is_window=True)
            parts[number] = steer(part, for_each)
    if not parts:
        raise AllAvoidedError
    has_focus = spans["focus"] and request.options.focus_strength
    if has_focus and not any(part.offers for part in parts.values()):
        raise AttawareError(NO_FOCUS_LEFT)
    if steering.get("length") is not None:
        total = tokens_asked(request, np.vstack([w.spans for w in windows]), steering["length"])
    return windows, parts, total


def summarize(scheduler: Scheduler, request: Request, steering: Mapping[str, Any]) -> Summary:
    windows, parts, total = steered(request, steering)
    special, notes = len(request.model.generation.forced_inputs), list[str]()
    notes += filter(None, [misread(request.text)])
    if total is not None:
        notes += of_the_length(total, sum(len(window.tokens) for window in windows))
        readable, parts = len(parts), _share(scheduler, parts, total - special, special)
        if len(parts) < readable:
            notes.append(
                f"The length has room for only {len(parts)} of the document's {readable} windows. "
                f"Ask for {_SHORTEST_PART * readable + special} tokens to hear from each."
            )
    parts[min(parts)] = steer(parts[min(parts)], {"start_with": steering.get("start_with")})
    outcomes = dict(decode(scheduler, {number: [part] for number, part in parts.items()}))
    written = {number: assemble(part, *outcomes[number][0]) for number, part in parts.items()}
    summary = _joined(windows, written, total, special)
    if (cap := request.options.max_length) and max(total or 0, len(summary.tokens)) >= cap:
        notes.append(f"max_length ({cap}) caps each window's part, not the whole. Lower length.")
    asked = None if total is None else int(steering["length"])
    return replace(summary, warnings=(*notes, *of_the_result(summary)), length_asked=asked)


def split(tokenizer: Tokenizer, positions: int, text: str) -> list[Tokenized]:
    """Windows of about one size that end where sentences do, with spans in the whole text."""
    ends = [end for _, end in sentence_spans(text)]
    left, start, windows = tokenizer.words(text, 0).cut, 0, []
    overhead = len(tokenizer.tokenize("").tokens)
    while start < ends[-1]:
        start = next(index for index in range(start, len(text)) if not text[index].isspace())
        ahead = text[start : start + positions * _LONGEST_TOKEN]
        _, cut, spans = tokenizer.tokenize(ahead)
        end = start + len(ahead)
        if cut or end < ends[-1]:
            starts = np.append(start, start + spans[spans[:, 1] > 0, 0])
            share = int(max(left, 1) / math.ceil(max(left, 1) / (_FILL * (positions - overhead))))
            end = max(int(starts[-1]), start + 1) if cut else end
            borders = ends[bisect_right(ends, start) : bisect_right(ends, end)]
            borders = borders or [m.start() for m in _SPACE.finditer(text, start, end)] or [end]
            end = borders[np.abs(borders - starts[min(share, len(starts) - 1)]).argmin()]
        window = tokenizer.tokenize(text[start:end])
        windows.append(window._replace(spans=window.spans + start * (window.spans[:, 1:] > 0)))
        left, start = left - (len(window.tokens) - overhead), end
    return windows


def _share(
    scheduler: Scheduler, parts: dict[int, Request], words: float, special: int
) -> dict[int, Request]:
    """Each window's part goes by its own budget's sum, doubled if it holds a focus."""
    parts = {
        i: replace(part, states=states_of(part.model, part.tokenizer, part.source))
        for i, part in parts.items()
    }
    weights = {i: float(len(part.source.tokens)) for i, part in parts.items()}
    budgeted = {i: [_without_voters(part)] for i, part in parts.items() if part.config.budget}
    for i, [(budget, _, _)] in decode(scheduler, budgeted, search=False):
        weights[i] = float(np.sum(budget))  # type: ignore[arg-type]
    focused = {i for i, part in parts.items() if part.offers}
    ranked = sorted(parts, key=lambda i: (i not in focused, -weights[i]))
    kept = sorted(ranked[: max(1, int(words // _SHORTEST_PART))])
    shares = np.array([weights[i] * (1 + (i in focused)) for i in kept])
    lengths = np.maximum(words * shares / shares.sum(), 1) + special
    return {i: aim(parts[i], float(length)) for i, length in zip(kept, lengths, strict=True)}


def _without_voters(part: Request) -> Request:
    samples = part.config.samples if part.config.budget == "samples" else 0
    return replace(part, config=replace(part.config, samples=samples))


def _joined(
    windows: Sequence[Tokenized], parts: dict[int, Summary], total: float | None, special: int
) -> Summary:
    """One summary over all the windows' tokens. Only its two ends keep their special tokens."""
    chosen: list[Hypothesis] = list(parts.values())
    if total is not None:
        choices = [[h for h in p.hypotheses if h.text and not h.hit_cap] for p in parts.values()]
        chosen = _nearest(chosen, choices, total + special * (len(chosen) - 1))
    borders = np.cumsum([0, *(len(window.tokens) for window in windows)]).tolist()
    budget, spent, passes = *np.zeros((2, borders[-1]), np.float32), []
    for (number, part), winner in zip(parts.items(), chosen, strict=True):
        place = slice(borders[number], borders[number + 1])
        budget[place], spent[place] = 0 if part.budget is None else part.budget, winner.spent
        passes.append(Pass(place, winner.tokens, part._origin.passes[0].bias))
    words = (token for each in chosen for token in each.tokens[special - 1 : -1])
    whole = Hypothesis(
        text=" ".join(each.text for each in chosen if each.text),
        score=float(np.mean([each.score for each in chosen])),
        hit_cap=any(each.hit_cap for each in chosen),
        tokens=(*chosen[0].tokens[: special - 1], *words, chosen[-1].tokens[-1]),
        spent=spent,
    )
    first = next(iter(parts.values()))
    return replace(
        first,
        **vars(whole),
        tokens_cut=sum(window.cut for window in windows),
        source_tokens=np.concatenate([window.tokens for window in windows]),
        source_spans=np.concatenate([window.spans for window in windows]),
        budget=None if first.budget is None else budget,
        hypotheses=(whole,),
        _origin=Origin(first._origin.model, tuple(passes)),
    )


def _nearest(
    chosen: list[Hypothesis], choices: list[list[Hypothesis]], total: float
) -> list[Hypothesis]:
    """Swap winners for runners-up, one at a time, while that brings the sum nearer `total`."""

    def miss(parts: list[Hypothesis]) -> float:
        return max(abs(sum(len(each.tokens) for each in parts) / total - 1), _NEAR_ENOUGH)

    while True:
        swaps = (
            [*chosen[:index], other, *chosen[index + 1 :]]
            for index, others in enumerate(choices)
            for other in others
        )
        best = min(swaps, key=miss, default=chosen)
        if miss(best) >= miss(chosen):
            return chosen
        chosen = best
