"""Each named method as a recipe: every option settled, and the plug-ins that follow from them."""

import math
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.models.batching import round_up
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.options import Options, Stopping
from attaware_jax.search import constraints, scorers, stopping
from attaware_jax.search.beam import Search

_HEADROOM = 1.2  # A cap that we choose lies this far above the length to reach.
_CAPACITY_BUCKET = 48
_PAPER = {"no_repeat_ngram_size": 0, "max_length": 152}
_STOPPING = {True: "finished", False: "heuristic", "never": "bound"}


@dataclass(frozen=True)
class Recipe:
    """`Options` with nothing left open. `budget` is None for a method that uses none."""

    method: str
    budget: str | None
    beams: int
    beta: float
    gamma: float
    min_length: int
    max_length: int
    longest_cap: int
    length_penalty: float
    no_repeat_ngram_size: int
    ban_bos: bool
    stopping: Stopping

    @classmethod
    def resolve(
        cls,
        options: Options,
        generation: GenerationConfig,
        positions: int,
        budget_is_given: bool = False,
    ) -> "Recipe":
        """The caller's values win over the method's, which win over the checkpoint's."""
        chosen = {name: value for name, value in asdict(options).items() if value is not None}
        for name in ("min_length", "max_length"):
            if chosen.get(name, 0) > positions:
                raise AttawareError(
                    f"{name} is {chosen[name]}, but the model has {positions} positions. Lower it."
                )
        preset = chosen.pop("preset")
        if budget_is_given:
            chosen["budget"] = "given"
        if options.method == "attention":
            values = _attention(options, generation) | chosen
        else:
            if (
                options.beta
                or options.gamma
                or (chosen["budget"], preset) != ("predictor", "default")
            ):
                message = "Beam search uses no budget, beta, gamma or preset; they are ignored."
                warnings.warn(message, AttawareWarning, stacklevel=4)
            values = _beam(generation) | chosen | {"budget": None, "beta": 0.0, "gamma": 0.0}
        if options.max_length is None:
            needed = math.ceil(_HEADROOM * chosen.get("min_length", 0))
            values["max_length"] = min(max(values["max_length"], needed), positions)
        values["min_length"] = min(values["min_length"], values["max_length"])
        if values["beams"] == 1:
            values["stopping"] = "finished"  # One beam means greedy search.
        return cls(**values, longest_cap=options.max_length or positions)

    def max_steps(
        self, budget: Float[np.ndarray, "document source"]
    ) -> Int[np.ndarray, " document"]:
        """Each document's cap, raised for a long budget unless the caller set it."""
        wanted = np.ceil(_HEADROOM * budget.sum(axis=-1))
        return np.clip(wanted, self.max_length - 1, self.longest_cap - 1).astype(np.int32)

    def search(
        self, generation: GenerationConfig, budget: Float[np.ndarray, "document source"] | None
    ) -> Search:
        penalty = np.float32(self.length_penalty)
        scorer: scorers.Scorer = scorers.Likelihood(penalty)
        max_steps: Any = np.int32(self.max_length - 1)
        if budget is not None:
            beta, gamma = np.float32(self.beta), np.float32(self.gamma)
            scorer = scorers.AttentionAware(budget, beta, gamma, penalty)  # type: ignore[arg-type]
            max_steps = self.max_steps(budget)
        rules: dict[Stopping, stopping.StoppingRule] = {
            "finished": stopping.EnoughFinished(),
            "heuristic": stopping.NoLikelyGain(penalty),
            "bound": stopping.NoPossibleGain(penalty),
        }
        return Search(
            beams=self.beams,
            capacity=round_up(int(max_steps.max()), _CAPACITY_BUCKET),
            start_token=generation.decoder_start_token_id,
            end_token=generation.eos_token_id,
            max_steps=max_steps,
            scorer=scorer,
            constraints=self._constraints(generation),
            stopping=rules[self.stopping],
        )

    @property
    def usual_capacity(self) -> int:
        return round_up(self.max_length - 1, _CAPACITY_BUCKET)

    def _constraints(self, generation: GenerationConfig) -> tuple[constraints.Constraint, ...]:
        """In transformers' order, so that a forced token overrides every ban."""
        chain: list[constraints.Constraint] = []
        if self.no_repeat_ngram_size:
            chain.append(constraints.NoRepeatedNgram(self.no_repeat_ngram_size))
        chain.append(constraints.MinSteps(generation.eos_token_id, self.min_length))
        if self.ban_bos and generation.bos_token_id not in (None, generation.eos_token_id):
            chain.append(constraints.BanAfterFirst(generation.bos_token_id))
        if generation.forced_bos_token_id is not None:
            chain.append(constraints.ForceFirst(generation.forced_bos_token_id))
        if generation.forced_eos_token_id is not None:
            chain.append(constraints.ForceLast(generation.forced_eos_token_id))
        return tuple(chain)


def _beam(generation: GenerationConfig) -> dict[str, Any]:
    return {
        "beams": generation.num_beams,
        "min_length": generation.min_length,
        "max_length": generation.max_length,
        "length_penalty": generation.length_penalty,
        "no_repeat_ngram_size": generation.no_repeat_ngram_size,
        "ban_bos": False,
        "stopping": _STOPPING[generation.early_stopping],
    }


def _attention(options: Options, generation: GenerationConfig) -> dict[str, Any]:
    is_oracle = options.budget == "oracle"
    return {
        "beams": 4,
        "beta": 100.0 if is_oracle else 12.0,
        "gamma": 1.0 if is_oracle else 1.5,
        "min_length": 0,
        "max_length": generation.max_length,
        "length_penalty": 1.0,
        "no_repeat_ngram_size": 3,
        "ban_bos": True,
        "stopping": "finished",
    } | (_PAPER if options.preset == "paper" else {})
