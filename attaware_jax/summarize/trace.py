"""Replays a summary through the model, to see what each step attended to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.models.padding import coarse_bucket, pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.search.scorers import attention_score
from attaware_jax.summarize.decoding import encode
from attaware_jax.summarize.summary import Pass, Summary


@dataclass(frozen=True, eq=False)
class Trace:
    """A summary under teacher forcing, step by step.

    Attributes:
        tokens: The summary's token ids, `<s>` and `</s>` included.
        pieces: The text that each token adds, which may be nothing.
        log_probabilities: `[step]`, the model's own, before any constraint.
        attention: `[step, source]`, the pooled cross attention α(t).
        attention_scores: `[step]`, A(t): the share of the attention so far that was within the
            budget. None if there is no budget.
        budget: `[source]`, or None.
        source_tokens: The token ids that the model read.
        source_spans: For each of them, its `(start, end)` in the document.
    """

    tokens: tuple[int, ...]
    pieces: tuple[str, ...]
    log_probabilities: Float[np.ndarray, " step"] = field(repr=False)
    attention: Float[np.ndarray, "step source"] = field(repr=False)
    attention_scores: Float[np.ndarray, " step"] | None = field(repr=False)
    budget: Float[np.ndarray, " source"] | None = field(repr=False)
    source_tokens: Int[np.ndarray, " source"] = field(repr=False)
    source_spans: Int[np.ndarray, "source 2"] = field(repr=False)


def encode_alone(
    model: Model,
    tokenizer: Tokenizer,
    source: Tokenized,
    states: Float[np.ndarray, "source width"] | None,
) -> Encoded:
    """One document, with a copy for each further device."""
    placement = Placement.of(model)
    copies = len(placement)
    encoded = encode(model, tokenizer, placement, [source] * copies, [states] * copies)
    return encoded.padded(coarse_bucket(len(source.tokens), model.config.positions))


def trace_tokens(
    model: Model,
    tokenizer: Tokenizer,
    source: Tokenized,
    encoded: Encoded,
    tokens: Sequence[int],
    budget: Float[np.ndarray, " source"] | None,
) -> Trace:
    steps, placement = len(tokens), Placement.of(model)
    rows = [np.array(tokens, np.int32)] * len(placement)
    targets = placement.split(pad_stack(rows, coarse_bucket(steps, model.config.positions)))
    logits, attention = model.teacher_force(encoded, targets)
    log_probs = np.array(_log_probs(logits, targets))[0, :steps]
    used, scores = np.array(attention)[0, :steps, : len(source.tokens)], None
    if budget is not None:
        scores = np.array(attention_score(used.cumsum(axis=0), budget, np.arange(1, steps + 1)))
    pieces = tuple(tokenizer.decode_each(tokens))
    return Trace(
        tuple(tokens), pieces, log_probs, used, scores, budget, source.tokens, source.spans
    )


def trace_summary(
    model: Model,
    tokenizer: Tokenizer,
    summary: Summary,
    states: Float[np.ndarray, "source width"] | None,
) -> Trace:
    """As it was written, with its steering and window by window."""

    def window(part: Pass) -> Trace:
        place = part.source
        source = Tokenized(summary.source_tokens[place], 0, summary.source_spans[place])
        encoded = encode_alone(model, tokenizer, source, None if is_split else states)
        if part.bias is not None:
            encoded = encoded.with_bias(pad_stack([part.bias], encoded.length))
        budget = None if summary.budget is None else summary.budget[place]
        return trace_tokens(model, tokenizer, source, encoded, part.tokens, budget)

    passes, size = summary._origin.passes, len(summary.source_tokens)
    is_split = summary._origin.is_split(size)
    parts = list(map(window, passes))
    margins = (((0, 0), (each.source.start, size - each.source.stop)) for each in passes)
    scores = [part.attention_scores for part in parts if part.attention_scores is not None]
    return Trace(
        tokens=tuple(token for part in parts for token in part.tokens),
        pieces=tuple(piece for part in parts for piece in part.pieces),
        log_probabilities=np.hstack([part.log_probabilities for part in parts]),
        attention=np.vstack([np.pad(p.attention, m) for p, m in zip(parts, margins, strict=True)]),
        attention_scores=np.hstack(scores) if scores else None,
        budget=summary.budget,
        source_tokens=summary.source_tokens,
        source_spans=summary.source_spans,
    )


@jax.jit
def _log_probs(
    logits: Float[Array, "document step vocab"], tokens: Int[Array, "document step"]
) -> Float[Array, "document step"]:
    return jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[..., None], axis=-1)[..., 0]
