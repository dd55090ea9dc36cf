"""The budget that a reference summary itself spends (eq. 8)."""

import re
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.models.batching import length_mask, pad_stack, round_up
from attaware_jax.models.cache import Memory
from attaware_jax.models.pretrained import Pretrained

_SPACE_BEFORE_STOP = re.compile(r" (?=\.( |$))")
_STEP_BUCKET = 16


def as_the_model_writes(reference: str) -> str:
    """One line, with "word." where CNN/DailyMail stores "word ."."""
    return _SPACE_BEFORE_STOP.sub("", " ".join(reference.split()))


def decoder_inputs(pretrained: Pretrained, reference: str) -> Int[np.ndarray, " step"]:
    """What the decoder would be fed, were it to generate the reference and the end token."""
    forced = pretrained.generation.forced_inputs
    room = pretrained.positions - 1 - len(forced)
    words = pretrained.tokenizer.words(as_the_model_writes(reference), room)
    return np.array([*forced, *words.tokens], np.int32)


def oracle_budget(
    pretrained: Pretrained, memory: Memory, inputs: Sequence[Int[np.ndarray, " step"]]
) -> Float[Array, "document source"]:
    """Pooled attention, summed over the steps of each document's `decoder_inputs`."""
    return total_attention(*forced_attention(pretrained, memory, inputs))


def forced_attention(
    pretrained: Pretrained, memory: Memory, inputs: Sequence[Int[np.ndarray, " step"]]
) -> tuple[Float[Array, "document step source"], np.ndarray]:
    """Each step's pooled attention, and which steps are real."""
    lengths = [len(tokens) for tokens in inputs]
    steps = min(round_up(max(lengths), _STEP_BUCKET), pretrained.positions)
    tokens = pretrained.placement.split(pad_stack(inputs, steps))
    _, attention = pretrained.model.teacher_force(memory, tokens)
    return attention, length_mask(lengths, steps)


def total_attention(
    attention: Float[Array, "document step source"], is_real: np.ndarray
) -> Float[Array, "document source"]:
    return jnp.sum(attention, axis=1, where=is_real[..., None])
