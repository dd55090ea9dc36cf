"""Encoding tokenised sources on the model's devices, in the few shapes that get compiled."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.models.padding import coarse_bucket, fine_bucket, pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import Tokenized, Tokenizer

States = Float[np.ndarray, "source width"] | None  # They spare the encoder.


def encode(
    model: Model,
    tokenizer: Tokenizer,
    placement: Placement,
    sources: Sequence[Tokenized],
    states: Sequence[States],
) -> Encoded:
    """At the batch's own length. Its rows must divide among the devices."""
    length = fine_bucket(max(len(each.tokens) for each in sources), model.config.positions)
    known = [each for each in states if each is not None]
    stacked = pad_stack(known, length) if len(known) == len(sources) else None
    return model.encode(*placement.split((*tokenizer.pad(sources, length), stacked)))


def encode_alone(model: Model, tokenizer: Tokenizer, source: Tokenized, states: States) -> Encoded:
    """One document, with a copy for each further device."""
    copies = len(placement := Placement.of(model))
    encoded = encode(model, tokenizer, placement, [source] * copies, [states] * copies)
    return encoded.padded(coarse_bucket(len(source.tokens), model.config.positions))


def states_of(
    model: Model, tokenizer: Tokenizer, source: Tokenized
) -> Float[np.ndarray, "source width"]:
    placement, size = Placement.of(model), len(source.tokens)
    padded = tokenizer.pad([source] * len(placement), fine_bucket(size, model.config.positions))
    return np.array(model.encoder_states(*placement.split(padded)))[0, :size]
