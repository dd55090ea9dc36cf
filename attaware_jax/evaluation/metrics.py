"""One summary's scores. All but the count of words are percentages."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from nltk.stem.porter import PorterStemmer
from rouge_score import rouge_scorer, tokenize, tokenizers

from attaware_jax.text.sentences import split_sentences

ROUGES = ("rouge1", "rouge2", "rougeLsum")
_UNSPACED_SCRIPT = re.compile("CJK|HIRAGANA|KATAKANA|THAI|LAO|KHMER|MYANMAR")


class _Stemmer:
    stem = staticmethod(lru_cache(maxsize=1 << 16)(PorterStemmer().stem))


class Words(tokenizers.Tokenizer):
    """rouge-score's own tokens for Latin text, plus the other scripts, which it would drop."""

    def __init__(self, stem: bool) -> None:
        self._stemmer = _Stemmer() if stem else None

    def tokenize(self, text: str) -> list[str]:
        words: list[str] = []
        for script, characters in groupby(text.lower(), _script):
            run = "".join(characters)
            if script == "latin":
                words += tokenize.tokenize(run, self._stemmer)
            else:
                words += [run] if script == "spaced" else list(run)
        return words


_ROUGE = rouge_scorer.RougeScorer(ROUGES, tokenizer=Words(stem=True))
_WORDS = Words(stem=False)


def score(summary: str, references: list[str], document: str | None) -> dict[str, float]:
    scores: dict[str, float] = {}
    candidate, *targets = ("\n".join(split_sentences(text)) for text in (summary, *references))
    for name, (precision, recall, f1) in _ROUGE.score_multi(targets, candidate).items():
        parts = {name: f1, f"{name}_precision": precision, f"{name}_recall": recall}
        scores |= {part: 100.0 * value for part, value in parts.items()}
    words = _WORDS.tokenize(summary)
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    scores["words"] = len(words)
    scores["repeated_trigrams"] = 100 * (len(trigrams) - len(set(trigrams))) / max(len(trigrams), 1)
    if document is not None:
        known = _vocabulary(document)
        scores["novel_words"] = 100 * sum(word not in known for word in words) / max(len(words), 1)
    return scores


@lru_cache(maxsize=1)
def _vocabulary(document: str) -> frozenset[str]:
    """Kept, as each system's summary of a document is scored in turn."""
    return frozenset(_WORDS.tokenize(document))


@lru_cache(maxsize=1 << 16)
def _script(character: str) -> str:
    """Spaces, digits and punctuation count as Latin."""
    name = unicodedata.name(character, "")
    if unicodedata.category(character)[0] not in "LM" or re.search(
        "LATIN|COMBINING|MODIFIER|VARIATION|ORDINAL|MICRO", name
    ):
        return "latin"
    return "unspaced" if _UNSPACED_SCRIPT.match(name) else "spaced"
