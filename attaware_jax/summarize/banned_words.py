"""Banned words as an automaton over a vocabulary, so that no spelling in tokens gets through."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from jaxtyping import Bool, Int

from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.search.automaton import ALLOWED, BANNED, NOT_LAST, BanMatches

_CONTINUATION = range(0x80, 0xC0)
# The first bytes of digits, and of Latin, Greek and Cyrillic letters. Any other ends a word.
_LETTERS = {*(b for b in range(128) if chr(b).isalnum()), *range(0xC3, 0xD4), 0xE1}
_BYTES_PER_CHARACTER = 4

# Part of a word: its characters so far, and the first bytes of the next.
Node = tuple[str, bytes]


@lru_cache(maxsize=16)
def ban_words(
    tokenizer: Tokenizer,
    end_tokens: tuple[int, ...],
    words: tuple[str, ...],
    outright: tuple[str, ...],
) -> BanMatches:
    """For one document. A word is refused when it ends, as until then it could be a longer one.

    A beam that has written it can then only garble it, so the single tokens that are one of the
    `outright` words are refused at once.
    """
    by_byte, refused, is_complete = _over_bytes(words)
    spelt = [
        b"\n" if token in end_tokens else piece for token, piece in enumerate(tokenizer.pieces)
    ]
    at_once = {f" {word}" for word in outright}
    # Bytes that no word has act alike, which leaves few distinct tokens to run.
    _, first, alike = np.unique(
        np.vstack([by_byte, refused]), return_index=True, return_inverse=True, axis=1
    )
    simplest = first[alike.ravel()].astype(np.uint8).tobytes()
    kinds: dict[bytes, int] = {}

    @cache
    def kind(piece: bytes, is_banned: bool) -> int:
        state, is_refused = np.arange(len(by_byte)), np.full(len(by_byte), is_banned)
        for byte in piece:
            state, is_refused = by_byte[state, byte], is_refused | refused[state, byte]
        verdict = np.where(is_refused, BANNED, np.where(is_complete[state], NOT_LAST, ALLOWED))
        return kinds.setdefault(np.array([state, verdict], np.int16).tobytes(), len(kinds))

    of_token = [
        kind(piece.translate(simplest), piece.decode(errors="replace").lower() in at_once)
        for piece in spelt
    ]
    tables = np.frombuffer(b"".join(kinds), np.int16).reshape(len(kinds), 2, -1).transpose(1, 2, 0)
    padding = [(0, _bucket(size) - size) for size in tables.shape[1:]]
    following, verdicts = (np.pad(table, padding)[None] for table in tables)
    reach = _bucket(max(len(word.encode()) for word in words) + _BYTES_PER_CHARACTER)
    return BanMatches(np.array([of_token], np.int32), following, verdicts.astype(np.int8), reach)


def _over_bytes(
    words: Sequence[str],
) -> tuple[
    Int[np.ndarray, "state byte"], Bool[np.ndarray, "state byte"], Bool[np.ndarray, " state"]
]:
    """The next state, whether the byte would make a match, and which states end on a word.

    A state is the set of parts of words that the text ends with, and whether it is within a word.
    """
    edges: dict[Node, dict[int, Node]] = defaultdict(dict)
    for word in words:
        for size, character in enumerate(word):
            for form in (each.encode() for each in {character, character.upper()}):
                path = [(word[:size], form[:count]) for count in range(len(form))]
                for node, byte, to in zip(
                    path, form, [*path[1:], (word[: size + 1], b"")], strict=True
                ):
                    edges[node][byte] = to
    whole = {(word, b"") for word in words}
    unspaced = {node for node in whole if node[0][-1].encode()[0] not in _LETTERS}

    states: list[tuple[frozenset[Node], bool]] = [(frozenset(), False)]
    numbers, following, refused = {states[0]: 0}, [], []
    for nodes, is_in_word in states:  # It grows as we go.
        for byte in range(256):
            is_letter = is_in_word if byte in _CONTINUATION else byte in _LETTERS
            starts = [] if is_in_word and is_letter else [("", b"")]
            reached = frozenset(edges[n][byte] for n in (*nodes, *starts) if byte in edges[n])
            if (reached, is_letter) not in numbers:
                numbers[reached, is_letter] = len(states)
                states.append((reached, is_letter))
            following.append(numbers[reached, is_letter])
            refused.append(bool(reached & unspaced or (nodes & whole and byte not in _LETTERS)))
    is_complete = np.array([bool(nodes & whole) for nodes, _ in states])
    return np.reshape(following, (-1, 256)), np.reshape(refused, (-1, 256)), is_complete


def _bucket(size: int) -> int:
    """So that most lists of words share one compiled search."""
    return max(32, 1 << (size - 1).bit_length())
