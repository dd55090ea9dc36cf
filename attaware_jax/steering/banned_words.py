"""Banned words as an automaton over a vocabulary, so that no spelling in tokens gets through."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.search.automaton import BANNED, NOT_LAST, BanMatches
from attaware_jax.text.phrases import spellings

_CONTINUATION, _DIGITS, _SEPARATORS = range(0x80, 0xC0), b"0123456789", b".,"
# The first bytes of digits, and of Latin, Greek and Cyrillic letters. Any other ends a word.
_LETTERS = {*(b for b in range(128) if chr(b).isalnum()), *range(0xC3, 0xD4), 0xE1}
_MARGIN = 8  # Bytes, for a character on each side of a word.
_APART, _IN_WORD, _IN_NUMBER, _AT_SEPARATOR = range(4)

# Part of a word: its characters so far, and the first bytes of the next.
Node = tuple[str, bytes]
_ROOT, _NUMBER_AND_SEPARATOR = ("", b""), ("", b".")


def ban_words(
    tokenizer: Tokenizer, end_tokens: tuple[int, ...], words: tuple[str, ...], source: str
) -> BanMatches:
    """For one document. A word is refused when it ends, as until then it could be a longer one.

    A beam that has written it can then only garble it. So a token that is the word is refused at
    once, unless it begins a longer word of the source, as "ferry" does "ferryman".
    """
    shared, tokens = _automaton(tokenizer, end_tokens, words)
    verdicts, source = np.array(shared.verdicts), source.lower()
    for word, own in tokens.items():
        goes_on = r"[.,]\d|\w" if word[-1].isdigit() else r"\w"
        if word not in source or not re.search(rf"\b{re.escape(word)}({goes_on})", source):
            verdicts[0, own] = BANNED
    return shared.replace(verdicts=verdicts)


@lru_cache(maxsize=16)
def _automaton(
    tokenizer: Tokenizer, end_tokens: tuple[int, ...], words: tuple[str, ...]
) -> tuple[BanMatches, dict[str, list[int]]]:
    """With the tokens that are a word whole."""
    following, refused, is_complete = _over_bytes(words)
    spelt = [b"\n" if id in end_tokens else piece for id, piece in enumerate(tokenizer.pieces)]
    # A token's last letters refuse nothing, which leaves few distinct tokens to run.
    harmless, kinds = bytes(np.flatnonzero(~refused.any(axis=0)).tolist()), dict[bytes, int]()
    of_token = np.array([kinds.setdefault(each.rstrip(harmless), len(kinds)) for each in spelt])

    def refusing(piece: bytes) -> Bool[np.ndarray, " state"]:
        state, is_refused = np.arange(len(following)), np.zeros(len(following), bool)
        for byte in piece:
            state, is_refused = following[state, byte], is_refused | refused[state, byte]
        return is_refused

    by_token, token_kinds = _distinct(np.array(list(map(refusing, kinds))))
    refusals, state_kinds = _distinct(by_token.T)
    completing = set(np.flatnonzero(is_complete[following].any(axis=0)).tolist())
    whole, wanted = defaultdict(list), {f" {word.lower()}" for word in words}
    for id, piece in enumerate(spelt):
        if (text := piece.decode(errors="replace").lower()) in wanted:
            whole[text[1:]].append(id)
    longest = max(sum(max(map(len, _forms(each))) for each in word) for word in words)
    tables = {
        "spelling": np.frombuffer(b"".join(spelt), np.uint8),
        "starts": np.cumsum([0, *map(len, spelt)], dtype=np.int32),
        "following": _padded(following.astype(np.int16)),
        "refusals": _padded(refusals),
        "state_kinds": _padded(state_kinds),
        "token_kinds": token_kinds[of_token],
        "verdicts": np.int8([NOT_LAST * any(b in completing for b in p[-1:]) for p in spelt]),  # type: ignore[arg-type]
    }
    rows: Any = {name: table[None] for name, table in tables.items()}
    return BanMatches(**rows, reach=_bucket(longest + _MARGIN)), dict(whole)


def _over_bytes(
    words: Sequence[str],
) -> tuple[
    Int[np.ndarray, "state byte"], Bool[np.ndarray, "state byte"], Bool[np.ndarray, " state"]
]:
    """The next state, whether the byte would make a match, and which states end on a word.

    A state is the set of parts of words that the text ends with, and whether it is within a word.
    """
    edges: dict[tuple[Node, int], set[Node]] = defaultdict(set)
    for word in words:
        for size, character in enumerate(word):
            for form in _forms(character):
                path = [
                    *((word[:size], form[:n]) for n in range(len(form))),
                    (word[: size + 1], b""),
                ]
                for node, byte, to in zip(path, form, path[1:], strict=False):
                    edges[node, byte].add(to)
        for byte in _SEPARATORS * word[-1].isdigit():  # "5." may go on as "5.2".
            edges[(word, b""), byte].add(_NUMBER_AND_SEPARATOR)
    whole = {(word, b"") for word in words}
    unspaced = {node for node in whole if node[0][-1].encode()[0] not in _LETTERS}
    used = {byte for _, byte in edges} | {*_DIGITS, *_SEPARATORS}
    kind = [b if b in used else -1 - (b in _LETTERS) - 2 * (b in _CONTINUATION) for b in range(256)]
    _, distinct, alike = np.unique(kind, return_index=True, return_inverse=True)

    states: list[tuple[frozenset[Node], int]] = [(frozenset(), _APART)]
    numbers, following, refused = {states[0]: 0}, [], []
    for nodes, place in states:  # It grows as we go.
        for byte in distinct.tolist():
            after = _place_after(place, byte)
            is_inside = place in (_IN_WORD, _IN_NUMBER) and after in (_IN_WORD, _IN_NUMBER)
            is_inside |= (place, after) == (_AT_SEPARATOR, _IN_NUMBER)
            starts = nodes if is_inside else (*nodes, _ROOT)
            reached = frozenset(to for node in starts for to in edges.get((node, byte), ()))
            if (reached, after) not in numbers:
                numbers[reached, after] = len(states)
                states.append((reached, after))
            following.append(numbers[reached, after])
            ends_word = after == _APART
            ends_number = _NUMBER_AND_SEPARATOR in nodes and byte not in _DIGITS
            refused.append(bool(reached & unspaced or (ends_word and nodes & whole) or ends_number))
    is_complete = [bool(nodes & whole) or _NUMBER_AND_SEPARATOR in nodes for nodes, _ in states]
    by_byte = (np.reshape(each, (len(states), -1))[:, alike] for each in (following, refused))
    return next(by_byte), next(by_byte), np.array(is_complete)


def _place_after(place: int, byte: int) -> int:
    if byte in _CONTINUATION:
        return place
    if byte in _LETTERS:
        return _IN_NUMBER if byte in _DIGITS else _IN_WORD
    return _AT_SEPARATOR if place == _IN_NUMBER and byte in _SEPARATORS else _APART


@lru_cache(maxsize=1024)
def _forms(character: str) -> set[bytes]:
    cases = {form for each in spellings(character) for form in (each, each.lower(), each.upper())}
    return {unicodedata.normalize(to, each).encode() for each in cases for to in ("NFC", "NFD")}


def _distinct(rows: Bool[np.ndarray, "row column"]) -> tuple[np.ndarray, Int[np.ndarray, " row"]]:
    """The distinct rows, and which of them each row is."""
    numbers: dict[bytes, int] = {}
    kinds = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows], np.int16)
    return rows[np.unique(kinds, return_index=True)[1]], kinds


def _padded(table: np.ndarray) -> np.ndarray:
    return np.pad(table, [(0, _bucket(size) - size) for size in table.shape])


def _bucket(size: int) -> int:
    """So that most lists of words share one compiled search."""
    return max(32, 1 << (size - 1).bit_length())
