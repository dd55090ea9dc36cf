"""Runs a recipe over many documents: tokens → encoder states → budget → search."""

import gc
import warnings
from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.budgets.oracle import oracle_budget
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.errors import AttawareError, AttawareWarning, is_out_of_memory
from attaware_jax.methods.recipe import Recipe
from attaware_jax.methods.schedule import PoolPlan, default_batch_size, plan_pools
from attaware_jax.models.batching import (
    Encoded,
    encode,
    fine_bucket,
    pad_stack,
    prepare_for_decoder,
)
from attaware_jax.models.cache import Memory
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.protocol import Model
from attaware_jax.search import beam
from attaware_jax.search.pool import Pool


class Job(NamedTuple):
    """One document's arrays. `states` spare the encoder; the last two serve their budgets."""

    tokens: Int[np.ndarray, " source"]
    states: Float[np.ndarray, "source width"] | None = None
    reference: Int[np.ndarray, " step"] | None = None
    budget: Float[np.ndarray, " source"] | None = None


class Outcome(NamedTuple):
    """The arrays of job number `job`, which may still be padded."""

    job: int
    budget: Float[np.ndarray, " source"] | None
    hypotheses: beam.Hypotheses


class Engine:
    def __init__(
        self,
        pretrained: Pretrained,
        recipe: Recipe,
        predictor: Predictor | None,
        batch_size: int | None,
    ) -> None:
        if recipe.budget == "predictor" and predictor is None:
            raise AttawareError(
                f"No budget predictor ships for {pretrained.name}. Train one with `attaware train` "
                "and pass it as the predictor, or choose the method 'beam'."
            )
        self.pretrained = pretrained
        self.recipe = recipe
        self.predictor = predictor
        self.batch_size = batch_size or default_batch_size(pretrained, recipe)

    def settings(self) -> dict[str, Any]:
        """Everything that decides the results."""
        predictor = self.predictor if self.recipe.budget == "predictor" else None
        generation = self.pretrained.generation
        return asdict(self.recipe) | {
            "model": self.pretrained.fingerprint,
            "precision": self.pretrained.precision,
            "forced_tokens": [generation.forced_bos_token_id, generation.forced_eos_token_id],
            "predictor": predictor.digest() if predictor else None,
        }

    def run(self, jobs: Sequence[Job], skip: Container[int] = ()) -> Iterator[Outcome]:
        """Outcomes as they finish. Running out of memory halves the batch, and loses nothing.

        Skipped jobs still count in the plan, so the others get the very same shapes and sums.
        """
        wanted = {index for index in range(len(jobs)) if index not in skip}
        lengths, placement = [len(job.tokens) for job in jobs], self.pretrained.placement
        while wanted:
            try:
                for plan in plan_pools(
                    lengths, self.batch_size, self.pretrained.positions, placement
                ):
                    for outcome in self._run_pool(plan, jobs, wanted):
                        if outcome.job in wanted:
                            wanted.remove(outcome.job)
                            yield outcome
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                self._halve_batch(len(jobs))
            if wanted:
                gc.collect()  # The failed pool's buffers hang on the traceback.

    def _halve_batch(self, documents: int) -> None:
        tried = min(self.batch_size, documents)
        if tried <= len(self.pretrained.placement):
            raise AttawareError(
                "Not enough memory for one document at a time. Free some, use fewer beams, "
                "or choose a narrower precision."
            ) from None
        self.batch_size = tried // 2
        message = f"Out of memory; going on with a batch size of {self.batch_size}."
        warnings.warn(message, AttawareWarning, stacklevel=2)

    def _run_pool(self, plan: PoolPlan, jobs: Sequence[Job], wanted: set[int]) -> Iterator[Outcome]:
        model, place = self.pretrained.model, self.pretrained.placement.split
        pool: Pool[tuple[int, np.ndarray | None]] = Pool(model, plan.slots, place)
        for group in plan.groups:
            if wanted.isdisjoint(group):
                continue
            filled = [jobs[i] for i in group] + [jobs[group[-1]]] * (plan.group_size - len(group))
            encoded = self._encode(filled, plan.positions)
            budget = self._budget(filled, encoded)
            search = place(self.recipe.search(self.pretrained.generation, budget))
            state = _start(model, search, encoded.memory)
            owners = [
                (job, None if budget is None else budget[row]) for row, job in enumerate(group)
            ]
            if search.capacity == self.recipe.usual_capacity:
                yield from _outcomes(pool.admit(owners, search, state))
            else:  # A raised cap needs longer buffers than the pool has.
                aside: Pool[tuple[int, np.ndarray | None]] = Pool(model, plan.group_size, place)
                yield from _outcomes(aside.admit(owners, search, state))
                yield from _outcomes(aside.drain())
        yield from _outcomes(pool.drain())

    def _encode(self, jobs: Sequence[Job], positions: int) -> Encoded:
        sources = [job.tokens for job in jobs]
        known = [job.states for job in jobs if job.states is not None]
        if len(known) == len(jobs):
            length = fine_bucket(max(map(len, sources)), positions)
            states: Array = self.pretrained.placement.split(pad_stack(known, length))
        else:
            states = encode(self.pretrained, sources)
        return prepare_for_decoder(self.pretrained, sources, states, positions)

    def _budget(
        self, jobs: Sequence[Job], encoded: Encoded
    ) -> Float[np.ndarray, "document source"] | None:
        if self.recipe.budget == "predictor" and self.predictor:
            return np.array(self.predictor(self.pretrained, encoded))
        if self.recipe.budget == "oracle":
            references = [job.reference for job in jobs if job.reference is not None]
            return np.array(oracle_budget(self.pretrained, encoded.memory, references))
        if self.recipe.budget == "given":
            budgets = [job.budget for job in jobs if job.budget is not None]
            return pad_stack(budgets, encoded.states.shape[1])
        return None


@partial(jax.jit, donate_argnames="memory")
def _start(model: Model, search: beam.Search, memory: Memory) -> beam.State:
    cache = model.init_cache(memory, search.beams, search.capacity)
    return beam.init(search, cache, source_length=memory.bias.shape[1])


def _outcomes(
    finished: Iterator[tuple[tuple[int, np.ndarray | None], beam.Hypotheses]],
) -> Iterator[Outcome]:
    return (Outcome(job, budget, hypotheses) for (job, budget), hypotheses in finished)
