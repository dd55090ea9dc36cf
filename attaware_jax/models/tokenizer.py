"""Text to tokens and back."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tokenizers
from jaxtyping import Int

from attaware_jax.errors import AttawareError
from attaware_jax.hub import Repository

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_PIECE_CHARACTERS = 1 << 16
_WORD_START = re.compile(r"(?<=\S) (?=\S)")


class Source(NamedTuple):
    """A document's tokens, special ones included, and how many more did not fit."""

    tokens: Int[np.ndarray, " source"]
    cut: int


class Tokenizer:
    """Treats `<mask>`, `</s>` and the like in a text as plain characters."""

    def __init__(self, backend: tokenizers.Tokenizer, vocab_size: int) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        self._backend = backend
        self._vocab_size = vocab_size
        probe = backend.encode("a")
        first = probe.special_tokens_mask.index(0)
        after_last = len(probe.ids) - probe.special_tokens_mask[::-1].index(0)
        self._opening, self._closing = probe.ids[:first], probe.ids[after_last:]

    @classmethod
    def from_repository(cls, repository: Repository, vocab_size: int) -> "Tokenizer":
        if path := repository.find("tokenizer.json"):
            try:
                backend = tokenizers.Tokenizer.from_file(str(path))
            except Exception as error:  # tokenizers raises nothing narrower.
                raise AttawareError(f"{path} is damaged. Download or save it again.") from error
            return cls(backend, vocab_size)
        if not (repository.find("vocab.json") and repository.find("merges.txt")):
            raise AttawareError(
                f"{repository.name} has no tokenizer.json, nor vocab.json with merges.txt. "
                "Save the tokenizer beside the model with `tokenizer.save_pretrained`."
            )
        from transformers import AutoTokenizer  # Takes seconds, so only where it is needed.

        return cls(AutoTokenizer.from_pretrained(repository.folder).backend_tokenizer, vocab_size)

    def source(self, text: str, positions: int) -> Source:
        tokens, cut = self.words(text, positions - len(self._opening) - len(self._closing))
        return Source(np.array(self._opening + tokens + self._closing, np.int32), cut)

    def words(self, text: str, limit: int) -> tuple[list[int], int]:
        """The first `limit` tokens, with no special ones, and the number left over."""
        tokens: list[int] = []
        total = start = 0
        while start < len(text):  # In pieces, as the tokenizer needs 100 bytes a character.
            reach = start + _PIECE_CHARACTERS
            gap = _WORD_START.search(text, reach, reach + _PIECE_CHARACTERS)
            end = gap.start() if gap else reach + _PIECE_CHARACTERS
            piece = _LONE_SURROGATE.sub("\ufffd", text[start:end])
            ids = self._backend.encode(piece, add_special_tokens=False).ids
            tokens += ids[: limit - len(tokens)]
            total, start = total + len(ids), end
        if tokens and max(tokens) >= self._vocab_size:  # JAX would read another row in silence.
            token = self._backend.id_to_token(max(tokens))
            raise AttawareError(
                f"The model has no embedding for the token {token!r}. "
                "Use the tokenizer that was saved with the model."
            )
        return tokens, total - len(tokens)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._backend.decode(tokens, skip_special_tokens=True).strip()
