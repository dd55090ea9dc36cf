"""Which words of one text another has: unknown names and numbers, and sentences that are said."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter

import numpy as np
from jaxtyping import Int

from attaware_jax.text.quantities import misstated
from attaware_jax.text.sentences import split_sentences
from attaware_jax.text.words import WORD, content_stems, stem

_SAID = 0.6  # Of a sentence's words. Its names alone can be half of them.
_SHORT_SOURCE = 128  # Tokens.
_GREETING = 4  # Words. So short a sentence holds no fact.
OPENERS = re.compile(
    "a|after|an|and|as|at|before|but|by|for|from|her|his|however|if|in|it|its|last|meanwhile|now|"
    "of|on|since|that|the|their|then|this|to|when|while|with"
)


def unsupported(summary: str, source: str) -> tuple[str, ...]:
    """A name is a capitalised word. A sentence's first word counts only if the next is one too."""
    found = chain.from_iterable(map(_checker(source), sentences_of(summary)))
    return tuple(dict.fromkeys(found))


@lru_cache(maxsize=64)  # Each ranking term reads each of a document's hypotheses.
def sentences_of(summary: str) -> tuple[str, ...]:
    return tuple(split_sentences(summary))


@lru_cache(maxsize=1)
def _checker(source: str) -> Callable[[str], list[str]]:
    """Hypotheses share most of their sentences."""

    @lru_cache(maxsize=256)
    def unknown(sentence: str) -> list[str]:
        own, words = list(misstated(sentence, source)), WORD.findall(sentence)
        for index, word in enumerate(words):
            is_name = word[0].isupper()
            if index == 0:
                is_followed = "".join(words[1:2])[:1].isupper()
                is_name &= is_followed and not OPENERS.fullmatch(word.lower())
            if is_name and _plain(word) not in _words(source):
                own.append(word)
        return sorted(own, key=sentence.find)

    return unknown


def share_found(sentence: str, source: str) -> float:
    """Of its words that carry facts, the share that the source has, with any ending."""
    words = content_stems(sentence)
    return sum(map(_stems(source).__contains__, words)) / len(words) if words else 1.0


def says(summary: str, sentence: str) -> bool:
    return share_found(sentence, summary) >= _SAID


def skipped_lead(summary: str, text: str, spans: Int[np.ndarray, "source 2"]) -> str:
    """The first sentence of a short text that was read whole, if the summary says only others."""
    if not 0 < np.count_nonzero(spans[:, 1]) <= _SHORT_SOURCE:
        return ""
    read = spans[spans[:, 1] > 0]
    if text[: read.min()].strip() or text[read.max() :].strip():
        return ""
    facts = [each for each in split_sentences(text) if len(each.split()) > _GREETING]
    said = [says(summary, each) for each in facts]
    return facts[0] if any(said) and not said[0] else ""


@lru_cache(maxsize=1)  # All of a document's hypotheses are checked in turn.
def _words(source: str) -> set[str]:
    return set(map(_plain, {*map(itemgetter(0), WORD.finditer(source))}))


@lru_cache(maxsize=1)
def _stems(source: str) -> set[str]:
    return set(map(stem, _words(source)))


def _plain(word: str) -> str:
    return word.casefold().replace(",", "")


def of_the_unsupported(words: Sequence[str]) -> list[str]:
    return [f"Not in the source: {', '.join(words)}."] if words else []
