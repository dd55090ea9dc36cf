"""All that is asked for one document, and the loops that it comes to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from attaware_jax.budgets.edits import Budget
from attaware_jax.budgets.networks import RankingNetwork
from attaware_jax.methods import (
    METHODS,
    STOPPING_RULES,
    Curve,
    DecodeConfig,
    Method,
    make_sampling,
    make_search,
    sampling_key,
)
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.search import Constraint, FinishedAndPast, Rescored, Sampling, Scorer, Search
from attaware_jax.search.boundaries import MayEndAtSentence, Punctuation
from attaware_jax.search.stopping import StoppingRule
from attaware_jax.search.words import NoRepeatedWords, Words
from attaware_jax.summarize.config import HEADROOM
from attaware_jax.summarize.options import Options, Safeguard
from attaware_jax.summarize.styles import Blend
from attaware_jax.summarize.vocabulary import punctuation_of, words_of
from attaware_jax.text.sentences import unwrapped

_EARLIEST_END, _PAST_THE_BUDGET, _KEPT_PER_BEAM = 0.5, 1.3, 4


@dataclass(frozen=True, eq=False)
class Request:
    """Each kind of steering gives a changed copy, and `search` and `sampling` read the result."""

    model: Model
    tokenizer: Tokenizer
    options: Options
    config: DecodeConfig
    text: str
    source: Tokenized
    states: Float[np.ndarray, "source width"] | None = None  # They spare the encoder.
    is_window: bool = False
    is_excerpt: bool = False  # The source holds only the passages on a topic,
    is_unanswered: bool = False  # and there are none.

    # Where the budget comes from, if `config` does not say, and what becomes of it.
    styles: Blend = ()
    reference: str | None = None
    given_budget: Budget | None = None
    edits: tuple[Callable[[Budget], Budget], ...] = ()
    length: float | None = None  # In tokens, where `length_asked` is in the user's unit.
    length_asked: int | None = None

    # What steers the loops. Their arrays have one row.
    bias: Float[np.ndarray, " source"] | None = None
    avoided: Bool[np.ndarray, " #source"] | np.bool_ = np.False_
    banned: tuple[str, ...] = ()
    offers: tuple[Constraint, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    rewards: tuple[tuple[Callable[..., Any], float], ...] = ()
    stopping: StoppingRule | None = None
    keep: int | None = None

    # The user's own functions. The last two are called for a whole batch.
    curve: Curve = None
    make_scorer: Callable[[Any], Scorer] | None = None
    make_constraints: Callable[[Any], Sequence[Constraint]] | None = None

    @property
    def method(self) -> Method:
        return METHODS[self.config.method]

    @property
    def size(self) -> int:
        """How many source tokens a budget is spread over."""
        return max(len(self.source.tokens) - self.tokenizer.prompt_length, 1)

    @property
    def punctuation(self) -> Punctuation:
        return punctuation_of(self.tokenizer, self.model.generation.end_tokens)

    @property
    def words(self) -> Words:
        return words_of(self.tokenizer)

    @property
    def prose(self) -> str:
        """The text to find sentences in. It has the document's positions."""
        return unwrapped(self.text) if self.has("spacing") else self.text

    @property
    def ranks_by_overlap(self) -> bool:
        """Only unsteered, as the words that a reference would have are not those asked for."""
        networks = [getattr(predictor, "network", None) for predictor, _ in self.styles]
        options, is_own = self.options, len(networks) == 1 and self.config.budget == "predictor"
        own_ranking = options.gamma, options.length_penalty, options.stopping, self.stopping
        return (
            self.method.is_guided
            and options.preset == "default"
            and is_own
            and isinstance(networks[0], RankingNetwork)
            and self.config.beams > 1
            and all(
                each is None for each in (*own_ranking, self.bias, self.curve, self.make_scorer)
            )
            and not (self.edits or self.rewards or self.is_window or self.is_excerpt)
        )

    def has(self, safeguard: Safeguard) -> bool:
        return safeguard in self.config.safeguards

    def search(self, budget: Float[np.ndarray, "1 source"] | None, scorer: Scorer | None) -> Search:
        """`scorer` takes the place of the method's own."""
        config, generation, make_scorer = self.config, self.model.generation, self.method.scorer
        assert make_scorer is not None
        scorer = make_scorer(config, budget, self.curve) if scorer is None else scorer
        for reward, weight in self.rewards:
            scorer = Rescored(scorer, reward, weight)

        max_length, keep, endings = config.max_length, None, list[Constraint]()
        if budget is not None and self.method.is_guided:  # A long budget raises the cap.
            wanted = math.ceil(HEADROOM * budget.sum()) + 1 if np.isfinite(budget.sum()) else 0
            max_length = min(max(wanted, max_length), config.longest_cap)
            if generation.runs_on and self.stopping is None and self.options.stopping is None:
                earliest = _EARLIEST_END * budget.sum(axis=-1)
                endings = [MayEndAtSentence(self.punctuation, generation.eos_token_id, earliest)]
        goes_past = config.stopping == "past the budget" or self.ranks_by_overlap or endings
        if budget is not None and goes_past:
            stopping: StoppingRule = FinishedAndPast(_PAST_THE_BUDGET * budget.sum(axis=-1))
            keep = _KEPT_PER_BEAM * config.beams
        else:
            stopping = STOPPING_RULES[config.stopping](*config.traced("length_penalty"))
        return make_search(
            generation,
            scorer,
            beams=config.beams,
            max_length=max_length,
            stopping=self.stopping or stopping,
            keep=self.keep or keep,
            **self._constraint_options(*endings),
        )

    def sampling(self) -> Sampling:
        config = self.config
        return make_sampling(
            self.model.generation,
            sampling_key(config.seed, self.source.tokens)[None],
            samples=config.samples,
            max_length=config.max_length,
            **self._constraint_options(),
        )

    def _constraint_options(self, *first: Constraint) -> dict[str, Any]:
        config, [penalty] = self.config, self.config.traced("repetition_penalty")
        size, constraints = config.no_repeat_ngram_size, (*first, *self.constraints)
        if size and self.has("spelling"):
            size, constraints = 0, (NoRepeatedWords(self.words, size), *constraints)
        return {
            "min_length": np.array([config.min_length], np.int32),
            "no_repeat_ngram_size": size,
            "repetition_penalty": 1.0 if penalty == 1 else penalty,
            "ban_bos": config.ban_bos,
            "offers": self.offers,
            "constraints": constraints,
        }
