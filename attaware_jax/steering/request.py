"""All that is asked for one search of one document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from attaware_jax.budgets.edits import Budget
from attaware_jax.checking.verifier import Verifier
from attaware_jax.data.encoded_document import EncodedDocument
from attaware_jax.methods.builders import token_kinds
from attaware_jax.methods.options import Options
from attaware_jax.methods.table import Method
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.ranking import Ranker, weighted
from attaware_jax.search import Constraint, Pruning, TokenKinds
from attaware_jax.steering.styles import Blend
from attaware_jax.text.prose import Prose, overlapping
from attaware_jax.text.sentences import Span, Unit


@dataclass(frozen=True, eq=False)
class Request:
    """Each wish gives a changed copy. `method` is resolved, and `named` is what the caller set."""

    model: Model
    fingerprint: str  # The model's, which takes milliseconds to check.
    tokenizer: Tokenizer
    verifier: Verifier
    options: Options
    named: Mapping[str, Any]
    method: Method
    styles: Blend
    prose: Prose
    source: Tokenized  # Its spans count in the text as it was given.
    encoded: EncodedDocument | None = None
    is_one_of_many: bool = False
    is_unanswered: bool = False  # No passage bears on the question.
    hidden: tuple[Span, ...] = ()  # What is avoided at full strength.
    notes: tuple[str, ...] = ()  # Warnings for the summary.

    reference: str | None = None
    given_budget: Budget | None = None
    stretch: float = 1  # Of a predicted length.
    edits: tuple[Callable[[Budget], Budget], ...] = ()
    target: tuple[float, Unit] | None = None  # The length to aim for, if not the budget's own,
    target_tokens: float | None = None  # and about how many tokens that is.

    bias: Float[np.ndarray, " source"] | None = None
    avoided: Bool[np.ndarray, " #source"] | np.bool_ = np.False_
    focus: tuple[str, ...] = ()
    banned: tuple[str, ...] = ()
    # Their arrays have one row.
    offers: tuple[Constraint, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    pruning: Pruning | None = None

    @property
    def text(self) -> str:
        return self.prose.original

    @property
    def states(self) -> Float[np.ndarray, "source width"] | None:
        return self.encoded.states_for(self.source.tokens) if self.encoded else None

    @property
    def size(self) -> int:
        """How many source tokens a budget is spread over."""
        return max(len(self.source.tokens) - self.tokenizer.prompt_length, 1)

    @property
    def kinds(self) -> TokenKinds:
        return token_kinds(self.model.generation, self.tokenizer)

    @property
    def longest_cap(self) -> int:
        """How far `max_length` may be raised."""
        return self.named.get("max_length") or self.model.config.positions

    def covered(self, spans: Sequence[Span]) -> Bool[np.ndarray, " source"]:
        """Which tokens' characters overlap any of the spans."""
        return overlapping(self.source.spans, spans)

    def with_method(self, **changes: Any) -> "Request":
        """A wish changes only the settings that the caller has left open."""
        unnamed = {name: value for name, value in changes.items() if name not in self.named}
        return replace(self, method=replace(self.method, **unnamed))

    def with_terms(self, *terms: tuple[float, Ranker], without: tuple[type, ...] = ()) -> "Request":
        return self.with_method(ranker=weighted((1, self.method.ranker), *terms).without(*without))
