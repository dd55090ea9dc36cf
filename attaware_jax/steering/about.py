"""How a summary of the passages on a question differs: it may be all of them, or nothing."""

from dataclasses import replace

import numpy as np

from attaware_jax.models.padding import capacity_for
from attaware_jax.search import ForcePrefix
from attaware_jax.steering.request import Request

_BRIEF = 80  # Tokens.
_WORDING = ("length", "ban", "force_words", "start_with", "style", "instruction", "constraints")


def as_an_answer(request: Request) -> Request:
    """A brief passage is quoted, as shortening it would drop a condition such as a deadline."""
    if not request.source.spans.any():
        return replace(_quoting(request, []), is_unanswered=True)
    method, named = request.method, request.named
    is_open = named.keys().isdisjoint(_WORDING) and isinstance(named.get("budget", ""), str)
    fits = named.get("min_length", 0) <= request.size < min((method.max_length or 0) - 2, _BRIEF)
    if not (is_open and fits and method.length_rule and method.budget != "oracle"):
        return request
    read = request.prose.only(request.source.spans).text
    tokens = request.tokenizer.words(read.replace("\n", " "), _BRIEF).tokens
    return replace(_quoting(request, tokens.tolist()), target_tokens=len(tokens) + 2)


def _quoting(request: Request, tokens: list[int]) -> Request:
    generation, method = request.model.generation, request.method
    whole = [*generation.forced_inputs[1:], *tokens, generation.end_tokens[0]]
    forced = np.full((1, capacity_for((method.max_length or 0) - 1)), -1, np.int32)
    forced[0, : len(whole)] = whole
    method = replace(method, min_length=0, repairs=False)
    return replace(request, method=method, constraints=(ForcePrefix(forced),))
