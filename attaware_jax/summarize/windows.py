"""A document longer than the model's window, summarised in parts that share one length."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.models.tokenizer import Tokenized
from attaware_jax.scheduler.scheduler import Scheduler
from attaware_jax.summarize import cautions
from attaware_jax.summarize.assembly import assemble
from attaware_jax.summarize.choosing import faults
from attaware_jax.summarize.citations import with_citations
from attaware_jax.summarize.decoding import decode, states_of
from attaware_jax.summarize.lengths import aim, aim_at_sentences, tokens_asked
from attaware_jax.summarize.options import Unit
from attaware_jax.summarize.readings import collapsed_windows
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.splitting import split
from attaware_jax.summarize.steering import NO_FOCUS_LEFT, AllAvoidedError, steer
from attaware_jax.summarize.summary import Hypothesis, Origin, Pass, Summary, length_of
from attaware_jax.text.phrases import find_spans

_SHORT_SENTENCE, _WHOLE_SENTENCE = 16, 24  # Tokens.
_NEAR_ENOUGH = 0.05


def are_needed(request: Request) -> bool:
    return (
        bool(request.options.windows and request.source.cut and request.text)
        and not request.is_excerpt
    )


def steered(
    request: Request, steering: Mapping[str, Any]
) -> tuple[list[Tokenized], dict[int, Request], float | None]:
    """All windows, a request for each that is not wholly avoided, and their length in all."""
    if steering.get("budget") is not None:
        raise AttawareError("A budget array covers one window. Leave it out, or windows=True.")
    text, parts, total = request.text, {}, None
    spans = {
        name: find_spans(request.prose, steering.get(name), name) for name in ("focus", "avoid")
    }
    for_each = {**steering, **spans, "length": None, "start_with": None}
    cut = collapsed_windows if request.has("spacing") else split
    windows = cut(request.tokenizer, request.model.config.positions, text)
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
        total = tokens_asked(request, windows, steering["length"])
    return windows, parts, total


def summarize(scheduler: Scheduler, request: Request, steering: Mapping[str, Any]) -> Summary:
    windows, parts, total = steered(request, steering)
    special, asked = len(request.model.generation.forced_inputs), None
    notes = list(cautions.of_the_document(request, windows))
    if total is not None:
        notes += cautions.of_the_length(request, total, sum(len(each.tokens) for each in windows))
        asked, readable = int(steering["length"]), len(parts)
        parts = _share(scheduler, parts, total - special, asked)
        if len(parts) < readable:
            enough = f"{_shortest_part(request) * readable + special} tokens"
            notes.append(
                f"The length has room for only {len(parts)} of the document's {readable} windows. "
                f"Ask for {f'{readable} sentences' if _is_counted(request) else enough} "
                "to hear from each."
            )
    parts[min(parts)] = steer(parts[min(parts)], {"start_with": steering.get("start_with")})
    outcomes = dict(decode(scheduler, {number: [part] for number, part in parts.items()}))
    written = {number: assemble(part, outcomes[number][0]) for number, part in parts.items()}
    chosen: list[Hypothesis] = list(written.values())
    if total is not None and not _is_counted(request):
        choices = [_as_sound(parts[number], part) for number, part in written.items()]
        if asked and request.has("length") and request.options.length_unit == "words":
            chosen = _nearest(chosen, choices, asked, "words")
        else:
            chosen = _nearest(chosen, choices, total + special * (len(chosen) - 1), "tokens")
    summary = replace(_joined(windows, written, chosen, special), length_asked=asked)
    if (cap := request.options.max_length) and max(total or 0, len(summary.tokens)) >= cap:
        notes.append(f"max_length ({cap}) caps each window's part, not the whole. Lower length.")
    summary = replace(summary, warnings=(*notes, *cautions.of_the_result(request, summary)))
    if not request.options.cite:
        return summary
    states = [outcomes[number][0].states for number in parts]
    return with_citations(request.model, request.tokenizer, summary, states)


def _share(
    scheduler: Scheduler, parts: dict[int, Request], room: float, asked: int
) -> dict[int, Request]:
    """Each window's part goes by its own budget's sum, doubled if it holds a focus."""
    parts = {
        i: replace(part, states=states_of(part.model, part.tokenizer, part.source))
        for i, part in parts.items()
    }
    weights = {i: float(len(part.source.tokens)) for i, part in parts.items()}
    budgeted = {i: [_without_voters(part)] for i, part in parts.items() if part.config.budget}
    for i, [(budget, *_)] in decode(scheduler, budgeted, search=False):
        weights[i] = float(np.sum(budget))  # type: ignore[arg-type]
    focused = {i for i, part in parts.items() if part.offers}
    ranked = sorted(parts, key=lambda i: (i not in focused, -weights[i]))
    first = parts[ranked[0]]
    count = asked if _is_counted(first) else max(1, int(room // _shortest_part(first)))
    kept, special = sorted(ranked[:count]), len(first.model.generation.forced_inputs)
    shares = np.array([weights[i] * (1 + (i in focused)) for i in kept])
    if _is_counted(first):
        more = np.diff(np.round((asked - len(kept)) * shares.cumsum() / shares.sum()), prepend=0)
        return {i: aim_at_sentences(parts[i], 1 + int(n)) for i, n in zip(kept, more, strict=True)}
    lengths = np.maximum(room * shares / shares.sum(), 1) + special
    if first.has("length") and first.options.max_length:
        lengths = np.minimum(lengths, first.options.max_length - 1)
    return {i: aim(parts[i], float(length)) for i, length in zip(kept, lengths, strict=True)}


def _is_counted(request: Request) -> bool:
    return request.options.length_unit == "sentences"


def _shortest_part(request: Request) -> int:
    return _WHOLE_SENTENCE if request.has("length") else _SHORT_SENTENCE


def _as_sound(request: Request, part: Summary) -> list[Hypothesis]:
    """The hypotheses that may stand in for the winner."""
    most = faults(request, part, part.budget)
    whole = (each for each in part.hypotheses if each.text and not each.hit_cap)
    return [each for each in whole if faults(request, each, part.budget) <= most]


def _without_voters(part: Request) -> Request:
    samples = part.config.samples if part.config.budget == "samples" else 0
    return replace(part, config=replace(part.config, samples=samples))


def _joined(
    windows: Sequence[Tokenized], parts: dict[int, Summary], chosen: list[Hypothesis], special: int
) -> Summary:
    """One summary over all the windows' tokens. Only its two ends keep their special tokens."""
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
    chosen: list[Hypothesis], choices: list[list[Hypothesis]], total: float, unit: Unit
) -> list[Hypothesis]:
    """Swap winners for runners-up, one at a time, while that brings the sum nearer `total`."""

    def miss(parts: list[Hypothesis]) -> float:
        return max(abs(sum(length_of(each, unit) for each in parts) / total - 1), _NEAR_ENOUGH)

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
