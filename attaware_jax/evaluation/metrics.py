"""One summary's scores. All but the count of words are percentages."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from nltk.stem.porter import PorterStemmer
from rouge_score import rouge_scorer, tokenize, tokenizers

from attaware_jax.text.sentences import split_sentences
from attaware_jax.text.words import FUNCTION_WORD

ROUGES = ("rouge1", "rouge2", "rougeLsum")
_WORD = re.compile(r"[^\W_]+")
_UNSPACED_SCRIPT = re.compile("CJK|HIRAGANA|KATAKANA|THAI|LAO|KHMER|MYANMAR")


class _Stemmer:
    stem = staticmethod(lru_cache(maxsize=1 << 16)(PorterStemmer().stem))


class Words(tokenizers.Tokenizer):
    """rouge-score's own tokens for Latin text, plus the other scripts, which it would drop."""

    def __init__(self, stem: bool, is_english: bool = True) -> None:
        self._stemmer, self._is_english = _Stemmer() if stem else None, is_english

    def tokenize(self, text: str) -> list[str]:
        words: list[str] = []
        for script, characters in groupby(text.lower(), _script):
            run = "".join(characters)
            if script == "latin" and not self._is_english:
                words += _WORD.findall(unicodedata.normalize("NFC", run))
            elif script == "latin":
                words += tokenize.tokenize(run, self._stemmer)
            else:
                words += [run] if script == "spaced" else list(run)
        return words


@cache
def _scorers(is_english: bool) -> tuple[rouge_scorer.RougeScorer, Words]:
    rouge = rouge_scorer.RougeScorer(ROUGES, tokenizer=Words(True, is_english))
    return rouge, Words(False, is_english)


def _is_english(text: str) -> bool:
    """rouge-score cuts a word at each accent. That is kept where such words are the exception."""
    words = _WORD.findall(unicodedata.normalize("NFC", text))
    accented = sum(any(c > "\xbf" and _script(c) == "latin" for c in word) for word in words)
    return accented <= sum(bool(FUNCTION_WORD.fullmatch(word)) for word in words)


def score(summary: str, references: list[str], document: str | None) -> dict[str, float]:
    scores: dict[str, float] = {}
    rouge, plain = _scorers(_is_english(" ".join([summary, *references])))
    candidate, *targets = ("\n".join(split_sentences(text)) for text in (summary, *references))
    for name, (precision, recall, f1) in rouge.score_multi(targets, candidate).items():
        parts = {name: f1, f"{name}_precision": precision, f"{name}_recall": recall}
        scores |= {part: 100.0 * value for part, value in parts.items()}
    words = plain.tokenize(summary)
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    scores["words"] = len(words)
    scores["repeated_trigrams"] = 100 * (len(trigrams) - len(set(trigrams))) / max(len(trigrams), 1)
    if document is not None:
        known = _vocabulary(document, plain)
        scores["novel_words"] = 100 * sum(word not in known for word in words) / max(len(words), 1)
    return scores


@lru_cache(maxsize=1)
def _vocabulary(document: str, words: Words) -> frozenset[str]:
    """Kept, as each system's summary of a document is scored in turn."""
    return frozenset(words.tokenize(document))


@lru_cache(maxsize=1 << 16)
def _script(character: str) -> str:
    """Spaces, digits and punctuation count as Latin."""
    name = unicodedata.name(character, "")
    if unicodedata.category(character)[0] not in "LM" or re.search(
        "LATIN|COMBINING|MODIFIER|VARIATION|ORDINAL|MICRO", name
    ):
        return "latin"
    return "unspaced" if _UNSPACED_SCRIPT.match(name) else "spaced"
