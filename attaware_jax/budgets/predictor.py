"""A predictor: a network, the model that it is for, and its folder on disk."""

import hashlib
import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, ArrayLike, Float
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from attaware_jax.budgets import networks
from attaware_jax.budgets.card import write_card
from attaware_jax.budgets.networks import Architecture, Features, Forecast
from attaware_jax.budgets.presets import Preset
from attaware_jax.errors import AttawareError
from attaware_jax.files import read_record, write_atomically, write_record
from attaware_jax.hub import Repository
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.models.pooling import Pooling
from attaware_jax.validation import Size, Weight, check_value

FORMAT_VERSION = 2
RECORD, WEIGHTS = "predictor.json", "predictor.safetensors"
SHIPPED = Path(__file__).parent / "shipped"
_TUNED = {"beta": Weight, "gamma": Weight, "no_repeat_ngram_size": Size}
_DEFAULTS = ("news2", "news-smollm2")


class Predictor(nnx.Module):
    """Predicts a budget from a frozen model's view of a document. Make one with `new` or `load`.

    It is a Flax NNX module, so `jax.jit`, `nnx.grad` and `nnx.Optimizer` take it.

    Attributes:
        network: The module that maps `Features` to budgets.
    """

    def __init__(self, network: nnx.Module, record: dict[str, Any]) -> None:
        self.network = network
        self._record = json.dumps(record)  # Static under jit, so it must be hashable.

    @classmethod
    def new(
        cls,
        model: Model,
        network: Preset | nnx.Module = "small",
        *,
        rngs: nnx.Rngs | None = None,
    ) -> "Predictor":
        """An untrained predictor for a model and its pooling.

        Args:
            model: From `load`.
            network: A preset, or your own module from `Features` to `[document, source]` budgets.
            rngs: For a preset's first weights; by default `nnx.Rngs(0)`.

        Example:
            >>> untrained = aa.Predictor.new(model, rngs=nnx.Rngs(1))
        """
        check_value("model", model, Model)
        check_value("rngs", rngs, nnx.Rngs | None)
        if isinstance(network, nnx.Module):
            architecture = _architecture(model, "custom")
        else:
            kind = check_value("network", network, Preset)
            architecture = _architecture(model, kind)
            network = architecture.build(nnx.Rngs(0) if rngs is None else rngs)
        record = {
            "base_model": {"name": model.name, "fingerprint": model.fingerprint},
            "architecture": asdict(architecture),
            "training": {},
        }
        return cls(network, record | ({"pooling": model.pooling} if model.pooling else {}))

    @classmethod
    def load(
        cls,
        name: str | Path,
        model: Model | None = None,
        *,
        revision: str | None = None,
        network: nnx.Module | None = None,
        allow_other_model: bool = False,
    ) -> "Predictor":
        """Load a saved predictor, and check that it was made for `model`.

        Args:
            name: A folder, a shipped predictor's name or a hub name, tried in that order.
            model: From `load`.
            revision: A branch, tag or commit on the hub.
            network: If it was saved with your own module, one of the same shapes. A copy of it
                gets the weights.
            allow_other_model: Accept one made for other weights of the same shapes.

        Example:
            >>> predictor = aa.Predictor.load("news", model)
        """
        if isinstance(name, str) and not os.path.exists(Path(name, RECORD)):
            name = shipped().get(name, name)
        check_value("model", model, Model | None)
        check_value("network", network, nnx.Module | None)
        repository = Repository(name, "predictor", RECORD, revision)
        record = read_record(repository.marker, "predictor", FORMAT_VERSION)
        try:
            if record["architecture"]["kind"] == "custom" and network is None:
                raise AttawareError(
                    f"The predictor {name} has a network of your own. In Python, give one like it "
                    "to `Predictor.load(..., network=)`, and pass the result as the predictor."
                )
            tensors = load_file(repository.require(WEIGHTS))
            if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
                raise AttawareError(
                    f"The predictor {name} has NaN or infinite weights. Copy it again, or train "
                    "it with a lower learning rate."
                )
            loaded = _rebuild(record, tensors, network)
            _ = loaded.model_name, loaded.model_fingerprint, loaded.training, loaded.decoding
        except (KeyError, TypeError, SafetensorError) as error:
            raise AttawareError(
                f"The predictor {name} is damaged{', or the network differs' * bool(network)} "
                f"({type(error).__name__}: {error}). Copy or train it again."
            ) from error
        if model is not None:
            loaded.check_fits(model, allow_other_model)
        return loaded

    def __call__(self, model: Model, source: Encoded) -> Float[Array, "document source"]:
        """The budgets, `[document, source]`. Each row sums to the length to aim for.

        Example:
            >>> predictor(model, source).shape == source.mask.shape
            True
        """
        return self.forecast(model, source).budget

    def forecast(self, model: Model, source: Encoded) -> Forecast:
        """The budgets, with the word rates that `ranking.ExpectedOverlap` reads.

        Example:
            >>> budget, rates = predictor.forecast(model, source)
        """
        self.check_fits(model, allow_other_model=True)
        features = Features.of(model, source)
        with jax.default_matmul_precision("highest"):  # No TF32.
            budget, rates = networks.forecast(self.network, features)
        return Forecast(budget * source.is_document, rates)

    def calibrate(
        self, model: Model, source: Encoded, oracle: Float[ArrayLike, "document source"]
    ) -> "Predictor":
        """Before training, fit a preset's network to one batch.

        Without it, the small one learns slowly and the paper's may learn nothing. It works in
        place, outside `jit`, and returns the predictor. Your own network stays as it is.

        Example:
            >>> untrained = aa.Predictor.new(model).calibrate(model, source, oracle)
        """
        networks.calibrate(self.network, Features.of(model, source), np.asarray(oracle))
        return self

    def save(self, folder: str | Path) -> None:
        """Write the weights, their record and a model card, for `load` or for the hub.

        Example:
            >>> predictor.save("my-predictor")
        """
        folder, record = check_value("folder", folder, Path), self._fields
        write_atomically(folder / WEIGHTS, save(networks.tensors(self.network)))
        write_record(folder / RECORD, "predictor", FORMAT_VERSION, record)
        write_card(folder, record)

    @property
    def decoding(self) -> dict[str, Any]:
        """Its tuned `beta`, `gamma` and `no_repeat_ngram_size`; empty before `tune`."""
        tuned = self._fields.get("decoding", {})
        return {k: check_value(k, tuned[k], kind) for k, kind in _TUNED.items() if k in tuned}

    @property
    def ranks(self) -> bool:
        """Whether its forecast has word rates, as with the preset `ranking`."""
        return isinstance(self.network, networks.RankingNetwork)

    @property
    def pooling(self) -> Pooling:
        """That of the model that it was made for. `model.with_pooling` takes it."""
        return _pooling_in(self._fields)

    @property
    def training(self) -> dict[str, Any]:
        """The settings of `train`, and its best validation scores."""
        return self._fields["training"]

    @property
    def model_name(self) -> str:
        """The name of the model that it was made for."""
        return self._fields["base_model"]["name"]

    @property
    def model_fingerprint(self) -> str:
        return self._fields["base_model"]["fingerprint"]

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self._fields["architecture"])

    @property
    def _fields(self) -> dict[str, Any]:
        return json.loads(self._record)

    def noted(self, **fields: Any) -> "Predictor":
        return Predictor(self.network, self._fields | fields)

    def digest(self) -> str:
        return hashlib.sha256(save(networks.tensors(self.network))).hexdigest()[:32]

    def check_fits(self, model: Model, allow_other_model: bool) -> None:
        made_for, own = f"The predictor was made for {self.model_name}", self.architecture
        wanted = _architecture(model, own.kind)
        use_it = f"Pass model={self.model_name!r} (--model {self.model_name})"
        fits_any_window = own.kind in ("small", "ranking") and model.config.is_decoder_only
        for size in ("width", *["positions"] * (not fits_any_window), "forced_steps"):
            has, needs = getattr(own, size), getattr(wanted, size)
            if has != needs:
                raise AttawareError(
                    f"{made_for} ({size} {has}) and cannot read {model.name} "
                    f"({size} {needs}). {use_it}, or train one for this model."
                )
        if not allow_other_model and self.model_fingerprint != model.fingerprint:
            if model.fingerprint != model.provenance.fingerprint:
                use_it = "They have changed since they were loaded, so train one for them"
            raise AttawareError(
                f"{made_for}, whose weights differ from those of {model.name}. {use_it}; or "
                "to use it all the same, pass allow_other_model=True (--allow-other-model)."
            )
        if self.pooling != model.pooling:
            raise AttawareError(
                f"The predictor pools other heads than the model does. Use it with "
                f"model.with_pooling({self.pooling}), or train one for these heads."
            )


def shipped() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(SHIPPED.glob(f"*/{RECORD}"))}


def default_for(model: Model) -> Predictor | None:
    """Made for these weights, and for the heads that the user chose, if any."""
    for name in sorted(shipped().keys() & _DEFAULTS):
        record = read_record(SHIPPED / name / RECORD, "predictor", FORMAT_VERSION)
        is_for_weights = record["base_model"]["fingerprint"] == model.fingerprint
        is_for_heads = model.pooling in (model.default_pooling, _pooling_in(record))
        if is_for_weights and is_for_heads:
            return Predictor.load(SHIPPED / name)
    return None


def _pooling_in(record: dict[str, Any]) -> Pooling:
    return tuple(map(tuple, record.get("pooling", ()))) or None


def _rebuild(
    record: dict[str, Any], tensors: dict[str, np.ndarray], network: nnx.Module | None
) -> Predictor:
    architecture = Architecture(**record["architecture"])
    like = network or nnx.eval_shape(lambda: architecture.build(nnx.Rngs(0)))
    return Predictor(networks.restore(like, tensors), record)


def _architecture(model: Model, kind: Any) -> Architecture:
    config = model.config
    return Architecture(
        kind=kind,
        width=config.width,
        positions=config.positions,
        forced_steps=len(model.generation.forced_inputs),
        heads=math.gcd(config.encoder.heads, config.width),
        feed_forward=config.encoder.feed_forward,
    )
