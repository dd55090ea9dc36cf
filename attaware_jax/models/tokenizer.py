"""Text to tokens and back."""

import re
from collections.abc import Sequence
from itertools import pairwise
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
    """A document's tokens, how many more did not fit, and the characters that each one covers.

    Special tokens and the task's prefix cover none.
    """

    tokens: Int[np.ndarray, " source"]
    cut: int
    spans: Int[np.ndarray, "source 2"]


class Tokenizer:
    """Treats `<mask>`, `</s>` and the like in a text as plain characters."""

    def __init__(self, backend: tokenizers.Tokenizer, vocab_size: int, prefix: str = "") -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        self._backend = backend
        self._vocab_size = vocab_size
        self._prefix = prefix
        # A SentencePiece model has its special tokens among its ordinary pieces too.
        special = (id for id, each in backend.get_added_tokens_decoder().items() if each.special)
        unknown = backend.token_to_id("<unk>")
        self._defused = {} if unknown is None else dict.fromkeys(special, unknown)
        probe = backend.encode("a")
        first = probe.special_tokens_mask.index(0)
        after_last = len(probe.ids) - probe.special_tokens_mask[::-1].index(0)
        self._opening, self._closing = probe.ids[:first], probe.ids[after_last:]

    @classmethod
    def from_repository(cls, repository: Repository, vocab_size: int, prefix: str) -> "Tokenizer":
        if path := repository.find("tokenizer.json"):
            try:
                backend = tokenizers.Tokenizer.from_file(str(path))
            except Exception as error:  # tokenizers raises nothing narrower.
                raise AttawareError(f"{path} is damaged. Download or save it again.") from error
            return cls(backend, vocab_size, prefix)
        has_merges = repository.find("vocab.json") and repository.find("merges.txt")
        if not (has_merges or repository.find("spiece.model")):
            raise AttawareError(
                f"{repository.name} has no tokenizer.json, spiece.model, or vocab.json with "
                "merges.txt. Save the tokenizer beside the model with `tokenizer.save_pretrained`."
            )
        from transformers import AutoTokenizer  # Takes seconds, so only where it is needed.

        try:
            backend = AutoTokenizer.from_pretrained(repository.folder).backend_tokenizer
        except (ImportError, ValueError) as error:
            raise AttawareError(
                f"Cannot convert the tokenizer of {repository.name}. A spiece.model needs "
                "`pip install sentencepiece protobuf`; otherwise save the tokenizer again."
            ) from error
        return cls(backend, vocab_size, prefix)

    def source(self, text: str, positions: int) -> Source:
        before, after = len(self._opening), len(self._closing)
        words = self.words(self._prefix + text, positions - before - after)
        spans = np.pad(np.maximum(words.spans - len(self._prefix), 0), ((before, after), (0, 0)))
        tokens = np.array([*self._opening, *words.tokens, *self._closing], np.int32)
        return Source(tokens, words.cut, spans)

    def words(self, text: str, limit: int) -> Source:
        """The first `limit` tokens, with no special ones."""
        tokens: list[int] = []
        spans: list[tuple[int, int]] = []
        total = start = 0
        while start < len(text):  # In pieces, as the tokenizer needs 100 bytes a character.
            reach = start + _PIECE_CHARACTERS
            gap = _WORD_START.search(text, reach, reach + _PIECE_CHARACTERS)
            end = gap.start() if gap else reach + _PIECE_CHARACTERS
            piece = _LONE_SURROGATE.sub("\ufffd", text[start:end])
            encoding = self._backend.encode(piece, add_special_tokens=False)
            if room := limit - len(tokens):
                tokens += [self._defused.get(token, token) for token in encoding.ids[:room]]
                spans += [(start + a, start + b) for a, b in encoding.offsets[:room]]
            total, start = total + len(encoding), end
        if tokens and max(tokens) >= self._vocab_size:  # JAX would read another row in silence.
            token = self._backend.id_to_token(max(tokens))
            raise AttawareError(
                f"The model has no embedding for the token {token!r}. "
                "Use the tokenizer that was saved with the model."
            )
        covered = np.array(spans, np.int32).reshape(-1, 2)
        return Source(np.array(tokens, np.int32), total - len(tokens), covered)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._backend.decode(tokens, skip_special_tokens=True).strip()

    def decode_each(self, tokens: Sequence[int]) -> list[str]:
        """What each token adds to the text. A character that takes several goes to the last."""
        prefixes = [list(tokens[:count]) for count in range(1, len(tokens) + 1)]
        texts = [text.rstrip("\ufffd") for text in self._backend.decode_batch(prefixes)]
        lead = [" "] + [""] * len(tokens)  # Sets this text off from any before it.
        pieces = [text[len(before) :] for before, text in pairwise(["", *texts])]
        return [lead.pop(0) + piece if piece else "" for piece in pieces]

    def pieces(self) -> list[str]:
        """Each token's text as it reads in the middle of a line, its leading space included."""
        anchor = self._backend.encode("a", add_special_tokens=False).ids
        texts = self._backend.decode_batch([[*anchor, token] for token in range(self._vocab_size)])
        skip = len(self._backend.decode(anchor))
        return [text[skip:] for text in texts]
