"""The default selector: the sentences that carry a document's recurring words."""

from collections import Counter
from dataclasses import dataclass
from math import log

import numpy as np

from attaware_jax.models.tokenizer import Tokenized, Tokenizer
from attaware_jax.selection.document import Document
from attaware_jax.text.conclusions import conclusion_in
from attaware_jax.text.joined import Joined
from attaware_jax.text.prose import Prose
from attaware_jax.text.sentences import Span

_FEW_WORDS = 6  # Added to a sentence's count, or the shortest ones would win.


@dataclass(frozen=True)
class Salient:
    """All of a text that fits. Of more, the sentences whose words recur, and those near its ends.

    Attributes:
        opening: What a text's first sentence gains, as a multiple of its score. It falls by e in
            12 sentences.
        closing: Likewise for the last sentence, and in 6.
    """

    opening: float = 6.0
    closing: float = 3.0

    def __call__(self, document: Document) -> list[Span]:
        if document.sizes.sum() <= document.room and not document.parts.any():
            return document.best(np.zeros(len(document.sizes)), repeats=True)
        return document.best(self.scores(document))

    def scores(self, document: Document) -> np.ndarray:
        """A word counts for nothing if one sentence has it, or all do."""
        total, counts = len(document.stems), Counter(w for each in document.stems for w in each)
        weights = {word: log(count) * log(total / count) for word, count in counts.items()}
        scores = [
            sum(sorted(map(weights.__getitem__, each))) / (len(each) + _FEW_WORDS)
            for each in document.stems
        ]
        own, place = -document.parts, np.arange(total)
        before, after = place - own.searchsorted(own), own.searchsorted(own, "right") - 1 - place
        ends = self.opening * np.exp(-before / 12) + self.closing * np.exp(-after / 6)
        weighted = (np.array(scores) + 1e-6) * (1 + ends)
        weighted[conclusion_in(document.sentences)] = np.inf
        return weighted


def read(tokenizer: Tokenizer, text: str | Prose) -> Tokenized:
    """What a plain call of `summarize` reads: the whole text, or one window's worth of all of it.

    Example:
        >>> tokens, mask = tokenizer.pad([aa.selection.read(tokenizer, text)])
    """
    prose = tokenizer.prose(text)
    if isinstance(prose.original, Joined) or (source := tokenizer.read(prose)).cut:
        return tokenizer.read(prose, Salient()(Document.of(tokenizer, prose)))
    return source
