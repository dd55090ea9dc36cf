"""What each token of a vocabulary means for the ends of words and sentences."""

import re
from collections.abc import Sequence
from enum import IntFlag, auto
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt16

from attaware_jax.search.loop import Step, recent_tokens, take
from attaware_jax.text.sentences import ABBREVIATIONS

Tokens = Int[Array, "document beam position"]
Positions = Bool[Array, "document beam position"]


class Kind(IntFlag):
    TEXT = auto()
    STARTS_WORD = auto()
    ENDS_LINE = auto()  # Llama 3 and Qwen have ".\n" as one token.
    MARK = auto()
    STOP = auto()
    CLOSING_MARK = auto()
    ABBREVIATION = auto()
    LETTER = auto()
    OPENS_NAME = auto()  # Or a number.
    END = auto()
    FIRST_END = auto()


_PATTERNS = {
    Kind.TEXT: r"\s*\S.*",
    Kind.STARTS_WORD: r"\s.*",
    Kind.ENDS_LINE: r".*\S\n+",
    Kind.MARK: r"(?![A-Za-z0-9]+\Z)[\x00-\x7f]*",
    Kind.STOP: r".*[.!?。！？]+[\"'’”)\]]*\n*",
    Kind.CLOSING_MARK: r"[\"'’”)\]]+",
    Kind.ABBREVIATION: rf" ([A-Za-z]|{ABBREVIATIONS})",
    Kind.LETTER: r"[A-Za-z]",
    Kind.OPENS_NAME: r" ?[A-Z0-9].*",
}


class TokenKinds(NamedTuple):
    """A table of which tokens start words, end sentences and so on. `aa.token_kinds` makes it.

    Attributes:
        flags: `[document, vocab]`. One row serves all documents.
    """

    flags: UInt16[ArrayLike, "#document vocab"]

    @classmethod
    def of(cls, pieces: Sequence[str], end_tokens: Sequence[int]) -> "TokenKinds":
        flags = np.zeros(len(pieces), np.uint16)
        for kind, pattern in _PATTERNS.items():
            matches = map(re.compile(pattern, re.DOTALL).fullmatch, pieces)
            flags[list(map(bool, matches))] |= kind.value
        flags[list(end_tokens)] = Kind.END
        flags[end_tokens[0]] |= Kind.FIRST_END.value
        return cls(flags[None])

    def are(self, kind: Kind, tokens: Int[Array, "document ..."]) -> Bool[Array, "document ..."]:
        flags = jnp.broadcast_to(self.flags, (len(tokens), np.shape(self.flags)[-1]))
        return take(flags, tokens) & kind.value != 0

    def all(self, kind: Kind) -> Bool[Array, "#document 1 vocab"]:
        return jnp.asarray(self.flags)[:, None] & kind.value != 0

    def ends_sentence(
        self, log_probs: Float[Array, "document beam vocab"], step: Step
    ) -> Bool[Array, "document beam"]:
        """The model's likeliest next token tells "in 2019." from the start of "2019.5"."""
        recent = recent_tokens(step, 3)

        def is_likeliest(kind: Kind) -> Bool[Array, "document beam"]:
            # On a CPU, an argmax takes ten times as long as a maximum.
            best = jnp.where(self.all(kind), log_probs, -jnp.inf).max(axis=-1)
            return (best == log_probs.max(axis=-1)) & (best > -jnp.inf)

        has_stop, is_abbreviated = (each[..., -1] for each in self._stops(recent))
        has_gap = is_likeliest(Kind.STARTS_WORD) | self.are(Kind.ENDS_LINE, recent[..., -1])
        return (is_likeliest(Kind.END) | (has_stop & has_gap)) & ~is_abbreviated

    def opens_sentence(self, tokens: Tokens) -> Positions:
        """Which tokens follow the end of a sentence and a gap."""
        has_stop, is_abbreviated = self._stops(tokens)
        has_gap = self.are(Kind.STARTS_WORD, tokens) | _back(self.are(Kind.ENDS_LINE, tokens))
        return _back(has_stop & ~is_abbreviated) & has_gap

    def _stops(self, tokens: Tokens) -> tuple[Positions, Positions]:
        is_stop = self.are(Kind.STOP, tokens)
        is_initial = self.are(Kind.LETTER, tokens) & _back(is_stop)
        is_abbreviated = is_stop & _back(self.are(Kind.ABBREVIATION, tokens) | is_initial)
        return is_stop | (self.are(Kind.CLOSING_MARK, tokens) & _back(is_stop)), is_abbreviated


def _back(values: Positions) -> Positions:
    return jnp.roll(values, 1, axis=-1)
