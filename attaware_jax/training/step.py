"""The compiled parts of training. Sums, not means, so any split of a batch gives one result."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Float

from attaware_jax.budgets import losses
from attaware_jax.budgets.networks import forecast
from attaware_jax.models.placement import USABLE_MEMORY
from attaware_jax.training.batches import Batch
from attaware_jax.training.plan import Plan

Tree = dict[str, Any]
Totals = dict[str, Float[Array, ""]]

_MENTION_WEIGHT = 1 / 300  # It is a sum over about so many words.


class TrainState(NamedTuple):
    """Plain dicts of arrays, so that checkpoints, which name these fields, outlive Flax's API."""

    params: Tree
    statistics: Tree
    optimizer: optax.OptState


class Stepper:
    def __init__(
        self, network: nnx.Module, plan: Plan, optimizer: optax.GradientTransformation
    ) -> None:
        self._graph = nnx.graphdef(network)
        params, statistics = nnx.state(network, nnx.Param, ...)
        self._loss, self._optimizer = losses.LOSSES[plan.preset], optimizer
        weights = nnx.to_pure_dict(params)
        self.first = TrainState(weights, nnx.to_pure_dict(statistics), optimizer.init(weights))
        self._like = params, statistics
        self.totals = jax.jit(self._totals)
        self.gradients = jax.jit(jax.grad(self._objective, has_aux=True))
        self.apply = jax.jit(self._apply, donate_argnames="state")

    def network(self, params: Tree, statistics: Tree) -> nnx.Module:
        states = jax.tree.map(lambda leaf: leaf, self._like)
        for state, values in zip(states, (params, statistics), strict=True):
            nnx.replace_by_pure_dict(state, values)
        return nnx.merge(self._graph, *states)

    def update(self, state: TrainState, parts: Iterable[Batch]) -> tuple[TrainState, Totals]:
        gradients, totals = add_up(self.gradients(state.params, state.statistics, p) for p in parts)
        state, norm = self.apply(state, gradients, totals["pairs"])
        return state, totals | {"gradient_norm": norm * totals["pairs"]}

    def largest_part(
        self, state: TrainState, sample: Callable[[int], Iterator[Batch]], size: int, memory: int
    ) -> int:
        """`size`, halved until the gradients of a `sample` of that size fit by XLA's own count."""
        while size > 1:
            lowered = self.gradients.lower(state.params, state.statistics, next(sample(size)))
            count: Any = lowered.compile().memory_analysis()
            # The optimiser's moments and the sum of the parts are three more sets of gradients.
            outside = count.argument_size_in_bytes + 4 * count.output_size_in_bytes
            if count.temp_size_in_bytes + outside <= USABLE_MEMORY * memory:
                break
            size = -(-size // 2)
        return size

    def evaluate(self, state: TrainState, parts: Iterable[Batch]) -> dict[str, float]:
        return means(add_up(self.totals(state.params, state.statistics, part) for part in parts))

    def _totals(self, params: Tree, statistics: Tree, batch: Batch) -> Totals:
        predicted, rates = forecast(self.network(params, statistics), batch.features)
        loss = self._loss(predicted, batch.oracle)
        if rates is not None:
            loss += _MENTION_WEIGHT * losses.mention_loss(rates, batch.mentions)
        measures = {
            "loss": loss,
            "overlap": losses.overlap(predicted, batch.oracle),
            "length_miss": losses.length_miss(predicted, batch.oracle),
            "pairs": jnp.ones_like(batch.weight),
        }
        return {name: (value * batch.weight).sum() for name, value in measures.items()}

    def _objective(self, params: Tree, statistics: Tree, batch: Batch) -> tuple[Array, Totals]:
        totals = self._totals(params, statistics, batch)
        return totals["loss"], totals

    def _apply(
        self, state: TrainState, gradients: Tree, pairs: Float[Array, ""]
    ) -> tuple[TrainState, Float[Array, ""]]:
        mean = jax.tree.map(lambda gradient: gradient / pairs, gradients)
        updates, optimizer = self._optimizer.update(mean, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        return TrainState(params, state.statistics, optimizer), optax.tree.norm(mean)


def add_up(trees: Iterable[Any]) -> Any:
    total = None
    for tree in trees:
        total = tree if total is None else _add(total, tree)
    return total


def means(totals: Totals) -> dict[str, float]:
    pairs = float(totals["pairs"])
    return {name: float(total) / pairs for name, total in totals.items() if name != "pairs"}


@jax.jit
def _add(left: Any, right: Any) -> Any:
    return jax.tree.map(jnp.add, left, right)
