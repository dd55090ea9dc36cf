"""The one repair: a second search, for when the ranker has no sound hypothesis to choose."""

from collections.abc import Sequence
from contextlib import suppress

from attaware_jax.errors import AttawareError
from attaware_jax.ranking import KeepsLead, weighted
from attaware_jax.ranking.hypothesis import Hypothesis
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import ban, start_with
from attaware_jax.text.grounding import skipped_lead, unsupported
from attaware_jax.text.phrases import holds

_MOST_NAMES, _LONGEST_NAME = 16, 40
_OPENING = 4  # Words.


def repair(request: Request, hypotheses: Sequence[Hypothesis]) -> Request | None:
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
            word for word in unsupported(each.text, request.text) if not holds(own_words, word)
        ]
        skipped = skipped_lead(each.text, request.text, request.source.spans) if wants_lead else ""
        if not (unknown or skipped):
            return None
        names, lead = names + unknown, lead or skipped
    changed = request
    if lead:
        with suppress(AttawareError):  # The words are banned, or do not fit.
            changed = start_with(request, " ".join(lead.split()[:_OPENING]))
    changed = ban(changed, [word[:_LONGEST_NAME] for word in dict.fromkeys(names)][:_MOST_NAMES])
    return None if changed is request else changed
