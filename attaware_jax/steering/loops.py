"""The search and the sampling that a request comes to."""

from typing import Any

import numpy as np
from jax.tree_util import Partial

from attaware_jax.budgets.edits import Budget
from attaware_jax.errors import AttawareError
from attaware_jax.methods.builders import STOPPING_RULES, make_sampling, make_search, sampling_key
from attaware_jax.methods.options import SAMPLING
from attaware_jax.search import (
    Best,
    Diverse,
    LengthRule,
    NoRepeatedWords,
    PastLength,
    Rescored,
    Sampling,
    Scorer,
    Search,
)
from attaware_jax.search.loop import Loop
from attaware_jax.search.sampling import EPSILON
from attaware_jax.steering.lengths import cap_for, rule_for
from attaware_jax.steering.request import Request


def search_for(request: Request, budget: Budget | None, length: int, own: Scorer | None) -> Search:
    """Over a source that is padded to `length`. `own` takes the place of the method's scorer."""
    method: Any = request.method
    rule, padded = rule_for(request, budget), None
    if budget is not None:
        padded = np.pad(budget, (0, length - len(budget)))[None]
    if method.stopping != "length":
        stopping = STOPPING_RULES[method.stopping](*method.traced("length_penalty"))
    elif rule is None:
        raise AttawareError("stopping='length' needs a length or a budget. Pass length=.")
    else:
        stopping = PastLength(rule)
    scorer = method.scorer(method, padded) if own is None else own
    if request.target:  # Or the hypotheses that are nearest to it might not be kept.
        scorer = Rescored(scorer, Partial(LengthRule.nearness, rule), 1.0)
    pruning = request.pruning or Best()
    if (method.num_beam_groups or 1) > 1:
        pruning = Diverse(method.num_beam_groups, method.traced("diversity_penalty")[0], pruning)
    return make_search(
        request.model.generation,
        scorer,
        beams=method.beams,
        max_length=cap_for(request, budget),
        stopping=stopping,
        pruning=pruning,
        length=rule if method.length_rule else None,
        **_constraints(request),
    )


def sampling_for(request: Request) -> Sampling:
    given: Any = {k: v for k, v in request.method.named().items() if k in SAMPLING}
    epsilon = given.pop("epsilon_cutoff", 0 if given else EPSILON)
    for name in given.keys() - {"top_k"}:
        [given[name]] = request.method.traced(name)
    return make_sampling(
        request.model.generation,
        sampling_key(request.options.seed, request.source.tokens)[None],
        samples=request.method.samples or 0,
        max_length=request.method.max_length,
        length=rule_for(request, None),
        epsilon=epsilon,
        **given,
        **_constraints(request),
    )


def usual_loops(request: Request) -> list[Loop]:
    """Its loops as far as they are known before its budget is."""
    method = request.method
    budget = np.ones(1, np.float32) if method.budget else None
    searches = [search_for(request, budget, 1, None)] if method.scorer else []
    return [*searches, *([sampling_for(request)] if method.samples else [])]


def _constraints(request: Request) -> dict[str, Any]:
    method, [penalty] = request.method, request.method.traced("repetition_penalty")
    size, constraints = method.no_repeat_ngram_size, request.constraints
    if size and method.blocks_words:
        size, constraints = 0, (NoRepeatedWords(request.kinds, size), *constraints)
    return {
        "min_length": np.array([method.min_length], np.int32),
        "no_repeat_ngram_size": size,
        "repetition_penalty": 1.0 if penalty == 1 else penalty,
        "ban_bos": method.ban_bos,
        "offers": request.offers,
        "constraints": constraints,
    }
