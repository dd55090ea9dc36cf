"""How a summary of the passages on a question differs: it may be all of them, or nothing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.models.padding import capacity_for
from attaware_jax.search import ForcePrefix
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import steer
from attaware_jax.text.phrases import find_spans
from attaware_jax.text.sentences import Span

_BRIEF = 80  # Tokens.
_WORDING = ("length", "ban", "force_words", "start_with", "style", "instruction", "constraints")


def answering(request: Request, mentions: list[Span], steering: Mapping[str, Any]) -> Request:
    """A brief passage is quoted, as shortening it would drop a condition such as a deadline.

    In a longer one the topics' `mentions` are the focus, or the model may keep only their context.
    """
    if not request.source.spans.any():
        return replace(_quoting(request, []), is_unanswered=True)
    method, named = request.method, request.named
    is_given = method.budget == "oracle" or not isinstance(named.get("budget", ""), str)
    if is_given or not method.length_rule:
        return steer(request, steering)
    fits = named.get("min_length", 0) <= request.size < min((method.max_length or 0) - 2, _BRIEF)
    if fits and named.keys().isdisjoint(_WORDING):
        read = request.prose.only(request.source.spans).text
        tokens = request.tokenizer.words(read.replace("\n", " "), _BRIEF).tokens
        request = replace(_quoting(request, tokens.tolist()), target_tokens=len(tokens) + 2)
    elif steering.get("focus") is None:
        is_free = ~request.covered(find_spans(request.prose, steering.get("avoid"), "avoid"))
        focus = [span for span in mentions if (request.covered([span]) & is_free).any()]
        steering = {**steering, "focus": focus or None}
    return steer(request, steering)


def _quoting(request: Request, tokens: list[int]) -> Request:
    generation, method = request.model.generation, request.method
    whole = [*generation.forced_inputs[1:], *tokens, generation.end_tokens[0]]
    forced = np.full((1, capacity_for((method.max_length or 0) - 1)), -1, np.int32)
    forced[0, : len(whole)] = whole
    method = replace(method, min_length=0, repairs=False)
    return replace(request, method=method, constraints=(ForcePrefix(forced),))
