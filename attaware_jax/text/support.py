"""Numbers and names that a summary has and its source lacks."""

import re

from attaware_jax.text.sentences import split_sentences

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_OPENERS = re.compile(
    "a|after|an|and|as|at|before|but|by|for|from|her|his|however|if|in|it|its|last|meanwhile|now|"
    "of|on|since|that|the|their|then|this|to|when|while|with"
)


def unsupported(summary: str, source: str) -> tuple[str, ...]:
    """A name is a capitalised word. A sentence's first word counts only if the next is one too."""
    known, found = set(map(_plain, _WORD.findall(source))), []
    for sentence in split_sentences(summary):
        words = _WORD.findall(sentence)
        for index, word in enumerate(words):
            is_name = word[0].isupper()
            if index == 0:
                is_name &= "".join(words[1:2])[:1].isupper() and not _OPENERS.fullmatch(
                    word.lower()
                )
            if (is_name or word[0].isdigit()) and _plain(word) not in known:
                found.append(word)
    return tuple(dict.fromkeys(found))


def _plain(word: str) -> str:
    return word.casefold().replace(",", "")
