"""A trained predictor: a network, the model that it was trained for, and its folder on disk."""

import hashlib
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import nnx, traverse_util
from jaxtyping import Array, Float
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from attaware_jax.budgets.networks import Architecture, Features, Network, predict
from attaware_jax.errors import AttawareError
from attaware_jax.files import read_record, write_atomically, write_record
from attaware_jax.hub import Repository
from attaware_jax.models.batching import Encoded
from attaware_jax.models.cache import MASKED
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.options import Options

FORMAT_VERSION = 1
RECORD, WEIGHTS = "predictor.json", "predictor.safetensors"
SHIPPED = Path(__file__).parent / "shipped"
TUNED = ("beta", "gamma", "no_repeat_ngram_size")
_DEFAULT = "news"


@dataclass(frozen=True, eq=False)
class Predictor:
    architecture: Architecture
    network: Network
    model_name: str
    model_fingerprint: str
    training: dict[str, Any] = field(default_factory=dict)
    decoding: dict[str, Any] = field(default_factory=dict)
    tuning: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, name: str | Path) -> "Predictor":
        """By folder, by the name of a shipped predictor, or by hub name, in that order."""
        if isinstance(name, str) and not Path(name, RECORD).exists():
            name = shipped().get(name, name)
        repository = Repository(name, "predictor", RECORD)
        record = read_record(repository.marker, "predictor", FORMAT_VERSION)
        try:
            architecture = Architecture(**record["architecture"])
            network = _restore(architecture, load_file(repository.require(WEIGHTS)))
            base, decoding = record["base_model"], record.get("decoding", {})
            decoding = {option: decoding[option] for option in TUNED if option in decoding}
            Options(**decoding)
            notes = record["training"], decoding, record.get("tuning", {})
            return cls(architecture, network, base["name"], base["fingerprint"], *notes)
        except (KeyError, TypeError, SafetensorError) as error:
            raise AttawareError(
                f"The predictor {name} is damaged ({type(error).__name__}: {error}). "
                "Copy or train it again."
            ) from error

    @classmethod
    def default_for(cls, pretrained: Pretrained) -> "Predictor | None":
        if folder := shipped().get(_DEFAULT):
            record = read_record(folder / RECORD, "predictor", FORMAT_VERSION)
            if record["base_model"]["fingerprint"] == pretrained.fingerprint:
                return cls.load(folder)
        return None

    def save(self, folder: Path) -> None:
        write_atomically(folder / WEIGHTS, save(_tensors(self.network)))
        fields = {
            "base_model": {"name": self.model_name, "fingerprint": self.model_fingerprint},
            "architecture": asdict(self.architecture),
            "training": self.training,
        }
        if self.decoding:
            fields |= {"decoding": self.decoding, "tuning": self.tuning}
        write_record(folder / RECORD, "predictor", FORMAT_VERSION, fields)

    def digest(self) -> str:
        return hashlib.sha256(save(_tensors(self.network))).hexdigest()[:32]

    def check_fits(self, pretrained: Pretrained, allow_other_model: bool) -> None:
        made_for = f"The predictor was made for {self.model_name}"
        wanted = architecture_for(pretrained, self.architecture.kind)
        for size in ("width", "positions", "forced_steps"):
            has, needs = getattr(self.architecture, size), getattr(wanted, size)
            if has != needs:
                raise AttawareError(
                    f"{made_for} ({size} {has}) and cannot read {pretrained.name} "
                    f"({size} {needs}). Train one for this model with `attaware train`."
                )
        if self.model_fingerprint != pretrained.fingerprint and not allow_other_model:
            raise AttawareError(
                f"{made_for}, whose weights differ from those of {pretrained.name}. To use it all "
                "the same, pass allow_other_model=True (--allow-other-model)."
            )

    def __call__(self, pretrained: Pretrained, encoded: Encoded) -> Float[Array, "document source"]:
        forced = np.array([pretrained.generation.forced_inputs] * len(encoded.states), np.int32)
        _, opening = pretrained.model.teacher_force(
            encoded.memory, pretrained.placement.split(forced)
        )
        return _predict(self.network, encoded.states, opening, encoded.memory.bias)


def shipped() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(SHIPPED.glob(f"*/{RECORD}"))}


def architecture_for(pretrained: Pretrained, kind: Any) -> Architecture:
    return Architecture(
        kind=kind,
        width=pretrained.config.width,
        positions=pretrained.positions,
        forced_steps=len(pretrained.generation.forced_inputs),
        heads=math.gcd(pretrained.config.encoder.heads, pretrained.config.width),
        feed_forward=pretrained.config.encoder.feed_forward,
    )


@jax.jit
def _predict(
    network: Network,
    states: Float[Array, "document source width"],
    opening: Float[Array, "document forced source"],
    bias: Float[Array, "document source"],
) -> Float[Array, "document source"]:
    return predict(network, Features(states, opening.swapaxes(1, 2), bias > MASKED))


def _tensors(network: Network) -> dict[str, np.ndarray]:
    flat = traverse_util.flatten_dict(nnx.to_pure_dict(nnx.state(network)), sep=".")
    return {name: np.array(tensor, np.float32, order="C") for name, tensor in flat.items()}


def _restore(architecture: Architecture, tensors: dict[str, np.ndarray]) -> Network:
    graph, state = nnx.split(nnx.eval_shape(lambda: architecture.build(nnx.Rngs(0))))
    expected = traverse_util.flatten_dict(nnx.to_pure_dict(state), sep=".")
    for name, like in expected.items():
        if tensors[name].shape != like.shape:
            raise TypeError(f"{name} has shape {tensors[name].shape}, not {like.shape}")
    arrays = {name: jax.device_put(tensors[name]) for name in expected}
    nnx.replace_by_pure_dict(state, traverse_util.unflatten_dict(arrays, sep="."))
    return nnx.merge(graph, state)
