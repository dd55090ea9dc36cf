"""Low-rank adapters, as `nnx.LoRA` around a network's linear layers."""

from collections.abc import Collection
from typing import Any

import jax
from flax import nnx

from attaware_jax.errors import AttawareError
from attaware_jax.models.layers import Linear, Module


def adapted(network: Module, rank: int, layers: Collection[str], rngs: nnx.Rngs) -> Module:
    known = {str(p[-1]) for p, node in nnx.iter_graph(network) if isinstance(node, Linear)}
    if not layers or not known.issuperset(layers):
        raise AttawareError(f"The layers are {layers}. Choose from {', '.join(sorted(known))}.")

    def wrap(path: tuple[Any, ...], node: Any) -> Any:
        if isinstance(node, Linear) and path[-1] in layers:
            return nnx.LoRA(node.in_features, rank, node.out_features, base_module=node, rngs=rngs)
        return node

    return nnx.recursive_map(wrap, network)


def merged(network: Module) -> Module:
    def merge(path: tuple[Any, ...], node: Any) -> Any:
        if not (isinstance(node, nnx.LoRA) and isinstance(node.base_module, Linear)):
            return node
        matrix = node.base_module.matrix
        if matrix.scale is not None:
            raise AttawareError("int8 weights take no update. Load the model in float32.")
        update = jax.numpy.matmul(node.lora_a[...], node.lora_b[...], precision="highest").T
        matrix.weight = nnx.Param((matrix.weight[...] + update).astype(matrix.weight.dtype))
        return node.base_module

    return nnx.recursive_map(merge, network)
