"""A model's generation settings as a `Search` or a `Sampling`, and the table of named methods."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from jaxtyping import ArrayLike, Float, Int, UInt32

from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.padding import capacity_for
from attaware_jax.search import constraints as rules
from attaware_jax.search.beam import Search
from attaware_jax.search.constraints import Constraint
from attaware_jax.search.sampling import Keys, Sampling
from attaware_jax.search.scorers import (
    AttentionAware,
    Coverage,
    Likelihood,
    NearLength,
    Rescored,
    Scorer,
    WithinBudget,
    mean_length_reward,
)
from attaware_jax.search.stopping import EnoughFinished, NoLikelyGain, NoPossibleGain, StoppingRule
from attaware_jax.validation import Beams, Range, Samples, Size, check_value, listed, truth

Budget = Float[ArrayLike, "document source"]
_Length = Annotated[int, Range(2, 2**31 - 1)]

_STOPPING = {True: "finished", False: "heuristic", "never": "bound"}
STOPPING_RULES: dict[str, Callable[[Any], StoppingRule]] = {
    "finished": lambda length_penalty: EnoughFinished(),
    "heuristic": NoLikelyGain,
    "bound": NoPossibleGain,
}


def make_search(
    generation: GenerationConfig,
    scorer: Scorer,
    *,
    beams: int = 4,
    max_length: int | None = None,
    stopping: StoppingRule | None = None,
    keep: int | None = None,
    **options: Any,
) -> Search:
    """A search with the model's special tokens, and by default with attention-aware settings.

    Args:
        generation: `model.generation`.
        scorer: Decides which beams survive and which one wins.
        beams: The beam size. Static.
        max_length: The most tokens, the start token included. Static; by default the
            checkpoint's, or 142 if it sets none.
        stopping: By default a document is done once `beams` hypotheses have finished.
        keep: How many hypotheses to return. Static; by default 2 · `beams` − 1.
        **options: Those of `make_constraints`.

    Example:
        >>> scorer = AttentionAware(predictor(model, source), beta=12.0, gamma=1.0)
        >>> search = aa.make_search(model.generation, scorer, beams=2, min_length=10)
        >>> found = beam_search(model, search, model.init_cache(source, search))
    """
    return Search(
        beams=check_value("beams", beams, Beams),
        scorer=scorer,
        stopping=EnoughFinished() if stopping is None else stopping,
        keep=check_value("keep", keep, Size | None),
        **_frame(generation, max_length, options),
    )


def checkpoint_search(generation: GenerationConfig, **changes: Any) -> Search:
    """The search that transformers' `generate` would run. In float32 it gives the same tokens.

    Args:
        generation: `model.generation`.
        **changes: `length_penalty`, and any option of `make_search`.

    Example:
        >>> search = aa.checkpoint_search(model.generation)
        >>> found = beam_search(model, search, model.init_cache(source, search))
    """
    check_value("generation", generation, GenerationConfig)
    settings = checkpoint_settings(generation) | changes
    penalty, rule = settings.pop("length_penalty"), settings.pop("stopping")
    if "stopping" not in changes:
        is_greedy = check_value("beams", settings["beams"], Beams) == 1
        rule = STOPPING_RULES["finished" if is_greedy else rule](penalty)
    return make_search(generation, Likelihood(penalty), stopping=rule, **settings)


def make_sampling(
    generation: GenerationConfig,
    keys: Keys,
    *,
    samples: int = 8,
    max_length: int | None = None,
    **options: Any,
) -> Sampling:
    """Epsilon sampling under the same constraints as `make_search`.

    Args:
        generation: `model.generation`.
        keys: One PRNG key, or one for each document.
        samples: How many to draw for each document. Static.
        max_length: As for `make_search`.
        **options: Those of `make_constraints`.

    Example:
        >>> sampling = aa.make_sampling(model.generation, jax.random.key(0))
        >>> drawn = sample(model, sampling, model.init_cache(source, sampling))
    """
    samples = check_value("samples", samples, Samples)
    return Sampling(beams=samples, keys=keys, **_frame(generation, max_length, options))


def make_constraints(
    generation: GenerationConfig,
    *,
    min_length: Int[ArrayLike, "#document"] = 0,
    no_repeat_ngram_size: int = 3,
    repetition_penalty: Float[ArrayLike, "#document"] = 1.0,
    ban_bos: bool = True,
    offers: Iterable[Constraint] = (),
    constraints: Iterable[Constraint] = (),
) -> tuple[Constraint, ...]:
    """A search's constraints in transformers' order, so that a forced token overrides every ban.

    Args:
        generation: `model.generation`.
        min_length: The fewest tokens, the start token included.
        no_repeat_ngram_size: The size of the n-grams that may not repeat, or 0. Static.
        repetition_penalty: Multiplies the log-probabilities of tokens already written.
        ban_bos: Ban `<s>` after the first step. Static.
        offers: Your constraints that raise log-probabilities. They run before the bans.
        constraints: Your others. They run after those bans, and before the length rules.

    Example:
        >>> [type(each).__name__ for each in aa.make_constraints(model.generation)]
        ['NoRepeatedNgram', 'BanAfterFirst', 'MinSteps', 'ForceFirst', 'ForceLast']
    """
    check_value("generation", generation, GenerationConfig)
    bos, chain = generation.bos_token_id, list[Constraint]()
    if not isinstance(repetition_penalty, int | float) or repetition_penalty != 1:
        chain.append(rules.RepetitionPenalty(repetition_penalty))
    chain += listed("offers", offers)
    if size := check_value("no_repeat_ngram_size", no_repeat_ngram_size, Size | None):
        chain.append(rules.NoRepeatedNgram(size))
    if truth("ban_bos", ban_bos) and bos is not None and bos not in generation.end_tokens:
        chain.append(rules.BanAfterFirst(bos))
    chain += [
        *listed("constraints", constraints),
        rules.MinSteps(generation.eos_token_id, min_length),
    ]
    if generation.forced_bos_token_id is not None:
        chain.append(rules.ForceFirst(generation.forced_bos_token_id))
    if generation.forced_eos_token_id is not None:
        chain.append(rules.ForceLast(generation.forced_eos_token_id))
    return tuple(chain)


def sampling_key(seed: int, tokens: Int[np.ndarray, " source"]) -> UInt32[np.ndarray, "2"]:
    """A hash, so that samples survive batching and resuming. It must never change."""
    digest = hashlib.sha256(f"{seed}:".encode() + tokens.astype("<i4").tobytes()).digest()
    return np.frombuffer(digest[:8], "<u4")


def _frame(
    generation: GenerationConfig, max_length: int | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """The fields that `Search` and `Sampling` have in common."""
    check_value("generation", generation, GenerationConfig)
    steps = (check_value("max_length", max_length, _Length | None) or generation.summary_length) - 1
    return {
        "capacity": capacity_for(steps),
        "start_token": generation.decoder_start_token_id,
        "end_token": generation.eos_token_id,
        "max_steps": np.array([steps], np.int32),
        "constraints": make_constraints(generation, **options),
    }


@dataclass(frozen=True, kw_only=True)
class DecodeConfig:
    """A method with every setting settled. What it does not use stays None or 0.

    A run's record stores these fields by name. `longest_cap` is how far `max_length` may be raised.
    """

    method: str
    beams: int
    min_length: int
    max_length: int
    longest_cap: int
    length_penalty: float
    repetition_penalty: float
    no_repeat_ngram_size: int
    ban_bos: bool
    stopping: Literal["finished", "heuristic", "bound", "past the budget"]
    seed: int
    budget: str | None = None
    beta: float = 0.0
    gamma: float = 0.0
    weight: float = 0.0
    samples: int = 0
    safeguards: tuple[str, ...] = ()

    def traced(self, *names: str) -> list[Float[np.ndarray, "1"]]:
        """As one document's arrays, so that documents with other numbers can share a batch."""
        return [np.array([getattr(self, name)], np.float32) for name in names]


def checkpoint_settings(generation: GenerationConfig) -> dict[str, Any]:
    return {
        "beams": generation.num_beams,
        "min_length": generation.min_length,
        "max_length": generation.max_length,
        "length_penalty": generation.length_penalty,
        "repetition_penalty": generation.repetition_penalty,
        "no_repeat_ngram_size": generation.no_repeat_ngram_size,
        "ban_bos": False,
        "stopping": _STOPPING[generation.early_stopping],
    }


def own_settings(generation: GenerationConfig) -> dict[str, Any]:
    """A budget sets the length, so there is no minimum and no length penalty."""
    lengths = {"min_length": 0, "length_penalty": 1.0, "stopping": "finished"}
    repeats = {"repetition_penalty": 1.0, "no_repeat_ngram_size": 3, "ban_bos": True}
    return {"beams": 4, "max_length": generation.summary_length} | lengths | repeats


Curve = Callable[..., Any] | None  # A user's length reward, in place of the paper's.


def _likelihood(config: DecodeConfig, budget: Budget | None, curve: Curve) -> Scorer:
    return Likelihood(*config.traced("length_penalty"))


def _coverage(config: DecodeConfig, budget: Budget | None, curve: Curve) -> Scorer:
    return Rescored(_likelihood(config, budget, curve), Coverage(), *config.traced("weight"))


def _near_length(budget: Budget, curve: Curve) -> NearLength:
    return NearLength(np.sum(budget, axis=-1), curve or mean_length_reward)


def _length_reward(config: DecodeConfig, budget: Budget, curve: Curve) -> Scorer:
    plain = _likelihood(config, budget, curve)
    return Rescored(plain, _near_length(budget, curve), *config.traced("weight"))


def _abbreviated(config: DecodeConfig, budget: Budget, curve: Curve) -> Scorer:
    beta, gamma = config.traced("beta", "gamma")
    within = Rescored(_likelihood(config, budget, curve), WithinBudget(budget), beta)
    return Rescored(within, _near_length(budget, curve), beta * gamma)


def _attention_aware(config: DecodeConfig, budget: Budget, curve: Curve) -> Scorer:
    beta, gamma, penalty = config.traced("beta", "gamma", "length_penalty")
    if curve is None:
        return AttentionAware(budget, beta, gamma, penalty)
    unrewarded = AttentionAware(budget, beta, 0 * gamma, penalty)
    return Rescored(unrewarded, _near_length(budget, curve), beta * gamma)  # Eq. 14.


@dataclass(frozen=True)
class Method:
    """One row of `METHODS`.

    Attributes:
        base: The settings to start from. Presets and tuned values apply to `own_settings` alone.
        scorer: Makes one document's scorer. None for a method that does not search.
        defaults: What it changes in `base`, and the other settings that it reads.
        uses_budget: Whether the scorer gets a budget.
        votes: Whether samples are drawn, and the candidate that agrees most with them wins.
    """

    base: Callable[[GenerationConfig], dict[str, Any]]
    scorer: Callable[[DecodeConfig, Any, Curve], Scorer] | None
    defaults: dict[str, Any] = field(default_factory=dict)
    uses_budget: bool = False
    votes: bool = False

    @property
    def is_guided(self) -> bool:
        """Whether the budget sets the length and steers the beams, and not only ranks them."""
        return self.uses_budget and self.base is own_settings


_WEIGHTS = {"beta": 12.0, "gamma": 1.5}
_VOTE = {"samples": 16, "stopping": "past the budget"}  # A vote gains from more lengths.

METHODS = {
    "attention": Method(own_settings, _attention_aware, _WEIGHTS, uses_budget=True),
    "beam": Method(checkpoint_settings, _likelihood),
    "consensus": Method(
        own_settings, _attention_aware, _WEIGHTS | _VOTE, uses_budget=True, votes=True
    ),
    "mbr": Method(own_settings, None, {"samples": 16}, votes=True),
    "abbreviated": Method(
        checkpoint_settings, _abbreviated, _WEIGHTS | {"length_penalty": 1.0}, uses_budget=True
    ),
    "length-reward": Method(
        checkpoint_settings, _length_reward, {"weight": 0.01}, uses_budget=True
    ),
    "coverage": Method(checkpoint_settings, _coverage, {"weight": 1e-5}),
    "ctrl": Method(checkpoint_settings, _likelihood, {"repetition_penalty": 1.2}),
}
