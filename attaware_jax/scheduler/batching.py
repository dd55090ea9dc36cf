"""One document's loops as a batch's, and back. A leaf is a scalar or leads with the documents."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.search.programs import flatten

Tree = TypeVar("Tree")


def kind_of(tree: Any) -> Hashable:
    """Equal for trees that can be concatenated: the same structure, shapes and scalars."""
    leaves, structure = flatten(tree)
    arrays = map(np.asarray, leaves)
    return structure, *((x.dtype, x.shape[1:] if x.ndim else x.item()) for x in arrays)


def concatenate(trees: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *xs: np.concatenate(xs) if np.ndim(xs[0]) else xs[0], *trees)


def split(tree: Tree, documents: int, name: str) -> list[Tree]:
    """An array with one row serves all the documents."""
    tree = jax.device_get(tree)
    for leaf in jax.tree.leaves(tree):
        if not isinstance(leaf, np.ndarray | np.generic | int | float):
            raise AttawareError(
                f"{name} gave a {type(leaf).__name__}, which is not a pytree of arrays. Derive it "
                "from aa.search.PlugIn, or wrap a function in jax.tree_util.Partial."
            )
        if np.ndim(leaf) and np.shape(leaf)[0] not in (1, documents):
            raise AttawareError(
                f"{name} gave an array of shape {np.shape(leaf)} for {documents} documents. "
                "Lead it with the document axis, or with an axis of size 1."
            )
    return [
        jax.tree.map(lambda x, row=row: x[row % len(x), None] if np.ndim(x) else x, tree)
        for row in range(documents)
    ]
