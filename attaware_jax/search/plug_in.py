"""The base class of scorers, constraints and stopping rules."""

import dataclasses
from typing import Any, Self, dataclass_transform

import jax
from flax import struct


@dataclass_transform(field_specifiers=(struct.field,), frozen_default=True)
class PlugIn:
    """Makes its subclass a frozen dataclass and a pytree that is safe as an argument of `jax.jit`.

    JAX takes two `flax.struct.PyTreeNode` classes with as many fields for one structure, and may
    run one's compiled program for the other. Here the class itself is part of the structure.
    Fields are traced, unless they are marked with `flax.struct.field(pytree_node=False)`.

    Example:
        >>> class Cooler(aa.search.PlugIn):
        ...     temperature: float
        ...     def __call__(self, log_probs, step):
        ...         return log_probs / self.temperature
        >>> jax.tree.leaves(Cooler(0.5).replace(temperature=0.7))
        [0.7]
    """

    def __init_subclass__(cls) -> None:
        fields = dataclasses.fields(dataclasses.dataclass(frozen=True)(cls))  # type: ignore[arg-type]
        traced = [each.name for each in fields if each.metadata.get("pytree_node", True)]
        static = [each.name for each in fields if each.name not in traced]

        def flatten(node: Any) -> tuple[list[Any], tuple[Any, ...]]:
            children = [(jax.tree_util.GetAttrKey(name), getattr(node, name)) for name in traced]
            return children, (cls, *(getattr(node, name) for name in static))

        def unflatten(constants: tuple[Any, ...], children: Any) -> Any:
            node = object.__new__(cls)
            vars(node).update(zip(static + traced, (*constants[1:], *children), strict=True))
            return node

        jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)

    def replace(self, **changes: Any) -> Self:
        """A copy with other values in the named fields."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]
