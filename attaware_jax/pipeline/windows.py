"""A document longer than the model's window, summarised in parts that share one length."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.methods.engine import Engine
from attaware_jax.methods.group import Job
from attaware_jax.models.batching import encode_one
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.tokenizer import Source
from attaware_jax.pipeline.assembly import Asked, assemble, of_the_length, of_the_result
from attaware_jax.pipeline.system import ALL_AVOIDED, NO_FOCUS_LEFT, Order, System
from attaware_jax.summary import Hypothesis, Origin, Pass, Summary
from attaware_jax.text.sentences import sentence_spans

_SHORTEST_PART = 16  # Tokens: about one sentence.
_FILL = 0.95  # Leaves room to end each window at a sentence and still keep them alike in size.
_LONGEST_TOKEN = 64  # Characters.
_NEAR_ENOUGH = 0.05
_SPACE = re.compile(r"\s")


def summarize_in_windows(engine: Engine, system: System, text: str, order: Order) -> Summary:
    if order.budget is not None:
        raise AttawareError("A budget array covers one window. Leave it out, or windows=True.")
    pretrained, windows = engine.pretrained, split(engine.pretrained, text)
    tasks = [system.window_task(text, window, order) for window in windows]
    jobs = {
        number: Job(windows[number].tokens, [task])
        for number, task in enumerate(tasks)
        if not (task.emphasis and task.emphasis.hides_all)
    }
    if not jobs:
        raise AttawareError(ALL_AVOIDED)
    if order.focus and not any(task.recipe.has_focus for task in tasks):
        raise AttawareError(NO_FOCUS_LEFT)
    special, total, notes = len(pretrained.generation.forced_inputs), None, list[str]()
    if order.length is not None:
        total = system.tokens_asked(text, np.vstack([w.spans for w in windows]), order.length)
        notes += of_the_length(total, sum(len(window.tokens) for window in windows))
        readable, jobs = len(jobs), _share(engine, system, jobs, total - special, special)
        if len(jobs) < readable:
            notes.append(
                f"The length has room for only {len(jobs)} of the document's {readable} windows. "
                f"Ask for {_SHORTEST_PART * readable + special} tokens to hear from each."
            )
    numbers, parts = list(jobs), {}
    for index, [outcome] in engine.run(list(jobs.values())):
        number = numbers[index]
        asked = Asked(text, windows[number], None, "tokens")
        parts[number] = assemble(pretrained, asked, jobs[number].tasks[0], outcome)
    summary = _joined(windows, dict(sorted(parts.items())), total, special)
    return replace(
        summary,
        warnings=(*notes, *of_the_result(summary)),
        length_asked=order.length,
        length_unit=system.options.length_unit,
    )


def split(pretrained: Pretrained, text: str) -> list[Source]:
    """Windows of about one size that end where sentences do, with spans in the whole text."""
    tokenizer, positions = pretrained.tokenizer, pretrained.positions
    ends = [end for _, end in sentence_spans(text)]
    left, start, windows = tokenizer.words(text, 0).cut, 0, []
    overhead = len(tokenizer.source("", positions).tokens)
    while start < ends[-1]:
        start = next(index for index in range(start, len(text)) if not text[index].isspace())
        ahead = text[start : start + positions * _LONGEST_TOKEN]
        _, cut, spans = tokenizer.source(ahead, positions)
        end = start + len(ahead)
        if cut or end < ends[-1]:
            starts = np.append(start, start + spans[spans[:, 1] > 0, 0])
            share = int(max(left, 1) / math.ceil(max(left, 1) / (_FILL * (positions - overhead))))
            end = max(int(starts[-1]), start + 1) if cut else end
            borders = ends[bisect_right(ends, start) : bisect_right(ends, end)]
            borders = borders or [m.start() for m in _SPACE.finditer(text, start, end)] or [end]
            end = borders[np.abs(borders - starts[min(share, len(starts) - 1)]).argmin()]
        window = tokenizer.source(text[start:end], positions)
        windows.append(window._replace(spans=window.spans + start * (window.spans[:, 1:] > 0)))
        left, start = left - (len(window.tokens) - overhead), end
    return windows


def _share(
    engine: Engine, system: System, jobs: dict[int, Job], words: float, special: int
) -> dict[int, Job]:
    """Each window's part goes by its own budget's sum, doubled if it holds a focus."""
    jobs = {
        i: job._replace(states=encode_one(engine.pretrained, job.tokens)) for i, job in jobs.items()
    }
    weights = {i: float(len(job.tokens)) for i, job in jobs.items()}
    if system.recipe.budget:
        numbers = list(jobs)
        for index, [outcome] in engine.run([_budget_only(job) for job in jobs.values()]):
            weights[numbers[index]] = float(np.sum(outcome.budget))  # type: ignore[arg-type]
    focused = {i for i, job in jobs.items() if job.tasks[0].recipe.has_focus}
    ranked = sorted(jobs, key=lambda i: (i not in focused, -weights[i]))
    kept = sorted(ranked[: max(1, int(words // _SHORTEST_PART))])
    shares = np.array([weights[i] * (1 + (i in focused)) for i in kept])
    lengths = np.maximum(words * shares / shares.sum(), 1) + special
    return {
        i: jobs[i]._replace(tasks=[system.aimed(jobs[i].tasks[0], float(length))])
        for i, length in zip(kept, lengths, strict=True)
    }


def _budget_only(job: Job) -> Job:
    [task] = job.tasks
    samples = task.recipe.samples * (task.recipe.budget == "samples")
    recipe = replace(task.recipe, method="budget only", samples=samples)
    return job._replace(tasks=[task._replace(recipe=recipe)])


def _joined(
    windows: Sequence[Source], parts: dict[int, Summary], total: float | None, special: int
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
