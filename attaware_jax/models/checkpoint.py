"""A transformers checkpoint's tensors under their PyTorch names, whatever file holds them."""

import hashlib
import json
import zipfile
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from flax import serialization, traverse_util
from safetensors import SafetensorError, safe_open

from attaware_jax.errors import AttawareError
from attaware_jax.files import read_json
from attaware_jax.hub import Repository

Readers = dict[str, Callable[[], np.ndarray]]

_FLAX_LEAF_NAMES = {"kernel": "weight", "scale": "weight", "embedding": "weight"}
_SHARED = "shared.weight"
_TIED = (*(f"{each}embed_tokens.weight" for each in ("", "encoder.", "decoder.")), "lm_head.weight")
_FINGERPRINT_SAMPLES = 1024
_ALIGNED = 16  # Bytes.


class Checkpoint:
    """Reads each tensor on request, so that loading never holds two copies of the model."""

    def __init__(self, readers: Readers) -> None:
        self._readers = {name.removeprefix("model."): read for name, read in readers.items()}
        for name in (each for each in _TIED if each in self._readers):
            self._readers.setdefault(_SHARED, self._readers[name])
        self._samples: dict[str, bytes] = {}

    @classmethod
    def from_repository(cls, repository: Repository) -> "Checkpoint":
        for filename, readers_of in _FORMATS.items():
            if path := repository.find(filename):
                return cls(readers_of(path))
            if index := repository.find(f"{filename}.index.json"):
                if not isinstance(places := read_json(index).get("weight_map"), dict):
                    raise _damaged(index)
                shards = map(repository.require, sorted(set(places.values())))
                return cls(dict(ChainMap(*map(readers_of, shards))))
        raise AttawareError(
            f"Cannot get {' or '.join(_FORMATS)} from {repository.name}. {repository.cure}"
        )

    @classmethod
    def from_flax(cls, params: Any) -> "Checkpoint":
        """From the `params` of one of transformers 4's Flax models."""
        if not isinstance(params, Mapping):
            raise AttawareError("params must be a nested dict: pass the Flax model's `.params`.")
        return cls(_flax_readers(params))

    def __contains__(self, name: str) -> bool:
        return name in self._readers

    def is_untied(self, name: str) -> bool:
        """Whether it is stored apart from the shared embedding. transformers then uses both."""
        own, shared = self._readers.get(name), self._readers[_SHARED]
        return own is not None and own is not shared and not np.array_equal(own(), shared())

    def unsampled(self) -> "Checkpoint":
        """The same tensors, to read without changing the fingerprint."""
        return Checkpoint(self._readers)

    def read(self, name: str, *shape: int) -> np.ndarray:
        """A tensor in float32, checked against the shape that the configuration implies."""
        if name not in self:
            raise AttawareError(f"The checkpoint has no tensor {name}. Save the whole model.")
        tensor = self._readers[name]().astype(np.float32, copy=False)
        if tensor.shape != shape:
            raise AttawareError(
                f"Tensor {name} has shape {tensor.shape}, but config.json implies {shape}. "
                "Use the configuration that was saved with these weights."
            )
        self._sample(name, tensor)
        return tensor

    def _sample(self, name: str, tensor: np.ndarray) -> None:
        sample = tensor.flat[:: max(1, tensor.size // _FINGERPRINT_SAMPLES) | 1]
        # An absent bias and a zero bias are the same model.
        self._samples[name] = sample.astype("<f4").tobytes() * bool(sample.any())

    def items(self) -> Iterator[tuple[str, np.ndarray]]:
        return ((name, read()) for name, read in self._readers.items())

    def sample(self, names: Iterable[str]) -> "Checkpoint":
        for name in names:
            self._sample(name, self._readers[name]())
        return self

    @property
    def sampled(self) -> frozenset[str]:
        return frozenset(self._samples)

    def fingerprint(self) -> str:
        """Identifies the tensors read so far by evenly spaced values of each.

        Predictors and caches store this value, so its definition must never change.
        """
        digest = hashlib.sha256()
        for name, sample in sorted(self._samples.items()):
            digest.update(name.encode() + sample if sample else b"")
        return digest.hexdigest()[:32]


def _safetensors_readers(path: Path) -> Readers:
    """Tensors are mapped, so that they are copied only once, to their device."""
    try:
        with safe_open(path, "numpy"), path.open("rb") as file:  # The first checks the header.
            start = 8 + int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(start - 8))
    except SafetensorError as error:
        raise _damaged(path) from error

    def read(name: str) -> np.ndarray:
        # A map for each tensor, as pages stay resident for as long as their map lives.
        own, offset = header[name], start + header[name]["data_offsets"][0]
        # A CPU would go on using an aligned map, and the file may change.
        if own["dtype"] == "F32" and offset % _ALIGNED:
            return np.memmap(path, "<f4", "r", offset, tuple(own["shape"]))
        with safe_open(path, "numpy") as file:
            return file.get_tensor(name)

    return {name: partial(read, name) for name in header if name != "__metadata__"}


def _flax_readers(params: Mapping[str, Any]) -> Readers:
    readers: Readers = {}
    tree = dict(params.get("params", params))
    for (*path, leaf), value in traverse_util.flatten_dict(tree).items():
        name = ".".join([*map(str, path), _FLAX_LEAF_NAMES.get(leaf, str(leaf))])
        readers[name] = partial(np.asarray, value.T if leaf == "kernel" else value)
    return readers


def _msgpack_readers(path: Path) -> Readers:
    try:
        return _flax_readers(serialization.msgpack_restore(path.read_bytes()))
    except (ValueError, AttributeError) as error:
        raise _damaged(path) from error


def _torch_readers(path: Path) -> Readers:
    try:
        import torch
    except ImportError:
        raise AttawareError(
            f"These weights come only as {path.name}, which needs torch to be read. "
            "Run `pip install torch`."
        ) from None
    try:
        tensors = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path)).items()
    except Exception as error:  # A cut file fails in many ways.
        raise AttawareError(
            f"{path} is damaged, or holds code as well as tensors, which is never run. "
            "Download it again, or save the model with `save_pretrained`."
        ) from error

    def read(tensor: Any) -> np.ndarray:
        return np.array(tensor.detach().float().numpy())  # A copy, as the file may change.

    return {name: partial(read, tensor) for name, tensor in tensors}


_FORMATS = {
    "model.safetensors": _safetensors_readers,
    "flax_model.msgpack": _msgpack_readers,
    "pytorch_model.bin": _torch_readers,
}


def _damaged(path: Path) -> AttawareError:
    return AttawareError(f"{path} is damaged or incomplete. Download or save it again.")
