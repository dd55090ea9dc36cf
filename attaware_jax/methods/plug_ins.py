"""The scorers, constraints and stopping rules that a recipe stands for."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from attaware_jax.methods.recipe import HEADROOM, Recipe, capacity_for
from attaware_jax.methods.sentences import Cues, punctuation_of
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.search import constraints, scorers, sentences, stopping
from attaware_jax.search.beam import Search
from attaware_jax.search.sampling import Sampling

Budgets = Float[np.ndarray, "document source"]

# With an asked length, summaries may end between these shares of it, and nearer ones score more.
_EARLIEST, _LATEST, _NEARNESS_WEIGHT = 0.75, 1.2, 10.0
_PAST_THE_BUDGET, _KEPT_PER_BEAM = 1.3, 4


@dataclass(frozen=True)
class PlugIns:
    """For a group of documents, whose recipes differ only in their numbers.

    Every number becomes an array over the documents, so other settings can share a pool.
    """

    pretrained: Pretrained
    recipes: Sequence[Recipe]
    cues: Sequence[Cues] = ()

    def search(self, budget: Budgets | None) -> Search:
        recipe, max_steps = self.recipes[0], self._each("max_length", np.int32) - 1
        if recipe.is_guided and budget is not None:  # A long budget raises the cap.
            wanted = np.ceil(HEADROOM * budget.sum(axis=-1))
            max_steps = np.clip(wanted, max_steps, recipe.longest_cap - 1).astype(np.int32)
        return Search(
            beams=recipe.beams,
            scorer=self._scorer(budget),
            stopping=self._stopping(budget),
            keep=_KEPT_PER_BEAM * recipe.beams if recipe.stopping == "past the budget" else None,
            **self._common(max_steps),
        )

    def sampling(self, sources: Sequence[Int[np.ndarray, " source"]]) -> Sampling:
        recipe = self.recipes[0]
        seed = f"{recipe.seed}:".encode()
        digests = (hashlib.sha256(seed + each.astype("<i4").tobytes()) for each in sources)
        keys = np.array([np.frombuffer(each.digest()[:8], "<u4") for each in digests])
        max_steps = self._each("max_length", np.int32) - 1
        return Sampling(beams=recipe.samples, keys=keys, **self._common(max_steps))

    def guide(self, budget: Budgets | None) -> scorers.Scorer:
        """The scorer with all left out that only ranks finished beams."""
        if self.recipes[0].is_guided and budget is not None:
            return scorers.AttentionAware(budget, self._each("beta"), 0.0)
        return scorers.Likelihood()

    def with_minimum(self, min_length: int) -> "PlugIns":
        return replace(self, recipes=[replace(r, min_length=min_length) for r in self.recipes])

    def _each(self, name: str, dtype: Any = np.float32) -> np.ndarray:
        return np.array([getattr(recipe, name) for recipe in self.recipes], dtype)

    def _punctuation(self) -> sentences.Punctuation:
        tables = punctuation_of(self.pretrained.tokenizer, self.pretrained.generation.eos_token_id)
        return sentences.Punctuation(*np.stack([tables] * len(self.recipes), axis=1))

    def _common(self, max_steps: Int[np.ndarray, " document"]) -> dict[str, Any]:
        return {
            "capacity": capacity_for(int(max_steps.max())),
            "start_token": self.pretrained.generation.decoder_start_token_id,
            "end_token": self.pretrained.generation.eos_token_id,
            "max_steps": max_steps,
            "constraints": self._constraints(),
        }

    def _scorer(self, budget: Budgets | None) -> scorers.Scorer:
        recipe, each = self.recipes[0], self._each
        scorer = recipe.scorer(budget) if recipe.scorer else self._methods_scorer(budget)
        if recipe.length is None:
            return scorer
        nearness = scorers.NearLength(each("length"), scorers.nearness)
        return scorers.Rescored(scorer, nearness, _NEARNESS_WEIGHT)

    def _methods_scorer(self, budget: Budgets | None) -> scorers.Scorer:
        recipe, each = self.recipes[0], self._each
        beta, gamma, penalty = each("beta"), each("gamma"), each("length_penalty")
        plain: scorers.Scorer = scorers.Likelihood(penalty)
        if recipe.method == "coverage":
            return scorers.Rescored(plain, scorers.Coverage(), each("weight"))
        if budget is None:
            return plain
        reward = scorers.NearLength(budget.sum(-1), recipe.reward or scorers.mean_length_reward)
        if recipe.method == "length-reward":
            return scorers.Rescored(plain, reward, each("weight"))
        if recipe.method == "abbreviated":
            within = scorers.Rescored(plain, scorers.WithinBudget(budget), beta)
            return scorers.Rescored(within, reward, beta * gamma)
        if recipe.reward:  # Eq. 14.
            unrewarded = scorers.AttentionAware(budget, beta, 0 * gamma, penalty)
            return scorers.Rescored(unrewarded, reward, beta * gamma)
        return scorers.AttentionAware(budget, beta, gamma, penalty)

    def _stopping(self, budget: Budgets | None) -> stopping.StoppingRule:
        recipe, penalty = self.recipes[0], self._each("length_penalty")
        if recipe.length is not None:
            return stopping.FinishedAndPast(_LATEST * self._each("length"))
        if recipe.stopping == "past the budget" and budget is not None:
            return stopping.FinishedAndPast(_PAST_THE_BUDGET * budget.sum(axis=-1))
        rules: dict[str, stopping.StoppingRule] = {
            "finished": stopping.EnoughFinished(),
            "heuristic": stopping.NoLikelyGain(penalty),
            "bound": stopping.NoPossibleGain(penalty),
        }
        return rules[recipe.stopping]

    def _constraints(self) -> tuple[constraints.Constraint, ...]:
        """In transformers' order, so that a forced token overrides every ban."""
        recipe, generation = self.recipes[0], self.pretrained.generation
        end, chain = generation.eos_token_id, list[constraints.Constraint]()
        if recipe.repetition_penalty != 1:
            chain.append(constraints.RepetitionPenalty(self._each("repetition_penalty")))
        if recipe.has_focus:
            cues = (np.stack(each) for each in zip(*self.cues, strict=True))
            chain.append(sentences.Propose(self._punctuation(), *cues))  # type: ignore[arg-type]
        if recipe.no_repeat_ngram_size:
            chain.append(constraints.NoRepeatedNgram(recipe.no_repeat_ngram_size))
        if recipe.ban_bos and generation.bos_token_id not in (None, end):
            chain.append(constraints.BanAfterFirst(generation.bos_token_id))
        if recipe.length is not None:
            earliest = _EARLIEST * self._each("length")
            chain.append(sentences.EndAtSentence(self._punctuation(), end, earliest))
        chain.append(constraints.MinSteps(end, self._each("min_length", np.int32)))
        if generation.forced_bos_token_id is not None:
            chain.append(constraints.ForceFirst(generation.forced_bos_token_id))
        if generation.forced_eos_token_id is not None:
            chain.append(constraints.ForceLast(generation.forced_eos_token_id))
        return tuple(chain)
