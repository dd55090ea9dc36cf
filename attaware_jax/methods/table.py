"""A method as a value, the table of named methods, and settling what a method leaves open."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np
from jaxtyping import Float

from attaware_jax import ranking
from attaware_jax.errors import AttawareError
from attaware_jax.methods.builders import checkpoint_settings
from attaware_jax.methods.options import SAMPLING, MethodSettings
from attaware_jax.models.model import Model
from attaware_jax.ranking import Ranker, weighted
from attaware_jax.search import scorers
from attaware_jax.search.scorers import AttentionAware, Likelihood, Rescored, Scorer

Budget = Float[np.ndarray, "1 source"]

HEADROOM = 1.2  # A cap that we choose lies this far above the length to reach.
FAULT = 1000.0  # A ranking term of this weight outweighs every preference.


@dataclass(frozen=True, kw_only=True)
class Method(MethodSettings):
    """A way to decode. Change one of `aa.METHODS` with `dataclasses.replace`, and pass `method=`.

    It also has a field for each numeric option of `summarize`, and for `budget` and `stopping`.

    Attributes:
        scorer: Makes one document's scorer from this method and its `[1, source]` budget. None
            for a method that only samples.
        ranker: Chooses the winner.
        reward: A length reward in place of the paper's, as for `summarize`.
        from_checkpoint: Whether settings left at None are the checkpoint's, and not ours.
        normalises: Whether the model reads the text as `Prose`, or as it is written.
        length_rule: Whether the search offers an end at each sentence from half of the budget's
            length, which may not outrun the source.
        blocks_words: Whether `no_repeat_ngram_size` counts words, and not tokens.
        repairs: Whether to search once more when every hypothesis has an unknown name or number,
            or skips a short source's lead.
        concludes: Whether the summary opens with a conclusion that the document announces.
        samples_compete: Whether samples may win, unless a better budget than theirs led a search.

    Example:
        >>> free = dataclasses.replace(aa.METHODS["attention"], length_rule=False)
        >>> summary = summarizer.summarize(text, method=free)
    """

    scorer: Callable[["Method", Any], Scorer] | None
    ranker: Ranker = field(default_factory=ranking.SearchScore)
    reward: Callable[[Any, Any], Any] | None = None
    from_checkpoint: bool = True
    normalises: bool = False
    length_rule: bool = False
    blocks_words: bool = False
    repairs: bool = False
    concludes: bool = False
    samples_compete: bool = False

    @property
    def is_guided(self) -> bool:
        return self.budget is not None and not self.from_checkpoint

    def traced(self, *names: str) -> list[Float[np.ndarray, "1"]]:
        # As one document's arrays, so that documents with other numbers can share a batch.
        return [np.array([getattr(self, name)], np.float32) for name in names]


def _likelihood(method: Method, budget: Budget | None) -> Scorer:
    return Likelihood(*method.traced("length_penalty"))


def _coverage(method: Method, budget: Budget | None) -> Scorer:
    return Rescored(_likelihood(method, budget), scorers.Coverage(), *method.traced("weight"))


def _reward(method: Method, budget: Budget) -> scorers.LengthReward:
    return scorers.LengthReward(budget.sum(axis=-1), method.reward or scorers.mean_length_reward)


def _length_reward(method: Method, budget: Budget) -> Scorer:
    return Rescored(_likelihood(method, budget), _reward(method, budget), *method.traced("weight"))


def _abbreviated(method: Method, budget: Budget) -> Scorer:
    beta, gamma = method.traced("beta", "gamma")
    within = Rescored(_likelihood(method, budget), scorers.WithinBudget(budget), beta)
    return Rescored(within, _reward(method, budget), beta * gamma)


def _attention_aware(method: Method, budget: Budget) -> Scorer:
    beta, gamma, penalty = method.traced("beta", "gamma", "length_penalty")
    if method.reward is None:
        return AttentionAware(budget, beta, gamma, penalty)
    unrewarded = AttentionAware(budget, beta, 0 * gamma, penalty)
    return Rescored(unrewarded, _reward(method, budget), beta * gamma)  # Eq. 14.


_SOUND = weighted(
    (10 * FAULT, ranking.Complete()),
    (FAULT, ranking.KnownNames()),
    (FAULT / 10, ranking.KeepsLead()),
    (FAULT / 10, ranking.NoRepeats()),
)
_ATTENTION = Method(
    scorer=_attention_aware,
    ranker=weighted((50, ranking.ExpectedOverlap()), (1, ranking.SearchScore()), (1, _SOUND)),
    budget="predictor",
    from_checkpoint=False,
    normalises=True,
    length_rule=True,
    blocks_words=True,
    repairs=True,
    concludes=True,
)
_SUPPORTED = weighted((1, _ATTENTION.ranker), (FAULT / 20, ranking.Supported()))
_CONSENSUS = replace(
    _ATTENTION,
    ranker=weighted((37.5, ranking.ExpectedOverlap()), (12.5, ranking.Agreement()), (1, _SOUND)),
    samples=16,
    samples_compete=True,
)

METHODS: Mapping[str, Method] = MappingProxyType(
    {
        "attention": _ATTENTION,
        "beam": Method(scorer=_likelihood),
        "consensus": _CONSENSUS,
        "supported": replace(_ATTENTION, ranker=_SUPPORTED),
        "sample": Method(scorer=None, samples=1, samples_compete=True),
        "mbr": replace(_CONSENSUS, scorer=None, budget=None),
        "abbreviated": Method(
            scorer=_abbreviated, budget="predictor", beta=12, gamma=1.5, length_penalty=1
        ),
        "length-reward": Method(scorer=_length_reward, budget="predictor", weight=0.01),
        "coverage": Method(scorer=_coverage, weight=1e-5),
        "ctrl": Method(scorer=_likelihood, repetition_penalty=1.2),
    }
)


def resolve(
    method: Method, named: Mapping[str, Any], model: Model, predictor: Any, is_paper: bool = False
) -> Method:
    """With no setting left open. `named` wins, then the method, the predictor and the defaults.

    A setting that the method has no use for stays None, and so does not take a named value.
    """
    budget = method.budget and (named.get("budget") or method.budget)
    if budget == "predictor" and predictor is None and "budget" not in named:
        budget = "samples"
    values: Any = checkpoint_settings(model.generation) | {"windows": False}
    if not method.from_checkpoint:
        method = as_in_the_paper(method) if is_paper else method
        values = _own_settings(method, budget, model, getattr(predictor, "decoding", {}), is_paper)
    if budget == "samples" or ("ranker" in named and "samples" in named):
        values["samples"] = 8
    values |= method.named()
    if values.get("samples"):
        values = dict.fromkeys(SAMPLING) | values
    if method.scorer and (groups := named.get("num_beam_groups", method.num_beam_groups) or 1) > 1:
        values = {"num_beam_groups": groups, "diversity_penalty": 1.0} | values
    values |= {name: value for name, value in named.items() if name in values}
    if values["beams"] % (groups := values.get("num_beam_groups", 1)):
        raise AttawareError(
            f"{values['beams']} beams do not make {groups} equal groups. Change one."
        )
    values |= _lengths(values, method.named() | dict(named), model.config.positions)
    if values["beams"] == 1 and values["stopping"] != "length":
        values["stopping"] = "finished"  # One beam means greedy search.

    ranker = method.ranker
    if "scorer" in named or "reward" in named:
        ranker = ranking.SearchScore()
    elif isinstance(ranker, ranking.Weighted) and not (budget and getattr(predictor, "ranks", 0)):
        ranker = ranker.without(ranking.ExpectedOverlap)
    values |= {"budget": budget, "reward": named.get("reward", method.reward)}
    return replace(method, ranker=named.get("ranker", ranker), **values)


def _own_settings(
    method: Method, budget: str | None, model: Model, tuned: Mapping[str, Any], is_paper: bool
) -> dict[str, Any]:
    """A budget sets the length, so there is no minimum and no length penalty."""
    values = {"beams": 4, "min_length": 0, "max_length": model.generation.summary_length}
    values |= {"length_penalty": 1, "repetition_penalty": 1, "no_repeat_ngram_size": 3}
    weights = {"beta": 100, "gamma": 1} if budget == "oracle" else {"beta": 12, "gamma": 1.5}
    chosen = values | (weights if budget else {})
    if is_paper:
        chosen |= {"no_repeat_ngram_size": 0, "max_length": 152}
    elif budget != "oracle":
        chosen |= {name: value for name, value in tuned.items() if name in chosen}
    goes_on = budget and (method.length_rule or method.samples_compete)
    stopping = "length" if goes_on else "finished"
    return chosen | {"ban_bos": True, "stopping": stopping, "windows": not is_paper}


def as_in_the_paper(method: Method) -> Method:
    ranker = ranking.Agreement() if method.samples_compete else ranking.SearchScore()
    ours = dict.fromkeys(
        ("normalises", "length_rule", "blocks_words", "repairs", "concludes"), False
    )
    return replace(method, ranker=ranker, **ours)  # type: ignore[arg-type]


def _lengths(values: Mapping[str, Any], named: Mapping[str, Any], positions: int) -> dict[str, int]:
    """A bound that the caller sets wins over the other one."""
    for name in ("min_length", "max_length"):
        if named.get(name, 0) > positions:
            raise AttawareError(
                f"{name} is {named[name]}, but the model has {positions} positions. Lower it."
            )
    needed = math.ceil(HEADROOM * named.get("min_length", 0))
    most = named.get("max_length") or min(max(values["max_length"], needed), positions)
    return {"max_length": most, "min_length": min(values["min_length"], most)}
