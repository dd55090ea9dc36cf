"""Replays a summary through the model, to see what each step attended to."""

from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.display.page import Choice
from attaware_jax.models.batching import (
    coarse_bucket,
    encode_unless_known,
    pad_stack,
    prepare_for_decoder,
)
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.protocol import Model
from attaware_jax.search.scorers import attention_score
from attaware_jax.summary import EncodedDocument, Pass, Summary


def retrace(
    pretrained: Pretrained, summary: Summary, encoded: EncodedDocument | None
) -> list[Choice]:
    """`encoded` spares the encoder, for a summary that read one window."""
    states, passes = encoded.states if encoded else None, summary._origin.passes
    return [step for part in passes for step in _steps(pretrained, summary, part, states)]


def _steps(
    pretrained: Pretrained,
    summary: Summary,
    part: Pass,
    known: Float[np.ndarray, "source width"] | None,
) -> Iterator[Choice]:
    place, source = pretrained.placement, summary.source_tokens[part.source]
    sources, positions = place.fill([source]), coarse_bucket(len(source), pretrained.positions)
    encoded = encode_unless_known(pretrained, sources, [known] * len(sources))
    _, memory = prepare_for_decoder(pretrained, sources, encoded, positions)
    if part.bias is not None:
        memory = memory._replace(bias=memory.bias + pad_stack([part.bias], positions))
    tokens = np.array([pretrained.generation.decoder_start_token_id, *part.tokens], np.int32)
    steps = coarse_bucket(len(part.tokens), pretrained.positions)
    padded = pad_stack(place.fill([tokens]), steps + 1)
    states, attention = pretrained.model.teacher_force(memory, place.split(padded[:, :-1]))
    log_probs = np.array(_log_probs(pretrained.model, states, place.split(padded[:, 1:])))[0]
    used = np.array(attention)[0, : len(part.tokens), : len(source)]

    scores: list[float | None] = [None] * len(used)
    if summary.budget is not None:
        t = np.arange(1, len(used) + 1)
        scores = attention_score(used.cumsum(axis=0), summary.budget[part.source], t).tolist()
    margins = part.source.start, len(summary.source_tokens) - part.source.stop
    for index, piece in enumerate(pretrained.tokenizer.decode_each(part.tokens)):
        yield Choice(piece, float(log_probs[index]), scores[index], np.pad(used[index], margins))


@jax.jit
def _log_probs(
    model: Model, states: Float[Array, "document step width"], tokens: Int[Array, "document step"]
) -> Float[Array, "document step"]:
    log_probs = jax.nn.log_softmax(model.logits(states))
    return jax.numpy.take_along_axis(log_probs, tokens[..., None], axis=-1)[..., 0]
