"""The method "supported" beside the default, judged by bart-large-mnli. Needs torch."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal

import tyro

from decode import entailment, selection
from decode.report import compare, interval, print_table
from decode.scores import Scores
from decode.setup import DEFAULT_PREDICTOR, Pair, Setup
from train.news import TUNING_ROWS

Part = Literal["news", "qmsum", "texts"]

_SYSTEMS = ("attention", "supported")


def _documents(setup: Setup, part: Part, texts: Path) -> tuple[list[Pair], list[str | None]]:
    """With a question for each, or None. Plain texts have no reference, so they stand for it."""
    if part == "qmsum":
        rows = selection.questions(setup, "validation")
        return [Pair(r["document"], r["references"][0]) for r in rows], [r["query"] for r in rows]
    if part == "news":
        pairs = setup.pairs("cnn_dailymail", "validation", TUNING_ROWS)
    else:
        paths = sorted(each for each in texts.iterdir() if each.suffix in (".txt", ".md"))
        pairs = [Pair(*[each.read_text(encoding="utf-8")] * 2) for each in paths[: setup.limit]]
    return pairs, [None] * len(pairs)


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup],
    parts: Sequence[Part] = ("news", "qmsum", "texts"),
    texts: Path = Path(__file__).parent / "texts" / "reports",
) -> None:
    load = cache(partial(setup.summarizer, None))
    for part in parts:
        scores = Scores(setup.results / "supported", part, DEFAULT_PREDICTOR)
        pairs, questions = _documents(setup, part, texts)
        for rows, chunk in scores.chunks(setup, pairs, _SYSTEMS):
            about = [questions[row] for row in rows]
            systems = {name: {"method": name, "about": about} for name in _SYSTEMS}
            found = load().compare([pair.document for pair in chunk], systems)
            scores.add(rows, chunk, found)
            for name, summaries in found.items():
                for row, each in zip(rows, summaries, strict=True):
                    text = load().tokenizer.prose(each.document).text
                    judged = entailment.each_entailed(entailment.mnli(), each.text, text)
                    failed = sum(probability < 0.5 for probability in judged)
                    scores.note(name, row, sentences=len(judged), failed=failed)
        print(f"## {part}\n")
        if part != "texts":
            compare(scores, _SYSTEMS)
        counts = [
            " of ".join(
                f"{sum(x[key] for x in lines.values()):g}" for key in ("failed", "sentences")
            )
            for lines in map(scores.lines.__getitem__, _SYSTEMS)
        ]
        change = interval(scores.evaluation(_SYSTEMS).difference("supported", "failed"))
        print_table(["not entailed", *_SYSTEMS, "change a summary"], [["", *counts, change]])


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
