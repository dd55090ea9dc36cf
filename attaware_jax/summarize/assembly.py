"""A request's arrays as a `Summary`: the texts, the winner, and what to warn of."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from attaware_jax.budgets.edits import Budget
from attaware_jax.errors import AttawareError
from attaware_jax.search import Hypotheses
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.summary import Hypothesis, Origin, Pass, Summary
from attaware_jax.text.agreement import agreements
from attaware_jax.text.markup import misread

_MOST_TO_ASK = 0.5  # Of the document's length.


def assemble(
    request: Request, budget: Budget | None, samples: Hypotheses | None, searched: Hypotheses | None
) -> Summary:
    source, hypotheses = request.source, _decoded(request, searched)
    if request.method.votes:
        # Samples garble more than beams, so they only vote if a better budget led the search.
        compete = request.config.budget in (None, "samples")
        hypotheses = _by_agreement(hypotheses, _decoded(request, samples), compete)
    if not hypotheses:
        raise AttawareError(
            "No hypothesis finished: the constraints ban every token, or the model gave NaN. "
            "Relax the constraints, or choose the precision float32."
        )
    winner = next((each for each in hypotheses if each.text), hypotheses[0])
    only_pass = Pass(slice(0, len(source.tokens)), winner.tokens, request.bias)
    return Summary(
        **vars(winner),
        tokens_cut=source.cut,
        warnings=(*_of_the_request(request, budget), *of_the_result(winner)),
        source_tokens=source.tokens,
        budget=budget,
        hypotheses=tuple(hypotheses),
        document=request.text,
        source_spans=source.spans,
        length_asked=request.length_asked,
        length_unit=request.options.length_unit,
        _origin=Origin(request.model.fingerprint, (only_pass,)),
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


def _of_the_request(request: Request, budget: Budget | None) -> Iterator[str]:
    size, cut, config = len(request.source.tokens), request.source.cut, request.config
    if warning := misread(request.text):
        yield warning
    if cut:
        yield (
            f"The last {cut:,} of the document's {size + cut:,} tokens were cut, "
            f"as the model reads {size:,}. Pass windows=True (--windows) to read all of it."
        )
    if size < config.min_length:
        yield (
            f"The document has {size} tokens, fewer than min_length ({config.min_length}), "
            "so the summary may invent facts. Lower min_length."
        )
    if budget is not None and round(float(budget.sum())) >= config.longest_cap:
        yield f"The budget asks for {budget.sum():.0f} tokens, but the cap is {config.longest_cap}."
    yield from of_the_length(request.length, size)


def _decoded(request: Request, found: Hypotheses | None) -> list[Hypothesis]:
    hypotheses, size = [], len(request.source.tokens)
    for tokens, length, score, spent, hit_cap, _ in zip(*found or (), strict=True):
        if np.isfinite(score):
            ids = tuple(tokens[:length].tolist())
            text = request.tokenizer.decode(ids)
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
