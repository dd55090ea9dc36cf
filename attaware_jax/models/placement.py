"""Data parallelism: weights on every device, documents split among them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Tree = TypeVar("Tree")

USABLE_MEMORY = 0.8  # The allocator leaves gaps.


def bytes_of(tree: Any) -> int:
    """Of arrays, or of their shapes."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


class Placement:
    """Equal for the same devices, so that it can be a static argument."""

    def __init__(self, devices: Iterable[Any]) -> None:
        self.devices = list(devices)
        self._mesh = Mesh(np.array(self.devices), ("document",))
        self.whole = NamedSharding(self._mesh, PartitionSpec())
        self.by_document = NamedSharding(self._mesh, PartitionSpec("document"))
        if len(self) == 1:  # As jit would name it.
            self.by_document = self.whole

    @classmethod
    def of(cls, tree: Any) -> "Placement":
        """Over the devices that hold a model."""
        sharding = jax.tree.leaves(tree)[0].sharding
        is_named = isinstance(sharding, NamedSharding)
        return cls(sharding.mesh.devices.flat if is_named else sharding.device_set)

    def __len__(self) -> int:
        return len(self.devices)

    def __hash__(self) -> int:
        return hash(self._mesh)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Placement) and self._mesh == other._mesh

    def replicate(self, tree: Tree) -> Tree:
        return jax.device_put(tree, self.whole)

    def split(self, tree: Any) -> Any:
        """Split arrays along their leading axis; scalars go to every device."""
        leaves, structure = jax.tree.flatten(tree)
        wanted = [self._sharding(leaf) for leaf in leaves]
        # Most are in place already, and `device_put` is slow to find that out.
        moving = [i for i, x in enumerate(leaves) if getattr(x, "sharding", None) != wanted[i]]
        moved = jax.device_put([leaves[i] for i in moving], [wanted[i] for i in moving])
        for index, leaf in zip(moving, moved, strict=True):
            leaves[index] = leaf
        return jax.tree.unflatten(structure, leaves)

    def feed(self, tree: Any) -> Any:
        """`split` for host arrays beside a placed argument. On one device, jit is quicker."""
        return tree if len(self) == 1 else self.split(tree)

    def shapes(self, tree: Any, sharding: NamedSharding | None = None) -> Any:
        """What `split` would give, or `sharding`, as shapes alone."""

        def shape(leaf: Any) -> jax.ShapeDtypeStruct:
            like, where = jax.typeof(leaf), sharding or self._sharding(leaf)
            return jax.ShapeDtypeStruct(
                like.shape, like.dtype, sharding=where, weak_type=like.weak_type
            )

        return jax.tree.map(shape, tree)

    def on_each(self, function: Callable[..., Tree], *split: Any, shared: Any = None) -> Tree:
        """`function(*split, shared)` on each device's own documents. It gives one like the first.

        Left to itself, XLA gathers all devices' documents for a scatter or a top-k.
        """
        arguments = split if shared is None else (*split, shared)
        if len(self) == 1:
            return function(*arguments)

        def specs(tree: Any) -> Any:
            return jax.tree.map(lambda leaf: self._sharding(leaf).spec, tree)

        inputs = (*specs(split), PartitionSpec())[: len(arguments)]
        return jax.shard_map(
            function,
            mesh=self._mesh,
            in_specs=inputs,
            out_specs=inputs[0],
            check_vma=False,
        )(*arguments)

    def fill(self, rows: Sequence[Tree]) -> list[Tree]:
        """Repeat the last row until each device has as many."""
        return [*rows, *[rows[-1]] * (-len(rows) % len(self))]

    @property
    def is_cpu(self) -> bool:
        return self.devices[0].platform == "cpu"

    @property
    def is_absent(self) -> bool:
        """Whether the devices can only be compiled for."""
        return not self.is_cpu and self.devices[0] not in jax.devices()

    @property
    def memory(self) -> int | None:
        """The bytes that JAX may use on each accelerator."""
        has_none = self.is_cpu or self.is_absent
        return None if has_none else (self.devices[0].memory_stats() or {}).get("bytes_limit")

    def _sharding(self, leaf: Any) -> NamedSharding:
        return self.by_document if np.ndim(leaf) else self.whole
