"""Searching again, for a summary with a fault that all of its runners-up share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from attaware_jax.budgets.edits import toward
from attaware_jax.errors import AttawareError
from attaware_jax.search import EnoughFinished
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.steering import ban, content, covered, start_with
from attaware_jax.summarize.summary import Summary
from attaware_jax.text.phrases import holds
from attaware_jax.text.sentences import Span, sentence_spans
from attaware_jax.text.support import share_found

RETRIES = 2
_SHORT = 128  # Tokens.
_GREETING = 4  # Words. So short a sentence holds no fact.
_SAID = 0.6  # Of a sentence's words. Its names alone can be half of them.
_LEAD_BIAS = 1.0
_OPENING = 4  # Words.
_CHOOSING_WHAT_TO_SAY = ("about", "focus", "avoid", "style", "start_with")
_MOST_NAMES, _LONGEST_NAME = 8, 40


def retry(
    request: Request, steering: Mapping[str, Any], tries: Sequence[Summary]
) -> Request | None:
    """What to ask next, if the last of the tries has something to mend."""
    if request.ranks_by_overlap and not any(one.text for one in tries):
        # Only a blank had finished when the search passed its budget.
        return replace(request, stopping=EnoughFinished()) if len(tries) == 1 else None
    own_words, changed = steering.get("start_with") or "", request
    if request.has("lead") and all(steering.get(name) is None for name in _CHOOSING_WHAT_TO_SAY):
        changed = _with_the_lead(request, tries)
    checked = tries if request.has("names") and request.text else ()
    names = [[word for word in one.unsupported if not holds(own_words, word)] for one in checked]
    if names and names[-1]:
        return ban(changed, [word[:_LONGEST_NAME] for own in names for word in own[:_MOST_NAMES]])
    return changed if changed is not request and _skipped_lead(request, tries[-1]) else None


def soundest(tries: Sequence[Summary]) -> Summary:
    """Of equals, the latest."""
    return min(tries[::-1], key=lambda one: (not one.text, one.hit_cap, len(one.unsupported)))


def _with_the_lead(request: Request, tries: Sequence[Summary]) -> Request:
    """First by attention, then by its opening words. A stronger bias makes the model invent."""
    if not (span := _skipped_lead(request, tries[0])):
        return request
    if len(tries) > 1 and _skipped_lead(request, tries[-1]):
        with suppress(AttawareError):  # The words are banned, or do not fit.
            return start_with(request, " ".join(request.prose[slice(*span)].split()[:_OPENING]))
    lead = covered(request, [span])
    edit = partial(toward, focused=lead, is_content=content(request), strength=1)
    return replace(request, bias=(_LEAD_BIAS * lead).astype(np.float32), edits=(edit,))


def _skipped_lead(request: Request, summary: Summary) -> Span | None:
    """A short source's other sentences lean on its first, which the model is apt to skip."""
    is_short = request.size <= _SHORT and not request.source.cut
    if not is_short or request.config.budget not in ("predictor", "samples"):
        return None
    text = request.prose
    facts = [(a, b) for a, b in sentence_spans(text) if len(text[a:b].split()) > _GREETING]
    said = [share_found(text[start:end], summary.text) >= _SAID for start, end in facts]
    return facts[0] if any(said) and not said[0] else None
