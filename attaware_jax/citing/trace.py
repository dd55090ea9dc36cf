"""Replays a summary through the model, to see what each step attended to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.models.encoded import Encoded
from attaware_jax.models.model import Model
from attaware_jax.models.padding import coarse_bucket, pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.scheduler.encoding import States, encode_alone
from attaware_jax.search.scorers import attention_score


class Pass(NamedTuple):
    """One run of the decoder: what it read, what it wrote, and its steering."""

    source: Tokenized
    tokens: tuple[int, ...]
    budget: Float[np.ndarray, " source"] | None
    bias: Float[np.ndarray, " source"] | None


@dataclass(frozen=True, eq=False)
class Trace:
    """A summary under teacher forcing, step by step.

    Attributes:
        tokens: The summary's token ids, `<s>` and `</s>` included.
        pieces: The text that each token adds, which may be nothing.
        log_probabilities: `[step]`, the model's own, before any constraint.
        attention: `[step, source]`, the pooled cross attention α(t). A SciPy sparse array for a
            summary in several parts, each of which attends to its own window.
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


def trace_pass(model: Model, tokenizer: Tokenizer, part: Pass, states: States) -> Trace:
    """As it was written, with its steering."""
    encoded = encode_alone(model, tokenizer, part.source, states)
    if part.bias is not None:
        encoded = encoded.with_bias(pad_stack([part.bias], encoded.length))
    return trace_tokens(model, tokenizer, part.source, encoded, part.tokens, part.budget)


def joined(parts: Sequence[Trace]) -> Trace:
    if len(parts) == 1:
        return parts[0]
    from scipy import sparse

    def in_a_row(name: str) -> Any:
        values = [getattr(part, name) for part in parts]
        if name == "attention":
            return sparse.block_diag(list(map(sparse.csr_array, values)), "csr")
        if isinstance(values[0], tuple):
            return tuple(chain(*values))
        return None if values[0] is None else np.concatenate(values)

    return Trace(*map(in_a_row, Trace.__annotations__))


@jax.jit
def _log_probs(
    logits: Float[Array, "document step vocab"], tokens: Int[Array, "document step"]
) -> Float[Array, "document step"]:
    return jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[..., None], axis=-1)[..., 0]
