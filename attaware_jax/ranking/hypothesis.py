"""What a ranker reads: finished beams as text, and what is known of their document."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import jax
import numpy as np
from jaxtyping import ArrayLike, Float, Int

from attaware_jax.checking.verifier import Entailment, Verifier
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.search import Hypotheses
from attaware_jax.text.prose import Prose, listed_sentences
from attaware_jax.text.sentences import Unit


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One finished beam.

    Attributes:
        text: The decoded text.
        score: The ranker's score; higher is better.
        hit_cap: Whether the length cap ended it, perhaps in mid-sentence.
        tokens: The generated token ids, from the one after the start token to the end token.
        spent: The cross attention it spent on each source token. Sums to `len(tokens)`.
        search_score: The scorer's final score, such as J / T. A sample's is its mean log p.
        log_probability: The model's own for all of `tokens`, before any constraint or scorer.
    """

    text: str
    score: float
    hit_cap: bool
    tokens: tuple[int, ...] = field(repr=False)
    spent: Float[np.ndarray, " source"] = field(repr=False)
    search_score: float = field(default=0.0, repr=False, kw_only=True)
    log_probability: float = field(default=0.0, repr=False, kw_only=True)

    def length(self, unit: Unit = "tokens") -> int:
        """In tokens, `<s>` and `</s>` included, or in words or sentences."""
        if unit == "tokens":
            return len(self.tokens)
        return len(self.text.split() if unit == "words" else listed_sentences(self.text))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Context:
    """What a ranker knows besides the hypotheses.

    Attributes:
        document: The text that is summarised, normalised as the model reads it.
        source_spans: `[source, 2]`, each source token's `(start, end)` in it.
        budget: `[source]`, or None for a method that has none.
        rates: `[source, 2]`, from `Predictor.forecast`, or None if the predictor has none.
        samples: The model's own samples, if any were drawn.
        length: The length to aim for, in `length_unit`. By default the budget's sum.
        length_unit: What `length` counts.
        focus: The sentences that a `focus` asked for.
        verifier: The summarizer's.
        prose: `document` with its way back to the text as given, which orders a `Collection`.
    """

    document: str = field(repr=False)
    source_spans: Int[np.ndarray, "source 2"] = field(repr=False)
    budget: Float[ArrayLike, " source"] | None = field(default=None, repr=False)
    rates: Float[ArrayLike, "source 2"] | None = field(default=None, repr=False)
    samples: Sequence[Hypothesis] = ()
    length: float | None = None
    length_unit: Unit = "tokens"
    focus: Sequence[str] = ()
    verifier: Verifier = field(default_factory=Entailment)
    prose: Prose | None = field(default=None, repr=False)


def hypotheses_of(
    found: Hypotheses, tokenizer: Tokenizer, document: int | None = None
) -> list[Hypothesis]:
    """One document's finished beams or samples as text, in their order.

    Args:
        found: From `beam_search` or `sample`.
        tokenizer: The model's.
        document: Its row, unless `found` has no document axis.

    Example:
        >>> found = beam_search(model, search, model.init_cache(source, search))
        >>> hypotheses = aa.ranking.hypotheses_of(found, tokenizer, document=0)
    """
    own = (each if document is None else each[document] for each in jax.device_get(found))
    hypotheses = []
    for tokens, length, score, spent, hit_cap, _, log_probability in zip(*own, strict=True):
        if np.isfinite(score):
            text, ids = tokenizer.decode(tokens[:length]), tuple(tokens[:length].tolist())
            scores = {"search_score": float(score), "log_probability": float(log_probability)}
            hypotheses.append(Hypothesis(text, float(score), bool(hit_cap), ids, spent, **scores))
    return hypotheses
