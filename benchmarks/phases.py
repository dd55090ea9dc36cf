"""How near each phase comes to the machine's own matrix speed and memory bandwidth."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tyro

import attaware_jax as aa
from attaware_jax.models.placement import bytes_of
from attaware_jax.search import advance
from benchmarks.processes import print_header, print_row
from benchmarks.timing import full_window, median_seconds

_STEPS = 8
_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2, "int8": 1}

# A call to time, how many units of work it does, and each unit's operations and bytes read.
Work = tuple[Callable[[], Any], int, float, float]


def machine(dtype: str, size: int) -> tuple[float, float]:
    """Operations and bytes a second."""
    matrix, block = jnp.ones((size, size), dtype), jnp.ones((16, 4096, 4096), jnp.float32)
    product, total = jax.jit(partial(jnp.matmul, precision="highest")), jax.jit(jnp.sum)
    operations = 2 * size**3 / median_seconds(lambda: product(matrix, matrix))
    return operations, block.nbytes / median_seconds(lambda: total(block))


def encoder(model: aa.Model, documents: int) -> Work:
    config, n, width = model.config, model.config.positions, model.config.width
    layer = width * (4 * width + 2 * config.encoder.feed_forward)
    weights = config.encoder.layers * layer + config.decoder.layers * 2 * width**2
    operations = 2 * n * weights + config.encoder.layers * 4 * n**2 * width
    read = weights * _BYTES[model.precision] / documents
    return lambda: model.encode(*full_window(model, documents)), documents, operations, read


def search_step(model: aa.Model, documents: int) -> Work:
    config, width = model.config, model.config.width
    search = aa.checkpoint_search(model.generation).replace(max_steps=_STEPS)
    source = model.encode(*full_window(model, 1))
    source = jax.tree.map(lambda array: array.repeat(documents, axis=0), source)
    weights = config.decoder.layers * width * (6 * width + 2 * config.decoder.feed_forward)
    weights += width * config.vocab_size
    caches, length = [model.init_cache(source, search)], source.length
    read = weights * _BYTES[model.precision] + bytes_of(caches[0].cross_kv)

    @partial(jax.jit, donate_argnames="cache")
    def run(model: aa.Model, cache: Any) -> Any:
        return advance(model, search, search.init(cache, length), documents)

    def call() -> Any:
        state = run(model, caches.pop())
        caches.append(state.cache)
        return state

    row = 2 * weights + config.decoder.layers * 4 * length * width
    return call, int(call().steps.max()), documents * search.beams * row, read


def main(
    name: str = "facebook/bart-large-cnn", precision: str | None = None, batch: int = 8
) -> None:
    model, _ = aa.load(name, precision=precision)
    is_cpu = jax.default_backend() == "cpu"
    speed, bandwidth = machine(model.precision, 2048 if is_cpu else 8192)
    print(f"\nMatrix speed {speed / 1e9:,.0f} GFLOP/s, bandwidth {bandwidth / 1e9:,.0f} GB/s.")
    print_header(f"phase, {model.precision}", "ms", "of matrix speed", "of bandwidth")
    for label, work, documents in (
        ("encoder and cross keys and values, a document", encoder, 1 if is_cpu else batch),
        ("search step, 1 document", search_step, 1),
        (f"search step, {batch} documents", search_step, batch),
    ):
        call, units, operations, read = work(model, documents)
        seconds = median_seconds(call) / units
        shares = np.array([operations / speed, read / bandwidth]) / seconds
        print_row(label, f"{1000 * seconds:.1f}", *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
