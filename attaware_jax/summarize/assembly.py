"""A request's arrays as a `Summary`: the texts, the winner, and what to warn of."""

from dataclasses import replace

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.search import Hypotheses
from attaware_jax.summarize import cautions
from attaware_jax.summarize.choosing import soundest_first
from attaware_jax.summarize.decoding import Outcome
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.summary import Hypothesis, Origin, Pass, Summary
from attaware_jax.text.agreement import agreements
from attaware_jax.text.overlap import expected_overlaps

_UNANSWERED = "Nothing in the document was found to bear on about=. Try its own words."


def assemble(request: Request, outcome: Outcome) -> Summary:
    budget, samples, searched, _, rates = outcome
    source, hypotheses = request.source, _decoded(request, searched)
    if request.method.votes:
        # Samples garble more than beams, so they only vote if a better budget led the search.
        compete = request.config.budget in (None, "samples")
        hypotheses = _by_agreement(hypotheses, _decoded(request, samples), compete)
    elif rates is not None and budget is not None and request.text:
        texts = [each.text for each in hypotheses]
        overlaps = expected_overlaps(texts, request.text, source.spans, rates, budget.sum())
        hypotheses = _ranked(hypotheses, overlaps)
    if not hypotheses:
        raise AttawareError(
            "No hypothesis finished: the constraints ban every token, or the model gave NaN. "
            "Relax the constraints, or choose the precision float32."
        )
    hypotheses = soundest_first(request, hypotheses, budget)
    winner = next((each for each in hypotheses if each.text), hypotheses[0])
    only_pass = Pass(slice(0, len(source.tokens)), winner.tokens, request.bias)
    summary = Summary(
        **vars(winner),
        tokens_cut=source.cut,
        warnings=(_UNANSWERED,),
        source_tokens=source.tokens,
        budget=budget,
        hypotheses=tuple(hypotheses),
        document=request.text,
        source_spans=source.spans,
        length_asked=request.length_asked,
        length_unit=request.options.length_unit,
        _origin=Origin(request.model.fingerprint, (only_pass,)),
    )
    if request.is_unanswered:
        return summary
    warnings = (
        *cautions.of_the_document(request, [source]),
        *cautions.of_the_request(request, budget),
        *cautions.of_the_result(request, summary),
    )
    return replace(summary, warnings=warnings)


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
    candidates = searched + samples if samples_compete else searched
    return _ranked(candidates, scores[: len(candidates)])


def _ranked(hypotheses: list[Hypothesis], scores: list[float]) -> list[Hypothesis]:
    scored = (replace(h, score=score) for h, score in zip(hypotheses, scores, strict=True))
    return sorted(scored, key=lambda each: (each.hit_cap, -each.score))
