"""How near each phase comes to the machine's own matrix speed and memory bandwidth."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tyro
from flax import nnx

from attaware_jax.budgets.networks import Features
from attaware_jax.budgets.predictor import architecture_for
from attaware_jax.methods.plug_ins import PlugIns
from attaware_jax.methods.recipe import Recipe
from attaware_jax.methods.schedule import default_batch_size
from attaware_jax.models import kernels
from attaware_jax.models.pretrained import Pretrained, load_pretrained
from attaware_jax.options import DEFAULT_MODEL, Options, Precision
from attaware_jax.search.loop import advance
from attaware_jax.training.batches import Batch
from attaware_jax.training.options import TrainingOptions
from attaware_jax.training.plan import Plan
from attaware_jax.training.step import Stepper
from benchmarks.processes import print_header, print_row

_STEPS = 8

# A call to time, how many units of work it does, and each unit's operations and bytes read.
Work = tuple[Callable[[], Any], int, float, float]


def median_seconds(call: Callable[[], Any], repeats: int = 5) -> float:
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        jax.block_until_ready(call())
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def machine(dtype: str, size: int) -> tuple[float, float]:
    """Operations and bytes a second."""
    matrix, block = jnp.ones((size, size), dtype), jnp.ones((16, 4096, 4096), jnp.float32)
    product, total = jax.jit(kernels.project), jax.jit(jnp.sum)
    operations = 2 * size**3 / median_seconds(lambda: product(matrix, matrix))
    return operations, block.nbytes / median_seconds(lambda: total(block))


def encoder(pretrained: Pretrained, documents: int) -> Work:
    config, model, n = pretrained.config, pretrained.model, pretrained.positions
    tokens, bias = jnp.ones((documents, n), jnp.int32), jnp.zeros((documents, n))
    width = config.width
    layer = n * width * (8 * width + 4 * config.encoder.feed_forward + 4 * n)
    operations = config.encoder.layers * layer + config.decoder.layers * 4 * n * width**2
    read = (pretrained.weight_bytes - _step_bytes(pretrained)) / documents
    return lambda: model.remember(model.encode(tokens, bias), bias, n), documents, operations, read


def search_step(pretrained: Pretrained, documents: int) -> Work:
    config, model, n = pretrained.config, pretrained.model, pretrained.positions
    recipes = [Recipe.resolve(Options(method="beam"), pretrained)] * documents
    search = PlugIns(pretrained, recipes).search(None).replace(max_steps=_STEPS)
    memory = model.remember(jnp.ones((documents, n, config.width)), jnp.zeros((documents, n)), n)
    caches = [model.init_cache(memory, search.beams, search.capacity)]
    read = _step_bytes(pretrained) + _bytes((memory, [each.main for each in caches[0].layers]))

    @partial(jax.jit, donate_argnames="cache")
    def run(model: Any, cache: Any) -> Any:
        return advance(model, search, search.init(cache, n), documents)

    def call() -> Any:
        state = run(model, caches.pop())
        caches.append(state.cache)
        return state

    steps = int(call().steps.max())
    width = config.width
    layer = width * (12 * width + 4 * config.decoder.feed_forward + 4 * n)
    row = config.decoder.layers * layer + 2 * width * config.vocab_size
    return call, steps, documents * search.beams * row, read


def train_step(pretrained: Pretrained, preset: Any) -> float:
    plan = Plan.resolve(TrainingOptions(), preset, 1000, is_adapting=False)
    architecture = architecture_for(pretrained, preset)
    stepper, shape = (
        Stepper(architecture.build(nnx.Rngs(0)), plan),
        (plan.batch_size, pretrained.positions),
    )
    features = Features(
        jnp.ones((*shape, architecture.width), jnp.float16),
        jnp.ones((*shape, architecture.forced_steps)),
        jnp.ones(shape, bool),
    )
    batch, states = Batch(features, jnp.ones(shape), jnp.ones(shape[0])), [stepper.first]

    def call() -> Any:
        states[0], totals = stepper.update(states[0], [batch])
        return states, totals

    return median_seconds(call)


def _bytes(tree: Any) -> int:
    return sum(array.nbytes for array in jax.tree.leaves(tree))


def _step_bytes(pretrained: Pretrained) -> int:
    """The weights that a step reads: the decoder's, less those that project the source."""
    model: Any = pretrained.model
    once = [(each.cross_attention.key, each.cross_attention.value) for each in model.decoder_layers]
    return _bytes((model.table, model.decoder_layers)) - _bytes(once)


def main(model: str = DEFAULT_MODEL, precision: Precision | None = None) -> None:
    pretrained = load_pretrained(model, precision, devices=jax.local_devices()[:1])
    is_cpu = pretrained.placement.is_cpu
    speed, bandwidth = machine(pretrained.precision, 2048 if is_cpu else 8192)
    print(f"\nMatrix speed {speed / 1e9:,.0f} GFLOP/s, bandwidth {bandwidth / 1e9:,.0f} GB/s.")
    recipe = Recipe.resolve(Options(method="beam"), pretrained)
    batch = default_batch_size(pretrained, [recipe])
    print_header(f"phase, {pretrained.precision}", "ms", "of matrix speed", "of bandwidth")
    for name, work, documents in (
        (
            "encoder and cross keys and values, a document",
            encoder,
            1 if is_cpu else batch // 4 or 1,
        ),
        ("search step, 1 document", search_step, 1),
        (f"search step, {batch} documents", search_step, batch),
    ):
        call, units, operations, read = work(pretrained, documents)
        seconds = median_seconds(call) / units
        shares = np.array([operations / speed, read / bandwidth]) / seconds
        print_row(name, f"{1000 * seconds:.1f}", *(f"{share:.0%}" for share in shares))
    for preset in ["small"] if is_cpu else ["small", "paper"]:
        print_row(
            f"train step, {preset} preset", f"{1000 * train_step(pretrained, preset):.1f}", "", ""
        )


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
