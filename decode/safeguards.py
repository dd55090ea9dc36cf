"""Invention and asked lengths under the default method, on validation data.

A release's scores stand under its version, so that it is paired with earlier ones.
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, partial
from typing import Literal

import tyro

from attaware_jax import Summarizer, __version__
from decode import entailment
from decode.report import compare, interval, print_table, share
from decode.scores import Scores, Systems
from decode.setup import Pair, Setup, read_pairs
from train import news as recipe

Part = Literal["news", "lengths"]
Load = Callable[[], Summarizer]

UNSEEN_ROWS, JUDGED_ROWS, LENGTH_ROWS = 400, 100, 32
LENGTHS = {"words": (25, 50, 80), "sentences": (1, 2, 4), "tokens": (30, 60, 100)}


def _scores(setup: Setup, name: str) -> Scores:
    return Scores(setup.results / "safeguards", name)


def _run(setup: Setup, load: Load, scores: Scores, pairs: Sequence[Pair], systems: Systems) -> None:
    for name, options in systems.items():
        scores.pin(f"system {name}", options)
    for rows, chunk in scores.chunks(setup, pairs, list(systems)):
        found = load().compare([pair.document for pair in chunk], systems)
        scores.add(rows, chunk, found)
        for name, summaries in found.items():
            for row, each in zip(rows, summaries, strict=True):
                if each.length_asked:
                    miss = abs(each.length_reached / each.length_asked - 1)
                    scores.note(name, row, miss=100 * miss)
                elif row < JUDGED_ROWS:
                    judged = entailment.entailed(entailment.mnli(), each.text, each.document)
                    scores.note(name, row, entailed=100 * judged)


def _report_invention(scores: Scores) -> None:
    names, rows = list(scores.lines), []
    compare(scores, names)
    judged = copy(scores)
    judged.lines = {
        name: {row: line for row, line in lines.items() if "entailed" in line}
        for name, lines in scores.lines.items()
    }
    entailed = judged.evaluation(names)
    for name, lines in scores.lines.items():
        unsupported = share([line["unsupported"] > 0 for line in lines.values()])
        change = interval(entailed.difference(name, "entailed")) if name != names[0] else ""
        rows.append([name, unsupported, interval(entailed.mean(name, "entailed")), change])
    print_table(["", "unsupported", "entailed, %", f"over {names[0]}"], rows)


def unseen(setup: Setup) -> list[Pair]:
    """The tuning articles, and then those of validation_extra that `news2` did not learn from."""
    seen, extra = (
        set(recipe.training_pairs(setup.data)),
        read_pairs(setup.data, "cnn_dailymail", "validation_extra"),
    )
    pairs = setup.pairs("cnn_dailymail", "validation", recipe.TUNING_ROWS)
    return [*pairs, *(pair for pair in extra if pair not in seen)][: setup.limit or UNSEEN_ROWS]


def news(setup: Setup, load: Load) -> None:
    scores = _scores(setup, "news")
    _run(setup, load, scores, unseen(setup), {__version__: {}})
    _report_invention(scores)


def lengths(setup: Setup, load: Load) -> None:
    systems = {
        f"{count} {unit}, {__version__}": {"length": count, "length_unit": unit}
        for unit, counts in LENGTHS.items()
        for count in counts
    }
    scores, rows = _scores(setup, "lengths"), []
    _run(setup, load, scores, setup.pairs("cnn_dailymail", "validation", LENGTH_ROWS), systems)
    for name, lines in sorted(scores.lines.items()):
        exact = share([line["miss"] == 0 for line in lines.values()])
        miss = interval(scores.evaluation([name]).mean(name, "miss"))
        rows.append([name, miss, exact, f"{scores.mean(name):.1f}"])
    print_table(["asked", "mean miss, %", "exact", "ROUGE-1"], rows)


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup],
    parts: Sequence[Part] = ("news", "lengths"),
) -> None:
    load = cache(partial(setup.summarizer, None))
    for part in parts:
        print(f"## {part}\n")
        {"news": news, "lengths": lengths}[part](setup, load)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
