"""Text to tokens and back."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import tokenizers
from jaxtyping import ArrayLike, Int

from attaware_jax.errors import AttawareError, warn
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.padding import coarse_bucket, length_mask, pad_stack, target_bucket
from attaware_jax.text.prose import Prose, Spans
from attaware_jax.text.sentences import Span
from attaware_jax.validation import MOST_DOCUMENTS, check_value, is_many, listed

PADDING, DOCUMENT, PROMPT = range(3)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_PIECE_CHARACTERS = 1 << 16
_WORD_START = re.compile(r"(?<=\S) (?=\S)")
_SPACE_BEFORE_STOP = re.compile(r" (?=\.( |$))")
_LOOSE_SPACE = re.compile(r" ([.?!,]|n't|'(?:m|s|ve|re))| (') ")
_BUILT_IN = re.compile(r"</s>|<(s|pad|unk|mask|extra_id)(_\d+)?>")
_BREAK = "<n>"  # PEGASUS's.
# A byte-level vocabulary writes a printable byte as itself, and numbers the others from 256.
_UNPRINTABLE = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
_AS_LATIN_1 = dict(enumerate(_UNPRINTABLE, start=256))


class Tokenized(NamedTuple):
    """One text's tokens, with no padding.

    Attributes:
        tokens: Those that fit.
        cut: How many more did not.
        spans: Each one's `(start, end)` in the text; empty for special tokens and the prompt.
    """

    tokens: Int[np.ndarray, " source"]
    cut: int
    spans: Int[np.ndarray, "source 2"]


class Padded(NamedTuple):
    """A batch of texts, as NumPy arrays of `[document, position]`.

    Attributes:
        tokens: The token ids.
        mask: 0 on padding, 1 on the text and its special tokens, and 2 on a prompt, such as T5's
            "summarize:" or all that a chat template adds.
    """

    tokens: Int[np.ndarray, "document position"]
    mask: Int[np.ndarray, "document position"]


class Tokenizer:
    """Made by `load`. Treats `<mask>`, `</s>` and the like in a text as plain characters.

    Attributes:
        instruction: What the model is told to do with a document. Empty if it takes none.
        prompt_length: How many of a document's tokens are a prompt that gets no budget.
    """

    prompt_length = 0

    def __init__(
        self,
        backend: tokenizers.Tokenizer,
        vocab_size: int,
        positions: int,
        generation: GenerationConfig,
        tidies_spaces: bool = False,
        has_markers: bool = True,
    ) -> None:
        """Without `has_markers`, no special token may stand in a text, as a chat model needs."""
        self._arguments = backend, vocab_size, positions, generation, tidies_spaces, has_markers
        markers = _own_markers(backend, vocab_size) if has_markers else set()
        self._unwritten = markers - {backend.token_to_id(_BREAK)}
        self._has_breaks = backend.token_to_id(_BREAK) is not None and has_markers
        self._tidies_spaces = tidies_spaces
        backend = _as_ordinary(backend, markers) if markers else backend
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        self._backend = backend
        self._vocab_size = vocab_size
        self._positions = positions
        self._generation, self.instruction = generation, generation.prefix.strip()
        # A SentencePiece model has its special tokens among its ordinary pieces too.
        special = [id for id, each in backend.get_added_tokens_decoder().items() if each.special]
        unknown = backend.token_to_id("<unk>")
        self._is_special = np.zeros(max(special, default=0) + 2, bool)
        self._is_special[special] = unknown is not None
        self.unknown_token = -1 if unknown is None else unknown
        self._pad = backend.token_to_id("<pad>") or 0
        probe = backend.encode("a")
        first = probe.special_tokens_mask.index(0)
        after_last = len(probe.ids) - probe.special_tokens_mask[::-1].index(0)
        self._before, self._after = probe.ids[:first], probe.ids[after_last:]

    def __call__(self, texts: str | Iterable[str], length: int | None = None) -> Padded:
        """Documents as `Model.encode` takes them. One that is too long is cut, with a warning.

        Args:
            texts: One text, which makes a batch of one, or several.
            length: Pad and cut to this. By default, to a power of two within the model's window,
                so that few shapes get compiled.

        Example:
            >>> tokens, mask = tokenizer(["The ferry is late.", "It is foggy."])
            >>> tokens.shape
            (2, 64)
        """
        sources = [self.tokenize(text, length) for text in _listed(texts)]
        if cut := sum(each.cut > 0 for each in sources):
            limit = max(len(each.tokens) for each in sources)
            warn(f"{cut} of {len(sources)} documents were cut to {limit:,} tokens.")
        return self.pad(sources, length)

    def with_instruction(self, instruction: str) -> "Tokenizer":
        """With other words after a chat model's document, or in place of T5's "summarize:".

        For a T5, "" means none.

        Example:
            >>> briefly = tokenizer.with_instruction("Sum it up in a line.")  # doctest: +SKIP
        """
        if check_value("instruction", instruction, str) == self.instruction:
            return self
        if not self.instruction:
            raise AttawareError(
                "This model takes no instruction. Leave it out, or use a chat model."
            )
        if not instruction.strip() and (instruction or self.prompt_length):
            raise AttawareError("The instruction is blank. Write one, or leave it out.")
        if self.words(instruction, self._positions // 2).cut:
            raise AttawareError("The instruction takes half of the model's window. Shorten it.")
        return self._instructed(instruction.strip())

    def targets(self, references: str | Iterable[str], length: int | None = None) -> Padded:
        """Summaries as the model would generate them: a forced `<s>`, the words, the end token.

        White space is collapsed, and "word ." becomes "word.", as the model writes it.

        Args:
            references: One text or several.
            length: Pad and cut to this. By default, to a multiple of 16.

        Example:
            >>> targets, is_target = tokenizer.targets(["The ferry is late ."])
            >>> tokenizer.decode(targets[0])
            'The ferry is late.'
        """
        first, end = self._generation.forced_inputs[1:], self._generation.end_tokens[0]
        room = min(self._checked(length, len(first) + 1), self._positions - 1) - len(first) - 1
        texts = (_SPACE_BEFORE_STOP.sub("", " ".join(each.split())) for each in _listed(references))
        rows = [np.array([*first, *self.words(text, room).tokens, end], np.int32) for text in texts]
        sizes = [len(row) for row in rows]
        length = length or target_bucket(max(sizes), self._positions)
        return Padded(pad_stack(rows, length, self._pad), length_mask(sizes, length).astype("i4"))

    def tokenize(self, text: str, length: int | None = None) -> Tokenized:
        """One document with its prompt and special tokens, cut to `length` or the model's window.

        Example:
            >>> tokens, cut, spans = tokenizer.tokenize("Fog.")
            >>> spans[-2].tolist()
            [3, 4]
        """
        text = check_value("text", text, str)
        before, after, prefix = len(self._before), len(self._after), self._generation.prefix
        words = self._document(
            prefix + text, self._checked(length, before + after) - before - after
        )
        spans = np.pad(np.maximum(words.spans - len(prefix), 0), ((before, after), (0, 0)))
        tokens = np.concatenate([self._before, words.tokens, self._after]).astype(np.int32)
        return Tokenized(tokens, words.cut, spans)

    def read(self, text: str | Prose, spans: Sequence[Span] | Spans | None = None) -> Tokenized:
        """`tokenize` as our own methods read a text: as `prose`, on one line.

        Args:
            text: The document. The result's spans count in it as it was given.
            spans: Read only these `(start, end)` parts.

        Example:
            >>> tokenizer.read("Thick\\n  fog.").spans[-2].tolist()
            [11, 12]
        """
        prose = self.prose(text) if spans is None else self.prose(text).only(spans)
        source = self.tokenize(prose.text.replace("\n", " "))
        return source._replace(spans=prose.to_original(source.spans))

    def prose(self, text: str | Prose) -> Prose:
        """The text normalised. The vocabulary tells which hyphens at line ends are a word's own."""
        if isinstance(text, Prose):
            return text
        return Prose.of(check_value("text", text, str), lambda w: not self.words(f" {w}", 1).cut)

    @cached_property
    def room(self) -> int:
        """How many of a document's own tokens fit the model's window."""
        return self._positions - len(self.tokenize("").tokens)

    def pad(self, sources: Sequence[Tokenized], length: int | None = None) -> Padded:
        """What `tokenize` gave for several documents, as one batch."""
        sizes = [len(each.tokens) for each in sources]
        length = length or coarse_bucket(max(sizes), self._positions)
        mask, start = DOCUMENT * length_mask(sizes, length).astype("i4"), len(self._before)
        for row, each in zip(mask, sources, strict=True) if self._generation.prefix else ():
            row[start : np.argmax(each.spans[:, 1] > 0)] = PROMPT
        return Padded(pad_stack([each.tokens for each in sources], length, self._pad), mask)

    def words(self, text: str, limit: int) -> Tokenized:
        """The first `limit` tokens of a text, with no prompt and no special tokens."""
        parts, total, start = [np.zeros((0, 3), np.int32)], 0, 0
        while start < len(text):  # In pieces, as the tokenizer needs 100 bytes a character.
            reach = start + _PIECE_CHARACTERS
            gap = _WORD_START.search(text, reach, reach + _PIECE_CHARACTERS)
            end = gap.start() if gap else reach + _PIECE_CHARACTERS
            piece = _LONE_SURROGATE.sub("\ufffd", text[start:end])
            # Unlike `encode`, this lets other threads run.
            [encoding] = self._backend.encode_batch([piece], add_special_tokens=False)
            if total < limit:
                spans = np.fromiter(chain(*encoding.offsets), np.int32).reshape(-1, 2)
                parts.append(np.column_stack([np.array(encoding.ids, np.int32), start + spans]))
            total, start = total + len(encoding), end
        kept = np.concatenate(parts)[:limit]
        tokens = np.where(
            self._is_special.take(kept[:, 0], mode="clip"), self.unknown_token, kept[:, 0]
        )
        if tokens.max(initial=0) >= self._vocab_size:  # JAX would read another row in silence.
            token = self._backend.id_to_token(tokens.max())
            raise AttawareError(
                f"The model has no embedding for the token {token!r}. "
                "Use the tokenizer that was saved with the model."
            )
        return Tokenized(tokens, total - len(tokens), kept[:, 1:].copy())

    def decode(self, tokens: Int[ArrayLike, " step"] | Sequence[int]) -> str:
        """One sequence's text, without its special tokens.

        Example:
            >>> tokenizer.decode(tokenizer("Fog.").tokens[0])
            'Fog.'
        """
        given = np.asarray(tokens) if hasattr(tokens, "shape") else listed("tokens", tokens)
        if given.ndim != 1 if isinstance(given, np.ndarray) else any(map(is_many, given)):
            raise AttawareError("The tokens are not one row of ids. Decode one row at a time.")
        ids = np.asarray(given)
        if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= 2**32):
            raise AttawareError("The tokens are not all ids. Give whole numbers from 0.")
        return self._tidied(self._texts([ids.tolist()])[0]).strip()

    def decode_each(self, tokens: Sequence[int]) -> list[str]:
        """What each token adds to the text. A character that takes several goes to the last."""
        prefixes = [list(tokens[:count]) for count in range(1, len(tokens) + 1)]
        texts = [self._tidied(text).rstrip("\ufffd") for text in self._texts(prefixes)]
        lead = [" "] + [""] * len(tokens)  # Sets this text off from any before it.
        pieces = [text[len(before) :] for before, text in pairwise(["", *texts])]
        return [lead.pop(0) + piece if piece else "" for piece in pieces]

    @cached_property
    def pieces(self) -> tuple[bytes, ...]:
        """Each token's UTF-8 as it reads in the middle of a line, its leading space included.

        That may be a part of a character. A special token's is empty.
        """
        backend, ids = self._backend, range(self._vocab_size)
        anchor = backend.encode("a", add_special_tokens=False).ids
        skip = len(backend.decode(anchor))
        texts = [text[skip:] for text in self._texts([[*anchor, id] for id in ids])]
        is_byte_level = isinstance(backend.decoder, tokenizers.decoders.ByteLevel)
        return tuple(
            str(backend.id_to_token(id)).translate(_AS_LATIN_1).encode("latin-1")
            if is_byte_level and "\ufffd" in text
            else text.encode()
            for id, text in enumerate(texts)
        )

    def _document(self, text: str, limit: int) -> Tokenized:
        return self.words(text, limit)

    def _instructed(self, instruction: str) -> "Tokenizer":
        generation = replace(self._generation, prefix=instruction and f"{instruction} ")
        return Tokenizer(*self._arguments[:3], generation, *self._arguments[4:])

    def _tidied(self, text: str) -> str:
        return _LOOSE_SPACE.sub(r"\1\2", text).rstrip(" ") if self._tidies_spaces else text

    def _texts(self, rows: list[list[int]]) -> list[str]:
        written = [[id for id in row if id not in self._unwritten] for row in rows]
        texts = self._backend.decode_batch(written)
        return [text.replace(_BREAK, "\n") for text in texts] if self._has_breaks else texts

    def __reduce__(self) -> tuple[Any, ...]:
        """The backend's own pickle forgets how it treats special tokens."""
        return Tokenizer, self._arguments

    def _checked(self, length: int | None, taken: int) -> int:
        length = check_value("length", length, int | None)
        if length is not None and not taken < length <= self._positions:
            raise AttawareError(f"length is {length}. Give {taken + 1} to {self._positions}.")
        return length or self._positions


def _listed(texts: Any) -> list[str]:
    given = listed("texts", texts, MOST_DOCUMENTS) if is_many(texts) else [texts]
    if not given or not all(isinstance(text, str) for text in given):
        raise AttawareError("The tokenizer takes a text, or a list of at least one. Give that.")
    return given


def _own_markers(backend: tokenizers.Tokenizer, vocab_size: int) -> set[int]:
    """The special tokens that a fine-tune added for its documents, such as `<turn>`."""
    framing = backend.encode("").ids
    return {
        id
        for id, each in backend.get_added_tokens_decoder().items()
        if each.special and id < vocab_size
        if id not in framing and not _BUILT_IN.fullmatch(each.content)
    }


def _as_ordinary(backend: tokenizers.Tokenizer, ids: set[int]) -> tokenizers.Tokenizer:
    """The backend reads all special tokens in a text or none, and cannot unmark one in place."""
    settings = json.loads(backend.to_str())
    for token in settings["added_tokens"]:
        token["special"] &= token["id"] not in ids
    return tokenizers.Tokenizer.from_str(json.dumps(settings))
