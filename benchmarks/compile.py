"""What XLA makes of the project on an NVIDIA card, on a machine that has none.

    pip install "jax[cuda13]==0.11.2"
    JAX_PLATFORMS=cpu python -m benchmarks.compile --cards t4 --devices 1 4

Nothing is autotuned without a device, so this gives kernels, copies and memory, and never a time.
"""

import math
import tempfile
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import attaware_jax as aa
from attaware_jax import scheduler
from attaware_jax.search import AttentionAware
from benchmarks.cards import CARDS
from benchmarks.hlo import kernels
from benchmarks.made_up import write_large
from benchmarks.processes import print_header, print_row

_WAITING = 3  # Batches of sources that are alive at once.


class Report(NamedTuple):
    """Of one device. Counts are for a step, but `gathers`, which covers every program."""

    kernels: int
    read_gb: float
    weight_copies: int
    cache_copies: int
    logit_copies: int
    vocabulary_sorts: int
    collectives: int
    gathers: int
    pool_gib: float
    step_gib: float
    encoder_gib: float
    all_gib: float


def loops(model: aa.Model) -> dict[str, Any]:
    scorer = AttentionAware(np.ones((1, model.config.positions), np.float32), 12.0, 1.0)
    return {
        "search": aa.make_search(model.generation, scorer),
        "sampling": aa.make_sampling(model.generation, np.zeros((1, 2), np.uint32), samples=16),
    }


def report(model: aa.Model, loop: Any, batch_size: int) -> Report:
    lowered = scheduler.lower(model, loop, batch_size)
    programs = {name: each.compile() for name, each in lowered.items()}
    memory = {name: each.memory_analysis() for name, each in programs.items()}
    found = {name: kernels(each.as_text()) for name, each in programs.items()}
    step, everything = found["advance"][1], [k for parts in found.values() for k in chain(*parts)]

    outputs = jax.tree.leaves(programs["fill"].out_info)
    cache = min(
        math.prod(x.sharding.shard_shape(x.shape))
        for x in outputs
        if x.ndim == 4 and x.shape[2] > 2
    )
    vocab = model.config.vocab_size
    logits = [k for k in step if k.elements > vocab and any(s[-1] == vocab for s in k.shapes)]
    sizes = (
        memory["fill"].output_size_in_bytes,
        max(memory[name].temp_size_in_bytes for name in ("fill", "insert", "advance")),
        memory["encode"].temp_size_in_bytes,
    )
    weights = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(model))
    waiting = (
        _WAITING * memory["encode"].output_size_in_bytes + memory["start"].output_size_in_bytes
    )
    return Report(
        len(step),
        sum(k.operand_bytes for k in step if not k.is_in_place) / 1e9,
        sum(len(s) == 2 and min(s) >= model.config.width for k in step for s in k.shapes[:1]),
        sum(k.elements >= cache and not k.is_in_place for k in step),
        sum("= f32" in k.line or "= (f32" in k.line for k in logits if not k.is_sort),
        sum(k.is_sort for k in logits),
        sum(k.is_collective for k in step),
        sum(k.is_collective and k.elements > 1 for k in everything),
        *(size / 2**30 for size in (*sizes, sum(sizes) + weights + waiting)),
    )


def training_gib(model: aa.Model, pairs: int) -> float:
    """The paper's network: its gradients, weights and their moments, and the frozen model."""
    sharding, shape = jax.tree.leaves(model)[0].sharding, (pairs, model.config.positions)
    network = jax.eval_shape(lambda: aa.Predictor.new(model, "paper").network)
    arrays = ((*shape, model.config.width), "f2"), ((*shape, 2), "f4"), (shape, bool), (shape, "f4")
    *features, oracle = (jax.ShapeDtypeStruct(*each, sharding=sharding) for each in arrays)

    def loss(network: Any, features: aa.Features, oracle: jax.Array) -> jax.Array:
        return jax.numpy.linalg.norm(network(features) - oracle, axis=-1).sum()

    lowered = jax.jit(jax.grad(loss)).lower(network, aa.Features(*features), oracle)
    count = lowered.compile().memory_analysis()
    frozen = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(model))
    outside = count.argument_size_in_bytes + 4 * count.output_size_in_bytes
    return (count.temp_size_in_bytes + outside + frozen) / 2**30


def main(
    cards: tuple[str, ...] = tuple(CARDS),
    devices: tuple[int, ...] = (1, 4, 8),
    layers: int = 12,
    precision: str | None = None,
) -> None:
    """The default batch of a model like bart-large-cnn. Sampling is shown on the fewest devices."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_large(Path(scratch), layers)
        print_header("card", "devices", "loop", "batch", *Report._fields)
        for name in cards:
            for count in devices:
                model, _ = aa.load(folder, precision=precision, devices=CARDS[name].devices(count))
                usual = loops(model)
                for label, needed in (("search", ["search"]), ("sampling", list(usual))):
                    if label == "search" or count == min(devices):
                        size = scheduler.default_batch_size(
                            model, map(usual.get, needed), CARDS[name].memory
                        )
                        print_row(name, count, label, size, *report(model, usual[label], size))
        print_header("card", "GiB that JAX takes", "paper preset, 36 pairs", "18 pairs", "9 pairs")
        for name in cards:
            model, _ = aa.load(folder, precision=precision, devices=CARDS[name].devices(1))
            print_row(
                name, CARDS[name].memory / 2**30, *(training_gib(model, n) for n in (36, 18, 9))
            )


if __name__ == "__main__":
    import tyro

    tyro.cli(main, description=__doc__)
