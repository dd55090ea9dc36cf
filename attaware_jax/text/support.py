"""Numbers and names that a summary has and its source lacks."""

import re
from collections.abc import Sequence
from functools import lru_cache

from attaware_jax.text.sentences import split_sentences
from attaware_jax.text.words import FUNCTION_WORD, WORD, stem

_OPENERS = re.compile(
    "a|after|an|and|as|at|before|but|by|for|from|her|his|however|if|in|it|its|last|meanwhile|now|"
    "of|on|since|that|the|their|then|this|to|when|while|with"
)


def unsupported(summary: str, source: str) -> tuple[str, ...]:
    """A name is a capitalised word. A sentence's first word counts only if the next is one too."""
    known, found = _words(source), []
    for sentence in split_sentences(summary):
        words = WORD.findall(sentence)
        for index, word in enumerate(words):
            is_name = word[0].isupper()
            if index == 0:
                is_name &= "".join(words[1:2])[:1].isupper() and not _OPENERS.fullmatch(
                    word.lower()
                )
            if (is_name or word[0].isdigit()) and _plain(word) not in known:
                found.append(word)
    return tuple(dict.fromkeys(found))


def share_found(sentence: str, source: str) -> float:
    """Of its words that carry facts, the share that the source has, with any ending."""
    words = [stem(word) for word in WORD.findall(sentence) if not FUNCTION_WORD.fullmatch(word)]
    return sum(map(_stems(source).__contains__, words)) / len(words) if words else 1.0


@lru_cache(maxsize=1)  # All of a document's hypotheses are checked in turn.
def _words(source: str) -> set[str]:
    return set(map(_plain, {word[0] for word in WORD.finditer(source)}))


@lru_cache(maxsize=1)
def _stems(source: str) -> set[str]:
    return set(map(stem, _words(source)))


def _plain(word: str) -> str:
    return word.casefold().replace(",", "")


def of_the_unsupported(words: Sequence[str]) -> list[str]:
    return [f"Not in the source: {', '.join(words)}."] if words else []
