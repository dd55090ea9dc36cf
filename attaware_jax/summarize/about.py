"""`about=`: the model reads only the passages that bear on a topic or a question."""

from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.data.limits import checked_text
from attaware_jax.errors import AttawareError
from attaware_jax.search import ForcePrefix
from attaware_jax.summarize.readings import Readings
from attaware_jax.summarize.related_words import related_words
from attaware_jax.summarize.request import Request
from attaware_jax.text.passages import passages_about, topic_words
from attaware_jax.text.spacing import only
from attaware_jax.text.support import share_found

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
    if not request.text:
        raise AttawareError("This encoded document has no text to search. Encode it again.")
    room = _CHARACTERS_PER_TOKEN * request.model.config.positions
    passages = passages_about(request.text, _topics(request, question), room)
    source, _ = Readings(request.tokenizer, only(request.text, passages), None).collapsed
    request = replace(request, source=source, states=None, is_excerpt=True)
    return _whole_if_brief(request) if passages else _silent(request)


def _whole_if_brief(request: Request) -> Request:
    """Shortening a one-sentence answer would drop its conditions, such as a deadline."""
    is_predicted = request.config.budget in ("predictor", "samples")
    is_brief = request.has("length") and is_predicted and request.size <= _BRIEF
    return replace(request, length=request.size) if is_brief else request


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
    config = replace(request.config, min_length=0)
    return replace(request, config=config, constraints=(ForcePrefix(nothing),), is_unanswered=True)
