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

_VOTE_SHARE = 0.25
_UNANSWERED = "Nothing in the document was found to bear on about=. Try its own words."


def assemble(request: Request, outcome: Outcome) -> Summary:
    budget, samples, searched, _, rates = outcome
    source, hypotheses = request.source, _decoded(request, searched)
    drawn, overlaps = _decoded(request, samples) if request.method.votes else [], None
    if rates is not None and budget is not None and request.text:
        texts = [each.text for each in hypotheses]
        overlaps = expected_overlaps(texts, request.text, source.spans, rates, budget.sum())
    if request.method.votes:
        votes = agreements([each.text for each in hypotheses], [each.text for each in drawn])
        # Samples garble more than beams, so they only vote if a better budget led the search.
        hypotheses += drawn * (request.config.budget in (None, "samples"))
        hypotheses = _ranked(hypotheses, _blended(votes[: len(hypotheses)], overlaps))
    elif overlaps is not None:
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


def _blended(votes: list[float], overlaps: list[float] | None) -> list[float]:
    if overlaps is None:
        return votes
    return np.average([votes, overlaps], axis=0, weights=[_VOTE_SHARE, 1 - _VOTE_SHARE]).tolist()


def _ranked(hypotheses: list[Hypothesis], scores: list[float]) -> list[Hypothesis]:
    scored = (replace(h, score=score) for h, score in zip(hypotheses, scores, strict=True))
    return sorted(scored, key=lambda each: (each.hit_cap, -each.score))
