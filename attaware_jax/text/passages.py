"""The sentences of a document that bear on a topic or a question."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from attaware_jax.errors import AttawareError
from attaware_jax.text.sentences import Span, sentence_spans, unwrapped
from attaware_jax.text.words import FUNCTION_WORD, WORD, stem

_ASKING = re.compile(
    "what|when|where|why|how|whom?|whose|do|does|did|can|could|should|shall|may|might|must|i|me|my|"
    "we|us|our|you|your|he|she|his|her|they|them|their|about|any|anything|much|many|if|so|not|no|"
    "say|says|said|tell|happens?|happened|get|am|t|document|text|article|summary|summari[sz]e|"
    "please|explain|describe|list|details?|know|want|need",
    re.IGNORECASE,
)
_LONGEST_HEADING = 6  # Words.
_NUMBERING = re.compile(r"#+|\(?\d[\d.]*[.)]")
_AS_GOOD = 0.6  # Of the best sentence's score.


def topic_words(question: str) -> list[str]:
    """One for each stem."""
    words = WORD.findall(question)
    topics = {stem(w): w for w in words if not (FUNCTION_WORD.fullmatch(w) or _ASKING.fullmatch(w))}
    if not topics:
        raise AttawareError(f"about={question[:80]!r} names no topic. Add a word that does.")
    return list(topics.values())


def passages_about(text: str, topics: Sequence[Sequence[str]], room: int) -> list[Span]:
    """The best matches that fit `room` characters, in the document's order.

    A sentence has a topic if it has any of its words, and a rare topic counts for more.
    A heading brings its section, and any other sentence the one after it.
    """
    wanted = [set(map(stem, each)) for each in topics]
    spans = sentence_spans(text := unwrapped(text))
    stems = (set(map(stem, WORD.findall(text, *span))) for span in spans)
    matches = [[i for i, topic in enumerate(wanted) if topic & own] for own in stems]
    counts = Counter(topic for each in matches for topic in each)
    scores = [sum(math.log(1 + len(spans) / counts[topic]) for topic in each) for each in matches]
    least, reach = max(_AS_GOOD * max(scores), 1e-9), list(_reaches(text, spans))
    best = sorted((i for i, score in enumerate(scores) if score >= least), key=lambda i: -scores[i])
    kept = set[int]()
    for number in (each for first in best for each in range(first, reach[first])):
        if number not in kept and (room > 0 or not kept):
            kept.add(number)
            room -= spans[number][1] - spans[number][0]
    return [spans[number] for number in sorted(kept)]


def _reaches(text: str, spans: Sequence[Span]) -> Iterator[int]:
    """For each sentence, the number of the first that it does not bring along."""
    headings = [number for number in range(len(spans)) if _is_heading(text, spans, number)]
    ends = dict(pairwise([*headings, len(spans)]))
    for number in range(len(spans)):
        is_followed = number + 1 < len(spans) and number + 1 not in ends
        yield ends.get(number, number + 1 + is_followed)


def _is_heading(text: str, spans: Sequence[Span], number: int) -> bool:
    """A few words after a section's number or a "#", or alone on a line with no full stop."""
    start, end = spans[number]
    words = text[start:end].split()
    if len(words) > _LONGEST_HEADING:
        return False
    after_number = number > 0 and _NUMBERING.fullmatch(text, *spans[number - 1])
    is_line = text[start - 1 : start] in "\n" and text[end : end + 1] in "\r\n"
    is_title = is_line and words[0][0].isalnum() and not re.search(r"[.!?,]|:\s", text[start:end])
    return bool(_NUMBERING.fullmatch(words[0]) or after_number or is_title)
