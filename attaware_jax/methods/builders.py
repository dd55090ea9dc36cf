"""A model's generation settings as a `Search` or a `Sampling`."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from jaxtyping import ArrayLike, Float, Int, UInt32

from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.padding import capacity_for
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.search import constraints as rules
from attaware_jax.search.beam import Search
from attaware_jax.search.constraints import Constraint
from attaware_jax.search.kinds import TokenKinds
from attaware_jax.search.length import LengthRule, PastLength
from attaware_jax.search.pruning import Best, Pruning
from attaware_jax.search.sampling import EPSILON, Keys, Sampling
from attaware_jax.search.scorers import Likelihood, Scorer
from attaware_jax.search.stopping import EnoughFinished, NoLikelyGain, NoPossibleGain, StoppingRule
from attaware_jax.search.truncation import MinP, Temperature, TopK, TopP
from attaware_jax.validation import (
    Beams,
    Count,
    Positive,
    Range,
    Samples,
    Share,
    Size,
    check_value,
    listed,
)

_Length = Annotated[int, Range(2, 2**31 - 1)]

_TOKENS_PER_ENDING, _FEWEST_ENDINGS = 32, 4  # A beam passes about so many ends of sentences.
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
    length: LengthRule | None = None,
    pruning: Pruning | None = None,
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
        length: Goes before your `constraints`. By default the search then stops at 1.3 times its
            target, and keeps at least 4 · `beams` hypotheses.
        pruning: `search.Diverse` or `search.Require`. By default the best beams go on.
        **options: Those of `make_constraints`.

    Example:
        >>> scorer = AttentionAware(predictor(model, source), beta=12.0, gamma=1.0)
        >>> search = aa.make_search(model.generation, scorer, beams=2, min_length=10)
        >>> found = beam_search(model, search, model.init_cache(source, search))
    """
    beams = check_value("beams", beams, Beams)
    frame = _frame(generation, max_length, options | {"length": length})
    if stopping is None:
        stopping = EnoughFinished() if length is None else PastLength(length)
    if keep is None and isinstance(stopping, PastLength):
        keep = beams * max(frame["capacity"] // _TOKENS_PER_ENDING, _FEWEST_ENDINGS)
    keep = check_value("keep", keep, Size | None)
    pruning = Best() if pruning is None else pruning
    return Search(
        beams=beams, scorer=scorer, stopping=stopping, keep=keep, pruning=pruning, **frame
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
    temperature: Float[ArrayLike, "#document"] | None = None,
    top_k: int | None = None,
    top_p: Float[ArrayLike, "#document"] | None = None,
    min_p: Float[ArrayLike, "#document"] | None = None,
    epsilon: float | None = None,
    **options: Any,
) -> Sampling:
    """Sampling under the constraints of `make_search`, and then these, in transformers' order.

    Args:
        generation: `model.generation`.
        keys: One PRNG key, or one for each document.
        samples: How many to draw for each document. Static.
        max_length: As for `make_search`.
        temperature: Divides the log-probabilities.
        top_k: Draw among so many of the likeliest tokens. Static.
        top_p: Draw among the fewest tokens that have this probability together.
        min_p: Draw among those with this share of the likeliest one's probability.
        epsilon: Draw among those with this probability. Static. It is 0.02 if you give none of the
            four above and no `constraints`, and else 0.
        **options: Those of `make_constraints`.

    Example:
        >>> sampling = aa.make_sampling(model.generation, jax.random.key(0))
        >>> drawn = sample(model, sampling, model.init_cache(source, sampling))
    """
    samples = check_value("samples", samples, Samples)
    frame, reshaping = _frame(generation, max_length, options), list[Constraint]()
    for name, value, kind, rule in (
        ("temperature", temperature, Positive, Temperature),
        ("top_k", top_k, Count, TopK),
        ("top_p", top_p, Share, TopP),
        ("min_p", min_p, Share, MinP),
    ):
        if value is not None:
            is_traced = hasattr(value, "shape") and rule is not TopK
            checked: Any = value if is_traced else check_value(name, value, kind)
            reshaping.append(rule(checked))
    if epsilon is None:
        epsilon = 0 if reshaping or options.get("constraints") else EPSILON
    frame["constraints"] += tuple(reshaping)
    return Sampling(
        beams=samples, keys=keys, epsilon=check_value("epsilon", epsilon, Share), **frame
    )


def make_constraints(
    generation: GenerationConfig,
    *,
    min_length: Int[ArrayLike, "#document"] = 0,
    no_repeat_ngram_size: int = 3,
    repetition_penalty: Float[ArrayLike, "#document"] = 1.0,
    ban_bos: bool = True,
    offers: Iterable[Constraint] = (),
    length: LengthRule | None = None,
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
        length: Runs after those bans.
        constraints: Your others. They run next, and before the minimum and the forced tokens.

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
    if (
        check_value("ban_bos", ban_bos, bool)
        and bos is not None
        and bos not in generation.end_tokens
    ):
        chain.append(rules.BanAfterFirst(bos))
    if length is not None:
        chain.append(check_value("length", length, LengthRule))
    chain += listed("constraints", constraints)
    chain.append(rules.MinSteps(generation.eos_token_id, min_length))
    if generation.forced_bos_token_id is not None:
        chain.append(rules.ForceFirst(generation.forced_bos_token_id))
    if generation.forced_eos_token_id is not None:
        chain.append(rules.ForceLast(generation.forced_eos_token_id))
    return tuple(chain)


@lru_cache(maxsize=4)
def token_kinds(generation: GenerationConfig, tokenizer: Tokenizer) -> TokenKinds:
    """What `LengthRule` and `NoRepeatedWords` know of a vocabulary. Make it outside `jit`.

    Example:
        >>> kinds = aa.token_kinds(model.generation, tokenizer)
        >>> rule = aa.search.LengthRule(kinds, target=25, unit="words")
    """
    pieces = [piece.decode(errors="replace") for piece in tokenizer.pieces]
    return TokenKinds.of(pieces, generation.end_tokens)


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
