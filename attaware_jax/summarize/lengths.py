"""An asked length, in tokens, words or sentences, as constraints and rewards."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.models.tokenizer import Tokenized
from attaware_jax.search import EnoughFinished, FinishedAndPast
from attaware_jax.search.boundaries import EndAfterSentences, EndAtSentence, OfferStop
from attaware_jax.search.scorers import NearLength, nearness
from attaware_jax.search.words import NearWords
from attaware_jax.summarize.request import Request
from attaware_jax.text.sentences import sentence_spans
from attaware_jax.validation import Count, check_value

# Summaries may end between these shares of the length, and nearer ones score more.
_EARLIEST, _LATEST, _NEARNESS_WEIGHT = 0.75, 1.2, 10.0
# Shorter ones stand by, in case the source runs out.
_EARLIEST_SPARE, _LATEST_IN_WORDS, _KEPT_PER_BEAM = 0.5, 1.3, 6
_USUAL_SENTENCE, _LONG_SENTENCE = 18, 50  # Tokens.
_FEW_SENTENCES = 60  # Tokens. A chat model's long sentences seldom end near so short a length.


def length(request: Request, given: Any) -> Request:
    asked, unit = check_value("length", given, Count), request.options.length_unit
    request, is_guarded = replace(request, length_asked=asked), request.has("length")
    if unit == "sentences":
        return aim_at_sentences(request, asked)
    tokens = tokens_asked(request, [request.source], asked)
    _check_range(request, tokens)
    filled = min(tokens, max(request.size, request.options.min_length or 0))
    if not is_guarded:
        return aim(request, tokens)
    request = aim(request, filled)
    if unit == "words":
        words = np.array([asked * filled / tokens], np.float32)
        near = NearWords(request.words, words, len(request.model.generation.forced_inputs))
        request = replace(
            request,
            rewards=(*request.rewards, (near, _NEARNESS_WEIGHT)),
            stopping=FinishedAndPast(np.array([_LATEST_IN_WORDS * filled], np.float32)),
        )
    if request.model.generation.runs_on and filled < _FEW_SENTENCES:
        offer = OfferStop(request.punctuation, *request.rewards[-1])
        request = replace(request, constraints=(*request.constraints, offer))
    return request


def tokens_asked(request: Request, sources: Sequence[Tokenized], asked: Any) -> float:
    """Words are converted at the document's own rate, and then the special tokens added."""
    asked, unit = check_value("length", asked, Count), request.options.length_unit
    if unit == "tokens":
        return asked
    tokens, spans = (np.concatenate([each[field] for each in sources]) for field in (0, 2))
    if unit == "sentences":
        rate = _USUAL_SENTENCE
    elif request.has("length") or request.is_excerpt:
        rate = (spans[:, 1] > 0).sum() / (1 + request.words.opens[0, tokens[spans[:, 1] > 0]].sum())
    else:
        rate = (spans[:, 1] > 0).sum() / max(len(request.text[: spans.max()].split()), 1)
    return float(asked * rate) + len(request.model.generation.forced_inputs)


def aim(request: Request, tokens: float) -> Request:
    """The budget is scaled, and the summary ends with the sentence that is nearest to `tokens`."""
    _check_range(request, tokens)
    aimed, end = np.array([tokens], np.float32), request.model.generation.eos_token_id
    has_spares = request.has("length")
    earliest = (_EARLIEST_SPARE if has_spares else _EARLIEST) * aimed
    return replace(
        _with_room(request, tokens, 1.5 * tokens),
        # First, as it frees the end token.
        constraints=(EndAtSentence(request.punctuation, end, earliest), *request.constraints),
        rewards=(*request.rewards, (NearLength(aimed, nearness), _NEARNESS_WEIGHT)),
        stopping=FinishedAndPast(_LATEST * aimed),
        keep=_KEPT_PER_BEAM * request.config.beams if has_spares else None,
    )


def aim_at_sentences(request: Request, count: int) -> Request:
    if request.has("length") and request.text:
        count = min(count, _sentences_read(request))
    tokens, end = tokens_asked(request, [request.source], count), request.model.generation
    _check_range(request, tokens)
    ending = EndAfterSentences(request.punctuation, end.eos_token_id, np.array([count], np.int32))
    return replace(
        _with_room(request, tokens, count * _LONG_SENTENCE),
        constraints=(ending, *request.constraints),
        stopping=EnoughFinished(),
    )


def _sentences_read(request: Request) -> int:
    ends = request.source.spans[:, 1]
    starts = [start for start, _ in sentence_spans(request.text[: ends.max()])]
    return max(len(np.unique(np.searchsorted(starts, ends[ends > 0]))), 1)


def _with_room(request: Request, tokens: float, most: float) -> Request:
    config, lowest = request.config, request.options.min_length or 0
    room = min(math.ceil(most) + 24, config.longest_cap)  # To finish a sentence in.
    config = replace(config, min_length=lowest, max_length=max(config.max_length, room))
    return replace(request, config=config, length=tokens)


def _check_range(request: Request, tokens: float) -> None:
    lowest, cap = request.options.min_length or 0, request.config.longest_cap
    if not lowest <= tokens < cap:
        raise AttawareError(
            f"length asks for {tokens:.0f} tokens, but min_length, max_length and the model "
            f"allow {lowest} to {cap - 1}. Change one of them."
        )
