"""The time of a training step: `python -m benchmarks.train_step MODEL`."""

import sys
from typing import Any

import jax
import optax
from flax import nnx

import attaware_jax as aa
from benchmarks.processes import print_header, print_row
from benchmarks.timing import full_window, median_seconds


def train_step(model: aa.Model, preset: Any, documents: int) -> float:
    network = aa.Predictor.new(model, preset).network
    optimizer = nnx.Optimizer(network, optax.adabelief(1e-4), wrt=nnx.Param)
    features = aa.Features.of(model, model.encode(*full_window(model, 1)))
    features = jax.tree.map(lambda array: array.repeat(documents, axis=0), features)

    @nnx.jit
    def step(network: Any, optimizer: nnx.Optimizer, features: aa.Features) -> jax.Array:
        def loss(network: Any) -> jax.Array:
            return aa.budget_loss(network(features), 0.1 * features.mask).mean()

        value, gradients = nnx.value_and_grad(loss)(network)
        optimizer.update(network, gradients)
        return value

    return median_seconds(lambda: (step(network, optimizer, features), nnx.state(network)))


if __name__ == "__main__":
    frozen, _ = aa.load(sys.argv[1])
    print_header("training step", "pairs", "ms")
    # A CPU takes minutes over the paper's, and a T4 holds half of its batch.
    for preset, pairs in [("small", 8), ("paper", 18)][: 1 + (jax.default_backend() != "cpu")]:
        print_row(preset, pairs, f"{1000 * train_step(frozen, preset, pairs):.1f}")
