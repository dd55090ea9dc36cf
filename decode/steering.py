"""Whether length, focus and avoid do what they are asked, each beside an unsteered control."""

import re
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import tyro

from attaware_jax import Summary
from decode.scores import Scores
from decode.setup import DEFAULT_PREDICTOR, Setup

ROWS, LENGTHS = 64, (30, 60, 100)
OTHER_UNITS = {"words": 50, "sentences": 2}
PRESENT = 0.3  # A sentence is in a summary that has this share of the word pairs that only it has.
_SENTENCE = re.compile(
    r"""\S.*?(?:(?<!\b[A-Z])(?<!\bMr)(?<!\bMrs)(?<!\bDr)[.!?]['"’”]?(?=\s)|$)""", re.S
)
WHOLE = re.compile(r"""(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)\s?[.!?]+['"’”)]*$""")

Span = tuple[int, int]


def word_pairs(text: str) -> set[tuple[str, str]]:
    words = re.findall(r"\w+", text.lower())
    return set(pairwise(words))


def presence(summary: Summary, span: Span) -> float:
    text, (start, end) = summary.document, span
    own = word_pairs(text[start:end]) - word_pairs(text[:start]) - word_pairs(text[end:])
    return len(own & word_pairs(summary.text)) / len(own) if len(own) >= 8 else np.nan


def pick(control: Summary, row: int) -> dict[str, Span | None]:
    """At random, a sentence that the control leaves out and one that it uses."""
    read, random = control.source_spans.max(), np.random.RandomState(row)
    spans = [match.span() for match in _SENTENCE.finditer(control.document) if match.end() <= read]
    absent = [span for span in spans if presence(control, span) < 0.1]
    present = [span for span in spans if presence(control, span) >= PRESENT]
    return {
        wish: choices[random.randint(len(choices))] if choices else None
        for wish, choices in (("focus", absent), ("avoid", present))
    }


def main(
    split: tyro.conf.Positional[Literal["validation", "test"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
    show: bool = False,
) -> None:
    systems: dict[str, dict[str, Any]] = {}
    for length in LENGTHS:
        systems[f"length {length}"] = {"length": length}
        bounds = {"min_length": round(0.85 * length), "max_length": round(1.15 * length) + 1}
        systems[f"beam {length}"] = {"method": "beam"} | bounds
    for unit, length in OTHER_UNITS.items():
        systems[f"length {length} {unit}"] = {"length": length, "length_unit": unit}
    summarizer = setup.summarizer(None)
    scores = Scores(setup.results, f"steering-{split}", DEFAULT_PREDICTOR)
    pairs = setup.pairs("cnn_dailymail", split, ROWS)
    for rows, chunk in scores.chunks(setup, pairs, ["control"]):
        encoded = summarizer.encode([pair.document for pair in chunk])
        controls = summarizer.summarize(encoded)
        picked = list(map(pick, controls, rows))
        wishes = {wish: {wish: [each[wish] for each in picked]} for wish in ("focus", "avoid")}
        found = {"control": controls} | summarizer.compare(encoded, systems | wishes)
        scores.add(rows, chunk, found)
        for name, summaries in found.items():
            for row, summary, control, spans in zip(rows, summaries, controls, picked, strict=True):
                added = set(summary.unsupported) - set(
                    () if name == "control" else control.unsupported
                )
                scores.note(name, row, whole=bool(WHOLE.search(summary.text)), invents=bool(added))
                if (unit := summary.length_unit) in OTHER_UNITS:
                    scores.note(name, row, **{unit: summary.length_reached})
                if span := spans.get(name):
                    scores.note(name, row, presence=100 * presence(summary, span))
                if show:
                    print(
                        f"{row} {name}: {summary}", span and f"<< {summary.document[slice(*span)]}"
                    )


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
