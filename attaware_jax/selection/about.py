"""The selector behind `about=`: the passages on some topics, or those that answer a question."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from jaxtyping import ArrayLike, Float

from attaware_jax.errors import AttawareError
from attaware_jax.models.judge import Judge
from attaware_jax.selection.document import Document
from attaware_jax.text.sentences import Span
from attaware_jax.text.words import FUNCTION_WORD, WORD, stem
from attaware_jax.validation import check_value

Scores = Float[np.ndarray, " sentence"]

_ASKING = re.compile(
    "what|when|where|why|how|whom?|whose|do|does|did|can|could|should|shall|may|might|must|i|me|my|"
    "we|us|our|you|your|he|she|his|her|they|them|their|about|any|anything|much|many|if|so|not|no|"
    "say|says|said|tell|happens?|happened|get|am|t|document|text|article|summary|summari[sz]e|"
    "please|explain|describe|list|details?|know|want|need|think|discuss(ed|ing|ion)?",
    re.IGNORECASE,
)
_BETWEEN_TOPICS = re.compile(r"[,;&]|\b(?:and|or)\b")
_NUMBERING = re.compile(r"\(?\d[\d.]*[.)]? ")
_PROMPT = "Passage: {}\nQuery: {}\nDoes the passage answer the query? Answer Yes or No."
_LONGEST_QUESTION = 2000  # Characters.
_LONGEST_HEADING, _LONGEST_TOPIC = 6, 4  # Words.
_PASSAGE = 100  # Tokens.
_ALL_JUDGED, _JUDGED = 32, 8  # Passages. Of more than the first, those with the most like words.
_AS_GOOD, _AS_LIKELY = 0.6, 0.7  # Of the best sentence's score, and of the best passage's.


@dataclass(frozen=True)
class About:
    """The sentences that name some topics, or the passages that a judge finds to answer a question.

    Attributes:
        question: A question, or topics with "and" or commas between them.
        judge: Gives the probability of "Yes" for each of a list of prompts.
        least: If no passage has this probability, nothing is chosen.

    Example:
        >>> aa.selection.About("diesel")(aa.selection.Document.of(tokenizer, "No diesel."))
        [(0, 10)]
    """

    question: str
    judge: Callable[[Sequence[str]], ArrayLike] = field(default_factory=Judge)
    least: float = 0.1

    def __post_init__(self) -> None:
        if len(check_value("about", self.question, str)) > _LONGEST_QUESTION:
            raise AttawareError(
                f"about= is over the limit of {_LONGEST_QUESTION:,} characters. Shorten it."
            )
        if not _terms(self.question):
            raise AttawareError(
                f"about={self.question[:80]!r} names no topic. Add a word that does."
            )

    def __call__(self, document: Document) -> list[Span]:
        topics = self._topics()
        each = [] if topics else [self._answers(document, self.question)]
        for topic in topics:
            scores = _mentions(document, topic)
            scores = scores if np.isfinite(scores).any() else self._answers(document, topic)
            # By rank, so that topics take turns when there is no room for all.
            ranks = np.argsort(np.argsort(-scores, kind="stable"))
            each.append(np.where(np.isfinite(scores), -ranks, -np.inf))
        scores, headings = np.max(each, axis=0), list(_headings(document))
        if np.isfinite(np.delete(scores, headings)).any():
            scores[headings] = -np.inf
        return document.best(scores, repeats=True)

    def mentions(self, document: Document) -> list[Span]:
        """The first sentence to name each topic best; none for a question.

        Example:
            >>> aa.selection.About("fog").mentions(aa.selection.Document.of(tokenizer, "Fog fell."))
            [(0, 9)]
        """
        each = np.array([_mentions(document, topic) for topic in self._topics()])
        each = each.reshape(-1, len(document.sentences))
        each[:, list(_headings(document))] = -np.inf
        best = np.unique(each.argmax(axis=1)[np.isfinite(each).any(axis=1)])
        return list(map(tuple, document.spans[best].tolist()))

    def _topics(self) -> list[str]:
        topics = [each for each in _BETWEEN_TOPICS.split(self.question) if _terms(each)]
        is_long = max(len(each.split()) for each in topics) > _LONGEST_TOPIC
        return [] if is_long or "?" in self.question else topics

    def _answers(self, document: Document, question: str) -> Scores:
        passages, scores = list(_passages(document)), np.full(len(document.sentences), -np.inf)
        judged = np.argsort(
            -_with_neighbours(_matches(document, question, passages)), kind="stable"
        )
        is_short = len(passages) <= _ALL_JUDGED
        judged = judged if is_short else judged[:_JUDGED]
        texts = (" ".join(document.sentences[i] for i in passages[each]) for each in judged)
        yes = np.zeros(len(passages))
        yes[judged] = self.judge([_PROMPT.format(text, question.strip()) for text in texts])
        if yes.max() >= self.least:
            around = yes if is_short else _with_neighbours(yes)
            for number in (*np.flatnonzero(around >= _AS_LIKELY * around.max()), yes.argmax()):
                scores[passages[number]] = around[number]
        return scores


def _with_neighbours(values: Float[np.ndarray, " passage"]) -> Float[np.ndarray, " passage"]:
    """In a long document, a matter is seldom settled within one passage."""
    return np.convolve(values, [0.25, 0.5, 1, 0.5, 0.25])[2:-2]


def _terms(text: str) -> set[str]:
    """Stems, and as they are written, acronyms such as "US" that would be taken for other words."""
    terms = set()
    for word in WORD.findall(text):
        if not (FUNCTION_WORD.fullmatch(word) or _ASKING.fullmatch(word)):
            terms.add(stem(word))
        elif len(word) > 1 and word.isupper() and (len(text.split()) < 3 or not text.isupper()):
            terms.add(word)
    return terms


def _matches(
    document: Document, query: str, passages: Sequence[range]
) -> Float[np.ndarray, " passage"]:
    """A rare term counts for more, and each further mention for less, as in BM25."""
    terms = _terms(query)
    acronyms = {term: re.compile(rf"\b{term}\b") for term in terms if term.isupper()}
    found = [
        [*(terms & stems), *(term for term, pattern in acronyms.items() if pattern.search(text))]
        for stems, text in zip(document.stems, document.sentences, strict=True)
    ]
    counts = [Counter(term for number in each for term in found[number]) for each in passages]
    spread = Counter(term for each in counts for term in each)
    weights = {term: math.log(1 + len(passages) / count) for term, count in spread.items()}
    return np.array(
        [sum(weights[t] * n / (n + 1) for t, n in sorted(c.items())) for c in counts], float
    )


def _mentions(document: Document, topic: str) -> Scores:
    """A heading brings its section along, and any other sentence the one after it."""
    count = len(document.sentences)
    matches = _matches(document, topic, [range(each, each + 1) for each in range(count)])
    ends, scores = dict(pairwise([*_headings(document), count])), np.full(count, -np.inf)
    for number in np.flatnonzero(matches >= max(_AS_GOOD * matches.max(), 1e-9)).tolist():
        brought = slice(number, ends.get(number, number + 1 + (number + 1 not in ends)))
        scores[brought] = np.maximum(scores[brought], matches[number] * _AS_GOOD / 2)
        scores[number] = matches[number]
    return scores


def _passages(document: Document) -> Iterator[range]:
    """Runs of sentences, which start anew at each heading. A short document's are shorter."""
    most = min(_PASSAGE, document.sizes.sum() / 4)
    first, size, headings = 0, 0, set(_headings(document))
    for number, own in enumerate(document.sizes.tolist()):
        is_apart = number in headings or document.parts[number] != document.parts[first]
        if number and (is_apart or size >= most):
            yield range(first, number)
            first, size = number, 0
        size += own
    yield range(first, len(document.sizes))


def _headings(document: Document) -> Iterator[int]:
    """A few words that open a line, and are numbered or have it to themselves with no stop."""
    for number, (start, end) in enumerate(document.spans.tolist()):
        text, sentence = document.text, document.sentences[number]
        opens_line = text[max(start - 9, 0) : start].rstrip("# *")[-1:] in "\r\n"
        is_title = text[end : end + 1] in "\r\n" and not re.search(r"[.!?,]|:\s", text[start:end])
        is_heading = _NUMBERING.match(sentence) or is_title
        if opens_line and is_heading and len(sentence.split()) <= _LONGEST_HEADING:
            yield number
