"""`about=`: the model reads only the passages that bear on a topic or a question."""

from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.data.limits import checked_text
from attaware_jax.errors import AttawareError
from attaware_jax.search import ForcePrefix
from attaware_jax.steering.lengths import aim
from attaware_jax.steering.related_words import related_words
from attaware_jax.steering.request import Request
from attaware_jax.text.grounding import share_found
from attaware_jax.text.passages import passages_about, topic_words

_LONGEST_QUESTION = 2000  # Characters.
_CHARACTERS_PER_TOKEN = 3
_BRIEF = 40  # Tokens.
# The share of a question's words that must be found, and what a related word counts for.
_ENOUGH, _RELATED = 0.33, 0.5


def about(request: Request, given: Any) -> Request:
    question = checked_text(given, "topic in about=")
    if len(question) > _LONGEST_QUESTION:
        raise AttawareError(
            f"about= is over the limit of {_LONGEST_QUESTION:,} characters. Shorten it."
        )
    room = _CHARACTERS_PER_TOKEN * request.model.config.positions
    passages = passages_about(request.text, _topics(request, question), room)
    source = request.tokenizer.read(request.text, passages)
    request = replace(request, source=source, states=None, is_excerpt=True)
    return _whole_if_brief(request) if passages else _silent(request)


def _whole_if_brief(request: Request) -> Request:
    """Shortening a one-sentence answer would drop its conditions, such as a deadline."""
    method, named = request.method, request.named
    is_open = (
        method.length_rule and "length" not in named and isinstance(named.get("budget", ""), str)
    )
    is_allowed = named.get("min_length", 0) <= request.size < min(request.longest_cap, _BRIEF + 1)
    is_brief = method.budget != "oracle" and is_allowed
    return aim(request, request.size, "tokens") if is_open and is_brief else request


def _topics(request: Request, question: str) -> list[list[str]]:
    """The document's own words stand in for each that it lacks, as "fees" for "cost"."""
    words, text = topic_words(question), request.text
    lacking = [word for word in words if not share_found(word, text)]
    related = related_words(request.model, request.tokenizer, lacking, text) if lacking else []
    found = len(words) - len(lacking) + _RELATED * sum(map(bool, related))
    return [*([word] for word in words), *related] if found >= _ENOUGH * len(words) else []


def _silent(request: Request) -> Request:
    generation = request.model.generation
    nothing = np.array([[*generation.forced_inputs[1:], generation.end_tokens[0]]], np.int32)
    silent = replace(request.method, min_length=0)
    return replace(request, method=silent, constraints=(ForcePrefix(nothing),), is_unanswered=True)
