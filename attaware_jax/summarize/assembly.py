"""Ranked hypotheses as a `Summary`, with its settings, its citations and what to warn of."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.checking.sentence import doubts
from attaware_jax.citing.citations import Citations
from attaware_jax.citing.trace import Pass
from attaware_jax.errors import AttawareError
from attaware_jax.methods.options import MethodSettings, Options
from attaware_jax.ranking.hypothesis import Hypothesis
from attaware_jax.selection import Salient
from attaware_jax.selection.document import passages_of
from attaware_jax.steering.lengths import cap_for
from attaware_jax.summarize.cautions import cautions
from attaware_jax.summarize.decoding import Outcome
from attaware_jax.summarize.keywords import Keywords
from attaware_jax.summarize.summary import Origin, Summary
from attaware_jax.text.grounding import unsupported


def assemble(parts: Sequence[Outcome]) -> Summary:
    """A long summary of a long document has several parts."""
    if not all(each.hypotheses for each in parts):
        raise AttawareError(
            "No hypothesis finished: the constraints ban every token, or the model gave NaN. "
            "Relax the constraints, or choose the precision float32."
        )
    request, passes = parts[0].request, tuple(map(_pass, parts))
    winners, special = (
        [each.hypotheses[0] for each in parts],
        request.model.generation.forced_inputs,
    )
    hypotheses = parts[0].hypotheses if len(parts) == 1 else [_joined(winners, len(special))]
    budgets = [each.budget for each in passes if each.budget is not None]
    summary = Summary(
        **vars(hypotheses[0]),
        tokens_cut=sum(each.source.cut for each in passes),
        warnings=(),
        source_tokens=np.concatenate([each.source.tokens for each in passes]),
        budget=np.concatenate(budgets) if budgets else None,
        hypotheses=tuple(hypotheses),
        document=request.text,
        source_spans=np.concatenate([each.source.spans for each in passes]),
        length_asked=int(request.named["length"]) if "length" in request.named else None,
        length_unit=request.options.length_unit,
        read=tuple(p for each in passes for p in passages_of(request.prose, each.source.spans)),
        unsupported=unsupported(hypotheses[0].text, request.prose.text),
        _origin=Origin(request.fingerprint, passes, _settings(parts), request.hidden),
    )
    warnings = list(cautions(request, summary))
    if request.options.cite:
        citations = Citations(
            request.model, request.tokenizer, request.prose, request.verifier, request.hidden
        )
        summary._origin.sentences = citations.of_own(passes, [each.states for each in parts])
        warnings += doubts(summary.sentences)
    return replace(summary, warnings=tuple(dict.fromkeys(warnings)))


def _pass(part: Outcome) -> Pass:
    budget: Any = part.context.budget
    return Pass(part.request.source, part.hypotheses[0].tokens, budget, part.request.bias)


def _settings(parts: Sequence[Outcome]) -> dict[str, Any]:
    request = max((each.request for each in parts), key=lambda each: len(each.focus))
    method, options = request.method, request.options
    settings = {name: request.named.get(name) for name in Keywords.__annotations__}
    settings |= {name: getattr(options, name) for name in Options.__annotations__}
    settings |= {name: getattr(method, name) for name in MethodSettings.__annotations__}
    del settings["num_beams"]
    is_salient = method.windows and settings["about"] is None
    return settings | {
        "method": request.named.get("method", options.method),
        "budget": method.budget if request.given_budget is None else request.given_budget,
        "max_length": max(cap_for(each.request, _pass(each).budget) for each in parts),
        "ranker": method.ranker,
        "selector": settings["selector"] or (Salient() if is_salient else None),
        "instruction": request.tokenizer.instruction or None,
    }


def _joined(parts: Sequence[Hypothesis], special: int) -> Hypothesis:
    """Only its two ends keep their special tokens."""
    words = (token for each in parts for token in each.tokens[special - 1 : -1])
    return Hypothesis(
        text=" ".join(each.text for each in parts if each.text),
        score=float(np.mean([each.score for each in parts])),
        hit_cap=any(each.hit_cap for each in parts),
        tokens=(*parts[0].tokens[: special - 1], *words, parts[-1].tokens[-1]),
        spent=np.concatenate([each.spent for each in parts]),
        search_score=float(np.mean([each.search_score for each in parts])),
        log_probability=sum(each.log_probability for each in parts),
    )
