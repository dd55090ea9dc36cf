"""Each named method as a recipe, with every option settled."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from attaware_jax.errors import AttawareError
from attaware_jax.models.batching import round_up
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.options import WITHOUT_BUDGET, Options, Stopping

HEADROOM = 1.2  # A cap that we choose lies this far above the length to reach.
BY_VOTE = ("consensus", "mbr")
_CAPACITY_BUCKET = 48
_SAMPLES_FOR_A_BUDGET, _SAMPLES_FOR_A_VOTE = 8, 16
_FOCUS_BETA = 30.0
_PAPER = {"no_repeat_ngram_size": 0, "max_length": 152}
_STOPPING = {True: "finished", False: "heuristic", "never": "bound"}
# What each variant changes in the checkpoint's beam search.
_ON_BEAM_SEARCH: dict[str, dict[str, Any]] = {
    "beam": {},
    "ctrl": {"repetition_penalty": 1.2},
    "coverage": {"weight": 1e-5},
    "length-reward": {"weight": 0.01},
    "abbreviated": {"beta": 12.0, "gamma": 1.5, "length_penalty": 1.0},
}
_OPTIONAL = ("budget", "beta", "gamma", "weight", "samples")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """`Options` with nothing left open. What a method does not use stays None or 0."""

    method: str
    beams: int
    min_length: int
    max_length: int
    longest_cap: int
    length_penalty: float
    repetition_penalty: float
    no_repeat_ngram_size: int
    ban_bos: bool
    stopping: Stopping | Literal["past the budget"]
    seed: int
    budget: str | None = None
    beta: float = 0.0
    gamma: float = 0.0
    weight: float = 0.0
    samples: int = 0
    length: float | None = None
    has_focus: bool = False
    reward: Callable[..., Any] | None = None
    scorer: Callable[..., Any] | None = None

    @classmethod
    def resolve(
        cls,
        options: Options,
        pretrained: Pretrained,
        budget: str = "predictor",
        tuned: Mapping[str, Any] | None = None,
        has_focus: bool = False,
    ) -> "Recipe":
        """The caller's values win over tuned ones, then the method's, then the checkpoint's."""
        positions = pretrained.positions
        values = _defaults(options, pretrained.generation, budget, tuned or {})
        if has_focus and options.method not in _ON_BEAM_SEARCH and "beta" in values:
            values["beta"] = max(values["beta"], _FOCUS_BETA)
        for name in values.keys() - {"budget"}:
            if getattr(options, name) is not None:
                values[name] = getattr(options, name)
        for name in ("min_length", "max_length"):
            if (getattr(options, name) or 0) > positions:
                raise AttawareError(
                    f"{name} is {values[name]}, but the model has {positions} positions. Lower it."
                )
        if options.max_length is None:
            needed = math.ceil(HEADROOM * (options.min_length or 0))
            values["max_length"] = min(max(values["max_length"], needed), positions)
        values["min_length"] = min(values["min_length"], values["max_length"])
        if values["beams"] == 1:
            values["stopping"] = "finished"  # One beam means greedy search.
        values |= {"longest_cap": options.max_length or positions, "has_focus": has_focus}
        return cls(**values, method=options.method, seed=options.seed)

    def ignored(self, options: Options) -> list[str]:
        """The options that the caller set and this method has no use for."""
        unused = [name for name in _OPTIONAL if getattr(options, name) and not getattr(self, name)]
        is_on_beam_search = self.method in _ON_BEAM_SEARCH
        unused += ["preset"] * (is_on_beam_search and options.preset != "default")
        return [name for name in unused if getattr(options, name) != "predictor"]

    def aimed_at(self, length: float, min_length: int = 0) -> "Recipe":
        """With room to finish the sentence that is under way at `length`."""
        cap = min(math.ceil(1.5 * length) + 24, self.longest_cap)
        max_length = max(self.max_length, cap)
        return replace(self, length=length, min_length=min_length, max_length=max_length)

    @property
    def is_guided(self) -> bool:
        """Whether the budget steers the beams, and not only ranks the finished ones."""
        return self.method in ("attention", "consensus")

    @property
    def samples_compete(self) -> bool:
        """Samples garble more than beams, so they only vote if a better budget led the search."""
        return self.budget in (None, "samples")

    @property
    def searches(self) -> bool:
        return self.method not in ("mbr", "budget only")

    @property
    def structure(self) -> tuple[Any, ...]:
        """What steering and styles may change about a recipe, besides its numbers."""
        shapes = self.usual_capacity, self.samples, self.no_repeat_ngram_size
        return *shapes, self.budget, self.length is None, self.has_focus

    @property
    def usual_capacity(self) -> int:
        return capacity_for(self.max_length - 1)


def capacity_for(steps: int) -> int:
    return round_up(steps, _CAPACITY_BUCKET)


def _defaults(
    options: Options, generation: GenerationConfig, budget: str, tuned: Mapping[str, Any]
) -> dict[str, Any]:
    method = options.method
    if method in _ON_BEAM_SEARCH:
        values = _beam_search(generation) | _ON_BEAM_SEARCH[method]
    else:
        values = _attention_aware(generation)
        if budget == "oracle":
            values |= {"beta": 100.0, "gamma": 1.0}
        if options.preset == "paper":
            values |= _PAPER
        elif budget != "oracle":
            values |= tuned
    if method == "mbr":
        values = {name: value for name, value in values.items() if name not in _OPTIONAL}
    if method not in WITHOUT_BUDGET:
        values["budget"] = budget
    if method == "consensus":  # The vote gains from candidates of more lengths.
        values["stopping"] = "past the budget"
    if method in BY_VOTE:
        values["samples"] = _SAMPLES_FOR_A_VOTE
    elif values.get("budget") == "samples":
        values["samples"] = _SAMPLES_FOR_A_BUDGET
    return values


def _beam_search(generation: GenerationConfig) -> dict[str, Any]:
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


def _attention_aware(generation: GenerationConfig) -> dict[str, Any]:
    return {
        "beams": 4,
        "beta": 12.0,
        "gamma": 1.5,
        "min_length": 0,
        "max_length": generation.max_length,
        "length_penalty": 1.0,
        "repetition_penalty": 1.0,
        "no_repeat_ngram_size": 3,
        "ban_bos": True,
        "stopping": "finished",
    }
