"""Compiled programs that take a loop. JAX would keep each for as long as the process lives."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from attaware_jax.search.loop import Loop

MOST_SHAPES = 48  # All that `warm_up` makes for consensus on a CPU.
_LEAVES = (jax.Array, np.ndarray, np.generic, int, float)


def flatten(tree: Any) -> tuple[list[Any], Hashable]:
    """With its classes in its structure. JAX takes dataclasses with as many fields for one."""
    classes: list[type] = []

    def visit(node: Any) -> bool:
        classes.extend([] if isinstance(node, _LEAVES) else [type(node)])
        return False

    leaves, structure = jax.tree.flatten(tree, is_leaf=visit)
    return leaves, (*classes, structure)


def shape_of(loop: Loop, *sizes: Hashable) -> Hashable:
    leaves, structure = flatten(loop)
    return structure, *map(np.shape, leaves), *sizes


def jit_per_shape(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`function(shape, *static)` is then a jitted function of its other arguments.

    Only the latest are kept, and a program is freed with its jitted function.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @lru_cache(maxsize=MOST_SHAPES)
        def jitted(shape: Hashable, *static: Hashable) -> Any:
            return jax.jit(partial(function, *static), **options)

        return jitted

    return decorate
