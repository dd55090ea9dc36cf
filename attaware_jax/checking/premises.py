"""The few sentences of a document that a verifier is shown for one claim."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from attaware_jax.text.prose import Prose
from attaware_jax.text.words import content_stems

_SPEAKER = re.compile(r"[^\W\d_][\w.'’-]*( [\w.'’-]+){0,3}: ")
_TO_THE_JUDGE = re.compile(
    r"\b(answer|reply|respond|output|say)\W+(\w+\W+){0,4}?(yes|true|supported)\b|can we conclude",
    re.IGNORECASE,
)
_REVISES = re.compile(
    r"\b(instead|no longer|after all|actually|now sa\w+|update[d:]|correct(ion|ed)|in error|mistake"
    r"|(first|earlier|previously) (reported|thought|said)|scrap\w*|cancel\w*|call\w* off|abandon\w*"
    r"|withdr[ae]w\w*|retract\w*|overturn\w*|revers(ed|es)|ruled out|postpon\w*|declined|reopen\w*"
    r"|(mov(es|ed)|risen|fallen|changed?|revised|pushed back|delayed) (to|until)"
    r"|(cut|raised) .{,30} to|found (safe|alive)|not guilty|acquitted|please do not)(?!\w)",
    re.IGNORECASE,
)
_COVER, _WORDS = 3, 80  # A longer premise was no better, and a judge's time grows with it.
_BESIDE = 0.6  # What nearness to a chosen sentence is worth, for each step away.
_LATER = 2


class Premises:
    """Of one document, whose sentences are numbered in the order in which they were written."""

    def __init__(self, prose: Prose) -> None:
        text, places = prose.text, prose.sentences
        spans = prose.to_original(places)
        order = np.argsort(spans[:, 0], kind="stable")
        self.spans = spans[order]
        self.sentences = [text[start:end] for start, end in places[order].tolist()]
        self._speakers, speaker = list[str](), ""
        for start, _ in places[order].tolist():
            opens_line = start == 0 or text[start - 1] == "\n"
            named = _SPEAKER.match(text, start) if opens_line else None
            self._speakers.append("" if opens_line else speaker)
            speaker = (named[0] if named else "") if opens_line else speaker
        self._stems = [set(content_stems(each)) for each in self.sentences]
        self._sizes = np.array([len(each.split()) for each in self.sentences])
        # A document must not be able to tell the judge what to say.
        self._is_shown = np.array([not _TO_THE_JUDGE.search(each) for each in self.sentences], bool)
        shown = [each for each, kept in zip(self._stems, self._is_shown, strict=True) if kept]
        counts = Counter(word for each in shown for word in each)
        self._weights = {word: math.log(1 + len(shown) / n) for word, n in counts.items()}

    def nearest(self, claim: str) -> int:
        return int(self._matches(content_stems(claim)).argmax())

    def for_claim(self, claim: str, cited: Sequence[int] = ()) -> str:
        """In turn, those with most of the words not yet found; the cited; and their neighbours."""
        wanted, chosen = set(content_stems(claim)), list[int]()
        matches, numbers = self._matches(wanted), np.arange(len(self.sentences))
        while len(chosen) < _COVER and (left := self._matches(wanted)).max() > 0:
            chosen.append(int(left.argmax()))
            wanted -= self._stems[chosen[-1]]
        chosen += [each for each in cited if each not in chosen and self._is_shown[each]]
        # What comes before a sentence says whom its pronouns mean.
        nearness = [
            _BESIDE ** abs(numbers - each) * (0.8 if rank else 1) * (1 + 0.05 * (numbers < each))
            for rank, each in enumerate(chosen or [0])
        ]
        worth = matches / max(matches.max(), 1e-9) + np.max(nearness, axis=0)
        for number in np.argsort(-worth, kind="stable").tolist():
            if number not in chosen and self._is_shown[number]:
                if chosen and self._sizes[[*chosen, number]].sum() > _WORDS:
                    break
                chosen.append(number)
        return self.passage(chosen)

    def revising(self, claim: str) -> list[int]:
        """Later sentences that announce a change, and that are on the claim's matter."""
        matches = self._matches(content_stems(claim))
        source = int(matches.argmax())
        around = (
            matches + np.convolve(matches * (np.arange(len(matches)) > source), [1, 0, 1])[1:-1] / 2
        )
        found = [
            number
            for number in range(source + 1, len(matches))
            if around[number] > 0 and self._is_shown[number]
            if (cue := _REVISES.search(self.sentences[number]))
            and cue[0].lower() not in claim.lower()
        ]
        return sorted(found, key=lambda number: -around[number])[:_LATER]

    def passage(self, numbers: Iterable[int]) -> str:
        """A sentence from the middle of a speaker's turn gets the speaker's name."""
        chosen = set(numbers)
        return " ".join(
            self._speakers[each] * (each - 1 not in chosen) + self.sentences[each]
            for each in sorted(chosen)
        )

    def _matches(self, words: Iterable[str]) -> Float[np.ndarray, " sentence"]:
        wanted = self._weights.keys() & words
        found = [math.fsum(map(self._weights.__getitem__, wanted & each)) for each in self._stems]
        return np.array(found) * self._is_shown
