"""What ties a network's arrays, which may change, to the checkpoint that they were read from."""

import hashlib
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np
import xxhash
from flax import nnx
from jaxtyping import Array

from attaware_jax.errors import AttawareError
from attaware_jax.models.checkpoint import Checkpoint
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.lora import merged
from attaware_jax.models.tokenizer import Tokenizer

_sums: dict[int, int] = {}  # By an array's id, for as long as it lives. Arrays never change.


@dataclass(frozen=True)
class Provenance:
    """It is static under `jit`, so it compares by its first three fields alone.

    `names` has the checkpoint's name for each variable's path, `sampled` those behind the
    fingerprint, and `files` its small files.
    """

    fingerprint: str
    checksum: str
    instruction: str
    names: Mapping[tuple[Any, ...], str] = field(compare=False, repr=False)
    sampled: frozenset[str] = field(compare=False, repr=False)
    files: Mapping[str, bytes] = field(compare=False, repr=False)
    generation: GenerationConfig = field(compare=False, repr=False)
    tokenizer: Tokenizer = field(compare=False, repr=False)
    _seen: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    def fingerprint_of(self, network: nnx.Module) -> str:
        """Changed weights get the one that they will have once they are saved and loaded."""
        if (now := checksum(network)) in ("", self.checksum):
            return self.fingerprint
        if now not in self._seen:
            try:
                found = self.tensors(network).sample(self.sampled).fingerprint()
            except AttawareError:  # They cannot be saved.
                found = now
            # Its samples may miss a small change, such as a new row of an embedding.
            self._seen[now] = now if found == self.fingerprint else found
        return self._seen[now]

    def tensors(self, network: nnx.Module) -> Checkpoint:
        variables = dict(nnx.to_flat_state(nnx.state(merged(network))))
        if foreign := variables.keys() ^ self.names.keys():
            raise AttawareError(
                f"The network and its checkpoint differ in {'.'.join(map(str, foreign.pop()))}. "
                "Only weights and nnx.LoRA can be saved: keep other modules with orbax."
            )
        named = {name: variables[path].get_value() for path, name in self.names.items()}
        return Checkpoint(
            {name: partial(_on_the_host, each, np.float32) for name, each in named.items()}
        )


def checksum(network: nnx.Module) -> str:
    """Of every bit. An array is read once. Empty for tracers and shapes."""
    leaves = jax.tree.leaves(network)
    if any(isinstance(each, jax.core.Tracer | jax.ShapeDtypeStruct) for each in leaves):
        return ""
    with jax.core.eval_context():  # The caller may be tracing.
        for leaf in leaves:
            if id(leaf) not in _sums or not isinstance(leaf, jax.Array):
                content = _on_the_host(leaf).ravel().view(np.uint8)
                _sums[id(leaf)] = xxhash.xxh3_64_intdigest(content.data)
                weakref.finalize(leaf, _sums.pop, id(leaf), None)
    return hashlib.sha256(repr([_sums[id(leaf)] for leaf in leaves]).encode()).hexdigest()[:32]


def _on_the_host(array: Array | np.ndarray, dtype: Any = None) -> np.ndarray:
    # Through a copy, as an array on an accelerator would keep its value on the host for good.
    is_away = isinstance(array, jax.Array) and next(iter(array.devices())).platform != "cpu"
    return np.asarray(array.copy() if is_away else array, dtype)
