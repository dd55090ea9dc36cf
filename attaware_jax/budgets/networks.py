"""The networks that predict a budget from the frozen model's view of a document."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, traverse_util
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from attaware_jax.budgets.presets import Preset
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model


class Features(NamedTuple):
    """What a predictor's network reads.

    Attributes:
        states: `[document, source, width]`, the encoder's output.
        opening: `[document, source, forced]`, the pooled attention at the decoder's first steps,
            whose inputs are the same for every summary.
        mask: `[document, source]`, false on padding. The budget must be 0 there.
    """

    states: Float[Array, "document source width"]
    opening: Float[Array, "document source forced"]
    mask: Bool[Array, "document source"]

    @classmethod
    def of(cls, model: Model, source: Encoded) -> "Features":
        """Those of an encoded batch.

        Example:
            >>> aa.Features.of(model, source).opening.shape == (*source.mask.shape, 2)
            True
        """
        # No step reads the last target, so the start token can stand in for it.
        targets = np.roll(np.array(model.generation.forced_inputs, np.int32), -1)
        attention = model.attention(source, np.tile(targets, (len(source.mask), 1)))
        return cls(source.states, attention.swapaxes(1, 2), source.mask)


class Forecast(NamedTuple):
    """What a predictor expects of a good summary.

    Attributes:
        budget: `[document, source]`.
        rates: `[document, source, 2]`, how often it mentions each word, first and further. They
            are for `ranking.ExpectedOverlap`, and None unless the predictor `ranks`.
    """

    budget: Float[Array, "document source"]
    rates: Float[Array, "document source 2"] | None = None

    def at_most(self, length: Float[ArrayLike, "#document"]) -> "Forecast":
        """With budgets scaled down to that length. `summarize` holds them to their sources'."""
        return self._replace(
            budget=self.budget * (length / self.budget.sum(-1)).clip(max=1)[:, None]
        )


@dataclass(frozen=True)
class Architecture:
    """`heads` and `feed_forward` shape the paper's network, and `hidden` the small one.

    A predictor's record stores these fields by name, and its weights the networks' attributes.
    """

    kind: Preset | Literal["custom"]
    width: int
    positions: int
    forced_steps: int
    heads: int
    feed_forward: int
    hidden: int = 128

    def build(self, rngs: nnx.Rngs) -> nnx.Module:
        networks = {"small": SmallNetwork, "ranking": RankingNetwork}
        return networks.get(self.kind, PaperNetwork)(self, rngs)


class Statistic(nnx.Variable):
    """Measured on the training data, not learned."""


class SmallNetwork(nnx.Module):
    """Predicts where the budget goes and how large it is apart, as the second overfits sooner."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        width, hidden = architecture.width, architecture.hidden
        cues = architecture.forced_steps + _POSITION_CUES
        zeros = nnx.initializers.zeros
        self.state_mean = Statistic(jnp.zeros(width))
        self.state_scale = Statistic(jnp.ones(width))
        self.typical_length = Statistic(jnp.ones(()))
        self.embed_states = nnx.Linear(width, hidden, rngs=rngs)
        self.embed_cues = nnx.Linear(cues, hidden, rngs=rngs)
        self.mix = nnx.Linear(4 * hidden, hidden, rngs=rngs)
        self.share = nnx.Linear(hidden + cues, 1, kernel_init=zeros, rngs=rngs)
        self.length = nnx.Linear(hidden + 1, 1, kernel_init=zeros, rngs=rngs)

    def __call__(self, features: Features) -> Float[Array, "document source"]:
        return self._read(features)[0]

    def _read(
        self, features: Features
    ) -> tuple[Float[Array, "document source"], Float[Array, "document source view"]]:
        """The budget, and the view of each token that its share came from."""
        mask = features.mask[..., None]
        count = mask.sum(axis=1, keepdims=True).astype(jnp.float32)
        states = (features.states - self.state_mean[...]) / self.state_scale[...]
        log_opening = jnp.log(features.opening * count + 1e-4)
        cues = jnp.concatenate([log_opening, _position_cues(count, mask.shape[1])], axis=-1)

        x = jax.nn.gelu(self.embed_states(states) + self.embed_cues(cues)) * mask
        whole = x.sum(axis=1, keepdims=True) / count
        context = [x, _window_mean(x, 5), _window_mean(x, 21), jnp.broadcast_to(whole, x.shape)]
        x = x + jax.nn.gelu(self.mix(jnp.concatenate(context, axis=-1)))

        view = jnp.concatenate([x, cues], axis=-1)
        logits = log_opening[..., -1] + self.share(view)[..., 0]
        summary = jnp.concatenate([whole, jnp.log(count / 512)], axis=-1)
        length = self.typical_length[...] * jnp.exp(self.length(summary)[..., 0])
        return length * jax.nn.softmax(logits, where=features.mask), view


class RankingNetwork(SmallNetwork):
    """Also predicts which of the source's words a good summary has."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, rngs)
        zeros, rare = nnx.initializers.zeros, nnx.initializers.constant(-3.0)
        view = self.share.in_features
        self.mentions = nnx.Linear(view, 2, kernel_init=zeros, bias_init=rare, rngs=rngs)

    def forecast(self, features: Features) -> Forecast:
        budget, view = self._read(features)
        return Forecast(budget, jax.nn.softplus(self.mentions(view)))


_POSITION_CUES = 4


def _position_cues(
    count: Float[Array, "document 1 1"], length: int
) -> Float[Array, "document source cue"]:
    index = jnp.arange(length, dtype=jnp.float32)[:, None]
    cues = (jnp.log1p(index) / 2 - 2, jnp.exp(-index / 50), index / count, jnp.log(count / 512))
    return jnp.concatenate(jnp.broadcast_arrays(*cues), axis=-1)


def _window_mean(
    x: Float[Array, "document source hidden"], window: int
) -> Float[Array, "document source hidden"]:
    return lax.reduce_window(x, 0.0, lax.add, (1, window, 1), (1, 1, 1), "SAME") / window


class PaperNetwork(nnx.Module):
    """Eq. 18: learned positions, two post-norm layers like the summariser's, one unit, exp."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        self.positions = nnx.Param(jnp.zeros((architecture.positions, architecture.width)))
        self.first = _PostNormLayer(architecture, rngs)
        self.second = _PostNormLayer(architecture, rngs)
        small = nnx.initializers.normal(0.02)
        self.output = nnx.Linear(architecture.width, 1, kernel_init=small, rngs=rngs)

    def __call__(self, features: Features) -> Float[Array, "document source"]:
        x = features.states + self.positions[: features.mask.shape[1]]
        x = self.second(self.first(x, features.mask), features.mask)
        return jnp.exp(jnp.where(features.mask, self.output(x)[..., 0], -jnp.inf))

    def start_as_regression(
        self, states: Float[np.ndarray, "token width"], budget: Float[np.ndarray, " token"]
    ) -> None:
        """Make the layers pass centred states on, and fit the output unit to their log budgets.

        From a random output, the first updates drive every budget so far down that exp passes no
        gradient back. From a flat one, they go into learning what this finds at once.
        """
        mean = states.mean(axis=0)
        self.positions[...] = jnp.broadcast_to(-mean, self.positions.shape)
        for layer in (self.first, self.second):
            for branch in (layer.attention.out, layer.shrink):
                branch.kernel[...] = jnp.zeros_like(branch.kernel[...])
        x = np.asarray(jax.nn.standardize(states - mean))  # All that the layers now do.
        centred, target = x - x.mean(axis=0), np.log(budget + budget.mean() / 100)
        kernel = np.linalg.solve(
            centred.T @ centred + _RIDGE * np.eye(len(mean)), centred.T @ target
        ).astype(np.float32)
        self.output.kernel[...] = jnp.asarray(kernel[:, None])
        bias = np.log(budget.sum() / np.exp(x @ kernel).sum())
        self.output.bias = nnx.Param(jnp.full(1, bias, jnp.float32))


_RIDGE = 250  # In tokens: a batch much smaller than this gives a nearly flat budget.


class _PostNormLayer(nnx.Module):
    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        width = architecture.width
        self.attention = nnx.MultiHeadAttention(architecture.heads, width, decode=False, rngs=rngs)
        self.attention_norm = nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)
        self.expand = nnx.Linear(width, architecture.feed_forward, rngs=rngs)
        self.shrink = nnx.Linear(architecture.feed_forward, width, rngs=rngs)
        self.feed_forward_norm = nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)

    def __call__(
        self, x: Float[Array, "document source width"], mask: Bool[Array, "document source"]
    ) -> Float[Array, "document source width"]:
        x = self.attention_norm(x + self.attention(x, mask=mask[:, None, None]))
        hidden = jax.nn.gelu(self.expand(x), approximate=False)
        return self.feed_forward_norm(x + self.shrink(hidden))


def predict(network: Any, features: Features) -> Float[Array, "document source"]:
    return forecast(network, features).budget


@jax.jit
def forecast(network: Any, features: Features) -> Forecast:
    features = features._replace(states=features.states.astype(jnp.float32))
    is_ranking = isinstance(network, RankingNetwork)
    return network.forecast(features) if is_ranking else Forecast(network(features))


def calibrate(
    network: nnx.Module,
    features: Features,
    oracle: Float[np.ndarray, "document source"],
    keep_scale: bool = False,
) -> None:
    """Standardise the states, and scale the predicted lengths to the oracle's."""
    if not isinstance(network, PaperNetwork | SmallNetwork):
        return
    features = jax.device_get(features)
    if isinstance(network, PaperNetwork):
        tokens = np.asarray(features.states[features.mask], np.float32)
        return network.start_as_regression(tokens, oracle[features.mask])
    if not keep_scale:
        states = features.states[features.mask]
        network.state_mean[...] = jnp.asarray(states.mean(axis=0, dtype=np.float32))
        network.state_scale[...] = jnp.asarray(states.std(axis=0, dtype=np.float32) + 1e-6)
    rows = (Features(*(array[None] for array in row)) for row in zip(*features, strict=True))
    predicted = np.array([np.asarray(predict(network, row)).sum() for row in rows])
    network.typical_length[...] *= np.median(oracle.sum(axis=-1) / predicted)


def tensors(network: nnx.Module) -> dict[str, np.ndarray]:
    """Named by the path of attributes that leads to each."""
    return {
        ".".join(map(str, path)): np.array(tensor, np.float32, order="C")
        for path, tensor in _flat(nnx.state(network, nnx.Not(nnx.RngState))).items()
    }


def restore(like: nnx.Module, saved: dict[str, np.ndarray]) -> nnx.Module:
    graph, (random, state) = nnx.graphdef(like), nnx.state(like, nnx.RngState, ...)
    arrays = {}
    for path, leaf in _flat(state).items():
        name = ".".join(map(str, path))
        if saved[name].shape != leaf.shape:
            raise TypeError(f"{name} has shape {saved[name].shape}, not {leaf.shape}")
        arrays[path] = jax.device_put(saved[name].astype(leaf.dtype))
    state = jax.tree.map(lambda leaf: leaf, state)  # Its variables are still those of `like`.
    nnx.replace_by_pure_dict(state, traverse_util.unflatten_dict(arrays))
    return nnx.merge(graph, random, state)


def _flat(state: nnx.State) -> dict[tuple[Any, ...], Any]:
    return traverse_util.flatten_dict(nnx.to_pure_dict(state))
