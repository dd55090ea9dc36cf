"""The scheduler's programs without running them, also for a card that is absent."""

from typing import Any

import jax
import numpy as np

from attaware_jax.models.model import Model
from attaware_jax.models.placement import Placement
from attaware_jax.scheduler import pool
from attaware_jax.scheduler.batching import concatenate
from attaware_jax.scheduler.plan import plan_by_length
from attaware_jax.scheduler.scheduler import first_state
from attaware_jax.search.loop import Loop
from attaware_jax.search.programs import shape_of


def lower(model: Model, loop: Loop, batch_size: int) -> dict[str, jax.stages.Lowered]:
    """What `summarize` would run on documents that fill the window, for you to compile and read.

    The programs are "encode" and "start" for a batch of new documents, "fill" for a new pool,
    "insert", and "advance", the loop itself. `summarize` runs "encode" a layer at a time.

    Args:
        model: From `load`, which with `devices` from `jax.experimental.topologies` gives shapes.
        loop: A `Search` or a `Sampling` for one such document.
        batch_size: As for `summarize`.

    Example:
        >>> programs = scheduler.lower(model, search, batch_size=2)
        >>> "while" in programs["advance"].as_text()
        True
    """
    placement, length = Placement.of(model), model.config.positions
    [plan] = plan_by_length(dict.fromkeys(range(batch_size), length), batch_size, length, placement)
    slots, lowered = plan.slots_for(loop), {}

    def add(name: str, function: Any, *arguments: Any) -> Any:
        lowered[name] = function.lower(*arguments)
        return placement.shapes(function.eval_shape(*arguments))

    tokens, bias = placement.shapes([np.zeros((plan.rows, length), each) for each in ("i4", "f4")])
    loop = placement.shapes(concatenate([loop] * plan.rows))
    static = shape_of(loop, length, slots), placement
    decoder = pool.Flattened.of(model.network)
    source = add("encode", jax.jit(Model.encode), model, tokens, tokens)
    batch = loop, add("start", first_state(*static), decoder, source, loop, bias)
    running = add("fill", pool.idle_copies(*static, slots // len(placement)), batch)
    rows, devices = placement.shapes([np.zeros(n, "i4") for n in (plan.rows, len(placement))])
    add("insert", pool.insert(*static), running, batch, rows)
    add("advance", pool.advance(*static), decoder, *running, devices)
    return lowered
