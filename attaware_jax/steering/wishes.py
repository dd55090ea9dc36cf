"""What may differ from one document to the next. Each wish is one function on a request."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Bool

from attaware_jax.budgets import edits
from attaware_jax.data.limits import checked_text
from attaware_jax.errors import AttawareError
from attaware_jax.methods.table import FAULT
from attaware_jax.models.cache import MASKED
from attaware_jax.models.padding import capacity_for, pad_stack, round_up
from attaware_jax.ranking import KeepsFocus, KeepsLead
from attaware_jax.search import ForcePrefix, Require
from attaware_jax.search.openings import Propose
from attaware_jax.steering.banned_words import ban_words
from attaware_jax.steering.lengths import length
from attaware_jax.steering.request import Request
from attaware_jax.text.joined import parts_at
from attaware_jax.text.phrases import find_spans, holds
from attaware_jax.text.prose import LIST_MARK
from attaware_jax.text.words import are_words, has_word
from attaware_jax.validation import is_many, listed

ALL_AVOIDED = "All of the document is avoided. Avoid a shorter span."
NO_FOCUS_LEFT = "The focus is avoided too, or is blank. Change one of them."
_FOCUS_BIAS, _FOCUS_BETA = 2.0, 30.0
_LATEST_BIAS = 2.0  # Over the oldest text. At 1, an overturned decision was still written.
_SENTENCES, _BEGINNING, _OWN_TOKENS = 4, 4, 16
_MOST_BANNED_CHARACTERS = 5000
_MOST_FORCED, _LONGEST_FORCED = 16, 32  # Phrases, and the tokens of each.


def steer(request: Request, steering: Mapping[str, Any]) -> Request:
    for name, function in WISHES.items():
        if steering.get(name) is not None and not request.is_unanswered:
            request = function(request, steering[name])
    return request


def budget(request: Request, values: Any) -> Request:
    return replace(request, given_budget=checked_budget(values, len(request.source.tokens)))


def checked_budget(values: Any, source_length: int) -> edits.Budget:
    values = listed("values in the budget", values) if isinstance(values, range) else values
    try:
        with np.errstate(over="ignore"):
            budget = np.array(values, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise AttawareError("The budget is not an array of numbers. Give one a token.") from error
    if budget.shape != (source_length,):
        raise AttawareError(
            f"The budget has shape {budget.shape}, but the document has {source_length} tokens. "
            "Give one value for each of `Summary.source_tokens`."
        )
    if not np.isfinite(budget.sum()) or (budget < 0).any():
        raise AttawareError("The budget has negative, infinite or NaN values. Replace them with 0.")
    if not budget.any():
        raise AttawareError("The budget is all zero. Its sum must be the length to aim for.")
    return budget


def avoid(request: Request, wanted: Any) -> Request:
    """What was read all the same is hidden from cross attention, as a budget only punishes."""
    avoided = request.covered(find_spans(request.prose, wanted, "avoid"))
    strength = request.options.avoid_strength
    if not (strength and avoided.any()):
        return request
    if strength >= 1 and avoided[content(request)].all():
        raise AttawareError(ALL_AVOIDED)
    return replace(
        request.with_terms(without=(KeepsLead,)),
        avoided=avoided,
        bias=_biased(request, avoided, np.log1p(-strength) if strength < 1 else MASKED),
        edits=(*request.edits, partial(edits.away_from, avoided=avoided, strength=strength)),
    )


def focus(request: Request, wanted: Any) -> Request:
    """More attention and budget, and an offer of its first tokens where a sentence ends."""
    spans, strength = find_spans(request.prose, wanted, "focus"), request.options.focus_strength
    focused = request.covered(spans) & ~request.avoided
    if not (spans and strength) or (request.is_one_of_many and not focused.any()):
        return request
    if not focused.any():
        if not request.covered(spans).any() and has_word(request.prose.only(spans).text):
            raise AttawareError(
                "The focus lies in a part of the document that is not read. "
                "Pass windows=True (--windows), and no budget array."
            )
        raise AttawareError(NO_FOCUS_LEFT)
    if request.method.is_guided:
        request = request.with_method(beta=max(request.method.beta or 0, _FOCUS_BETA))
    edit = partial(edits.toward, focused=focused, is_content=content(request), strength=strength)
    sentences = _focused_sentences(request, focused)
    return replace(
        request.with_terms((FAULT / 10, KeepsFocus()), without=(KeepsLead,)),
        bias=_biased(request, focused, _FOCUS_BIAS * strength),
        edits=(*request.edits, edit),
        focus=tuple(sentences),
        offers=(*request.offers, _proposal(request, sentences, min(strength - 1, 0) * 8)),
    )


def toward_the_latest(request: Request) -> Request:
    """A later text may overturn an earlier one, so its words get more attention and budget."""
    is_content, parts = content(request), parts_at(request.text, request.source.spans[:, 0])
    if not is_content.any() or not (spread := np.ptp(parts[is_content])):
        return request
    tilt = _LATEST_BIAS * is_content * (parts - parts[is_content].mean()) / spread
    request = replace(request, bias=tilt.astype(np.float32))
    if isinstance(request.named.get("budget", ""), str):
        return replace(request, edits=(*request.edits, partial(edits.tilted, tilt=tilt)))
    return request


def ban(request: Request, given: Any) -> Request:
    every = listed("banned words", given) if is_many(given) else [given]
    spaced = {" ".join(checked_text(each, "banned word").split()) for each in every}
    words = sorted({unicodedata.normalize("NFC", each) for each in spaced})
    if sum(map(len, words)) > _MOST_BANNED_CHARACTERS:
        raise AttawareError(
            f"The banned words are over the limit of {_MOST_BANNED_CHARACTERS:,} characters. "
            "Ban fewer."
        )
    if not words:
        return request
    tokenizer, end_tokens = request.tokenizer, request.model.generation.end_tokens
    banned = ban_words(tokenizer, end_tokens, tuple(words), tokenizer.decode(request.source.tokens))
    return replace(request, banned=tuple(words), constraints=(*request.constraints, banned))


def force_words(request: Request, given: Any) -> Request:
    every = listed("forced words", given, _MOST_FORCED) if is_many(given) else [given]
    phrases = sorted({" ".join(checked_text(each, "forced word").split()) for each in every})
    if not phrases:
        return request
    if request.method.scorer is None:
        raise AttawareError("force_words needs a beam search. Choose another method.")
    if word := next((word for word in request.banned if holds("\n".join(phrases), word)), None):
        raise AttawareError(f"force_words holds the banned word {word!r}. Change one of them.")
    spelt = [request.tokenizer.words(f" {each}", _LONGEST_FORCED) for each in phrases]
    sizes, room = [len(each.tokens) for each in spelt], (request.method.max_length or 0) - 3
    if any(each.cut for each in spelt) or sum(sizes) > room:
        raise AttawareError(
            f"force_words may have {_LONGEST_FORCED} tokens in a phrase, and {room} in all. "
            "Shorten them, or raise max_length."
        )
    table = pad_stack([each.tokens for each in spelt], round_up(max(sizes), 4), -1)
    # A sample would not hold them, and a repair would ban a name that the document lacks.
    request = request.with_method(samples_compete=False, repairs=False)
    return replace(request, pruning=Require(table[None]))


def start_with(request: Request, given: Any) -> Request:
    text = " ".join(checked_text(given, "start_with").split())
    max_length = request.method.max_length or 0
    if word := next((word for word in request.banned if holds(text, word)), None):
        raise AttawareError(f"start_with holds the banned word {word!r}. Change one of them.")
    first = request.model.generation.forced_inputs[1:]
    words = request.tokenizer.words(text, max(max_length - 2 - len(first), 0))
    if words.cut:
        raise AttawareError(
            f"start_with has {len(words.tokens) + words.cut} tokens, and the length cap leaves "
            f"room for {len(words.tokens)}. Shorten it, or raise max_length."
        )
    tokens = np.full((1, capacity_for(max_length - 1)), -1, np.int32)
    tokens[0, : len(first) + len(words.tokens)] = [*first, *words.tokens]
    request = request.with_terms(without=(KeepsLead,))
    return replace(request, constraints=(*request.constraints, ForcePrefix(tokens)))


# In this order. `style` and `about` choose the settings and the source that a request starts from.
WISHES: dict[str, Callable[[Request, Any], Request]] = {
    "budget": budget,
    "avoid": avoid,
    "focus": focus,
    "length": length,
    "ban": ban,
    "force_words": force_words,
    "start_with": start_with,
}


def content(request: Request) -> Bool[np.ndarray, " source"]:
    return are_words(request.text, request.source.spans)


def _biased(request: Request, where: Bool[np.ndarray, " source"], amount: float) -> np.ndarray:
    return (where * amount + (0 if request.bias is None else request.bias)).astype(np.float32)


def _focused_sentences(
    request: Request, focused: Bool[np.ndarray, " source"]
) -> dict[str, Bool[np.ndarray, " source"]]:
    """The first few that the focus touches and that are not avoided, with their tokens.

    A clause's number is left out: it would end a sentence, and be offered again and again.
    """
    prose, owners = request.prose, request.prose.sentence_of(request.source.spans)
    numbers = np.setdiff1d(owners[focused], owners[request.avoided | (owners < 0)])
    texts = {n: prose.text[slice(*prose.sentences[n])] for n in numbers[:_SENTENCES]}
    return {LIST_MARK.sub("", text): owners == n for n, text in texts.items()}


def _proposal(
    request: Request, sentences: Mapping[str, Bool[np.ndarray, " source"]], log_prob: float
) -> Propose:
    tokens = request.source.tokens
    tables: Any = [np.full((1, _SENTENCES, n), -1, np.int32) for n in (_BEGINNING, _OWN_TOKENS)]
    for row, (sentence, mask) in enumerate(sentences.items()):
        beginning = request.tokenizer.words(f" {sentence}", _BEGINNING)
        own = np.setdiff1d(tokens[mask], tokens[~mask])[-_OWN_TOKENS:]
        if len(beginning.tokens) == _BEGINNING:
            tables[0][0, row], tables[1][0, row, : len(own)] = beginning.tokens, own
    return Propose(request.kinds, tables[0], tables[1], np.array([log_prob], np.float32))
