"""A transformers checkpoint's tensors under their PyTorch names, whatever file holds them."""

import hashlib
from collections.abc import Callable, Mapping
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
_ALIASES = {"shared.weight": ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight")}
_FINGERPRINT_SAMPLES = 1024


class Checkpoint:
    """Reads each tensor on request, so that loading never holds two copies of the model."""

    def __init__(self, readers: Readers) -> None:
        self._readers = {name.removeprefix("model."): read for name, read in readers.items()}
        for name, aliases in _ALIASES.items():
            for alias in self._readers.keys() & aliases:
                self._readers.setdefault(name, self._readers[alias])
        self._samples: dict[str, bytes] = {}

    @classmethod
    def from_repository(cls, repository: Repository) -> "Checkpoint":
        if path := repository.find("model.safetensors"):
            return cls(_safetensors_readers(path))
        if path := repository.find("model.safetensors.index.json"):
            readers: Readers = {}
            for shard in sorted(set(read_json(path)["weight_map"].values())):
                readers |= _safetensors_readers(repository.require(shard))
            return cls(readers)
        if path := repository.find("flax_model.msgpack"):
            try:
                tree = serialization.msgpack_restore(path.read_bytes())
            except ValueError as error:
                raise _damaged(path) from error
            return cls.from_flax(tree)
        raise AttawareError(
            f"Cannot get model.safetensors or flax_model.msgpack from {repository.name}. "
            f"{repository.cure} To convert a pytorch_model.bin, run "
            f"AutoModelForSeq2SeqLM.from_pretrained({repository.name!r}).save_pretrained(FOLDER)."
        )

    @classmethod
    def from_flax(cls, params: Any) -> "Checkpoint":
        """From the `params` of one of transformers 4's Flax models."""
        if not isinstance(params, Mapping):
            raise AttawareError("params must be a nested dict: pass the Flax model's `.params`.")
        readers: Readers = {}
        tree = dict(params.get("params", params))
        for (*path, leaf), value in traverse_util.flatten_dict(tree).items():
            name = ".".join([*map(str, path), _FLAX_LEAF_NAMES.get(leaf, leaf)])
            readers[name] = partial(np.asarray, value.T if leaf == "kernel" else value)
        return cls(readers)

    def __contains__(self, name: str) -> bool:
        return name in self._readers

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
        sample = tensor.flat[:: max(1, tensor.size // _FINGERPRINT_SAMPLES) | 1]
        if sample.any():  # An absent bias and a zero bias are the same model.
            self._samples[name] = sample.astype("<f4").tobytes()
        return tensor

    def fingerprint(self) -> str:
        """Identifies the tensors read so far by evenly spaced values of each.

        Predictors and caches store this value, so its definition must never change.
        """
        digest = hashlib.sha256()
        for name, sample in sorted(self._samples.items()):
            digest.update(name.encode() + sample)
        return digest.hexdigest()[:32]


def _safetensors_readers(path: Path) -> Readers:
    def read(name: str) -> np.ndarray:
        # Reopened for each tensor, as pages stay resident for as long as the file is mapped.
        with safe_open(path, "numpy") as file:
            return file.get_tensor(name)

    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
    except SafetensorError as error:
        raise _damaged(path) from error
    return {name: partial(read, name) for name in names}


def _damaged(path: Path) -> AttawareError:
    return AttawareError(f"{path} is damaged or incomplete. Download or save it again.")
