"""The engine's arrays as a `Summary`: the texts, the winner, and what to warn of."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.methods.consensus import agreements
from attaware_jax.methods.engine import Outcome
from attaware_jax.methods.group import Task
from attaware_jax.methods.recipe import BY_VOTE, Recipe
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.tokenizer import Source
from attaware_jax.options import Unit
from attaware_jax.search.loop import Hypotheses
from attaware_jax.summary import Hypothesis, Origin, Pass, Summary

_MOST_TO_ASK = 0.5  # Of the document's length.


class Asked(NamedTuple):
    text: str
    source: Source
    length: int | None
    unit: Unit


def assemble(pretrained: Pretrained, asked: Asked, task: Task, outcome: Outcome) -> Summary:
    source, recipe = asked.source, task.recipe
    size = len(source.tokens)
    hypotheses = _decoded(pretrained, outcome.searched, size)
    if recipe.method in BY_VOTE:
        samples = _decoded(pretrained, outcome.samples, size)
        hypotheses = _by_agreement(hypotheses, samples, recipe.samples_compete)
    if not hypotheses:
        raise AttawareError(
            "No hypothesis finished: the constraints ban every token, or the model gave NaN. "
            "Relax the constraints, or choose the precision float32."
        )
    winner = next((each for each in hypotheses if each.text), hypotheses[0])
    budget = None if outcome.budget is None else outcome.budget[:size].copy()
    bias = task.emphasis.bias() if task.emphasis else None
    return Summary(
        **vars(winner),
        tokens_cut=source.cut,
        warnings=(*_of_the_request(recipe, source, budget), *of_the_result(winner)),
        source_tokens=source.tokens,
        budget=budget,
        hypotheses=tuple(hypotheses),
        document=asked.text,
        source_spans=source.spans,
        length_asked=asked.length,
        length_unit=asked.unit,
        _origin=Origin(pretrained.fingerprint, (Pass(slice(0, size), winner.tokens, bias),)),
    )


def of_the_result(winner: Hypothesis) -> Iterator[str]:
    if winner.hit_cap:
        yield "The summary hit the length cap, and may end in mid-sentence. Raise max_length."
    if not winner.text:
        yield "Every hypothesis decoded to nothing. The model may not know this language."


def of_the_length(asked: float | None, size: int) -> Iterator[str]:
    if asked is not None and asked > _MOST_TO_ASK * size:
        yield (
            f"A length of {asked:.0f} tokens outruns a document of {size:,}, "
            "so the summary may ramble or invent facts. Ask for less."
        )


def _of_the_request(recipe: Recipe, source: Source, budget: np.ndarray | None) -> Iterator[str]:
    size, cut = len(source.tokens), source.cut
    if cut:
        yield (
            f"The last {cut:,} of the document's {size + cut:,} tokens were cut, "
            f"as the model reads {size:,}. Pass windows=True (--windows) to read all of it."
        )
    if size < recipe.min_length:
        yield (
            f"The document has {size} tokens, fewer than min_length ({recipe.min_length}), "
            "so the summary may invent facts. Lower min_length."
        )
    if budget is not None and round(float(budget.sum())) >= recipe.longest_cap:
        yield f"The budget asks for {budget.sum():.0f} tokens, but the cap is {recipe.longest_cap}."
    yield from of_the_length(recipe.length, size)


def _decoded(pretrained: Pretrained, found: Hypotheses | None, size: int) -> list[Hypothesis]:
    hypotheses = []
    for tokens, length, score, spent, hit_cap, _ in zip(*found or (), strict=True):
        if np.isfinite(score):
            ids = tuple(tokens[:length].tolist())
            text = pretrained.tokenizer.decode(ids)
            hypotheses.append(
                Hypothesis(text, float(score), bool(hit_cap), ids, spent[:size].copy())
            )
    return hypotheses


def _by_agreement(
    searched: list[Hypothesis], samples: list[Hypothesis], samples_compete: bool
) -> list[Hypothesis]:
    scores = agreements([each.text for each in searched], [each.text for each in samples])
    pool = [replace(h, score=score) for h, score in zip(searched + samples, scores, strict=True)]
    candidates = pool if samples_compete else pool[: len(searched)]
    return sorted(candidates, key=lambda each: (each.hit_cap, -each.score))
