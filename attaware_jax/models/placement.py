"""Data parallelism: weights on every device, documents split among them."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Tree = TypeVar("Tree")


class Placement:
    def __init__(self, devices: Iterable[Any]) -> None:
        self.devices = list(devices)
        mesh = Mesh(np.array(self.devices), ("document",))
        self.whole = NamedSharding(mesh, PartitionSpec())
        self.by_document = NamedSharding(mesh, PartitionSpec("document"))

    @classmethod
    def of(cls, tree: Any) -> "Placement":
        """Over the devices that hold a model."""
        sharding = jax.tree.leaves(tree)[0].sharding
        is_named = isinstance(sharding, NamedSharding)
        return cls(sharding.mesh.devices.flat if is_named else sharding.device_set)

    def __len__(self) -> int:
        return len(self.devices)

    def replicate(self, tree: Tree) -> Tree:
        return jax.device_put(tree, self.whole)

    def split(self, tree: Any) -> Any:
        """Split arrays along their leading axis; scalars go to every device."""
        shardings = jax.tree.map(lambda x: self.by_document if np.ndim(x) else self.whole, tree)
        return jax.device_put(tree, shardings)

    def fill(self, rows: Sequence[Tree]) -> list[Tree]:
        """Repeat the last row until each device has as many."""
        return [*rows, *[rows[-1]] * (-len(rows) % len(self))]

    @property
    def is_cpu(self) -> bool:
        return self.devices[0].platform == "cpu"
