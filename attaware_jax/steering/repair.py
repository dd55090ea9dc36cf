"""The one repair: a second search, for when the ranker has no sound hypothesis to choose."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.ranking import KeepsLead, weighted
from attaware_jax.ranking.hypothesis import Context, Hypothesis
from attaware_jax.search.constraints import Suppress
from attaware_jax.search.kinds import Kind
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import ban, start_with
from attaware_jax.text.grounding import OPENERS, skipped_lead, unsupported
from attaware_jax.text.phrases import holds
from attaware_jax.text.words import WORD

_MOST_NAMES, _LONGEST_NAME = 16, 40
_PRONOUNS = "he she they we"
_OPENING = 4  # Words.


def repair(request: Request, hypotheses: Sequence[Hypothesis], context: Context) -> Request | None:
    """Bans the names that the document lacks, and opens with a lead that was skipped."""
    if not request.method.repairs:
        return None
    terms, own_words = (
        weighted((1, request.method.ranker)).terms,
        request.named.get("start_with", ""),
    )
    wants_lead, names, lead = any(term == KeepsLead() for _, term in terms), list[str](), ""
    for each in [one for one in hypotheses if not one.hit_cap] or hypotheses:
        unknown = [
            word for word in unsupported(each.text, context.document) if not holds(own_words, word)
        ]
        skipped = (
            skipped_lead(each.text, context.document, context.source_spans) if wants_lead else ""
        )
        if not (unknown or skipped):
            return None
        names, lead = names + unknown, lead or skipped
    changed = request
    if lead:
        with suppress(AttawareError):  # The words are banned, or do not fit.
            changed = start_with(request, " ".join(lead.split()[:_OPENING]))
    if names:
        changed = without_names(changed, names)
    return None if changed is request else changed


def without_names(request: Request, names: Sequence[str]) -> Request:
    """A model that wants a name would find another, so it may open only those that it has read."""
    request = ban(request, [word[:_LONGEST_NAME] for word in dict.fromkeys(names)][:_MOST_NAMES])
    tokenizer = request.tokenizer
    words = WORD.findall(f"{tokenizer.decode(request.source.tokens)} {OPENERS.pattern} {_PRONOUNS}")
    capitalised = {word[0].upper() + word[1:] for word in words}
    spelt = [
        tokenizer.words(gap + word, _LONGEST_NAME) for word in capitalised for gap in ("", " ")
    ]
    is_banned = np.asarray(request.kinds.flags) & Kind.OPENS_NAME.value != 0
    is_banned[0, np.concatenate([request.source.tokens, *(each.tokens for each in spelt)])] = False
    return replace(request, constraints=(Suppress(is_banned), *request.constraints))
