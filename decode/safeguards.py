"""What the safeguards, lengths and `about=` achieve, on validation data."""

import gzip
import json
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal

import tyro

from attaware_jax import Summarizer
from decode import entailment
from decode.report import compare, interval, print_table, share
from decode.scores import Scores, Systems
from decode.setup import Pair, Setup

Part = Literal["news", "xsum", "lengths", "about"]
Load = Callable[[], Summarizer]

TUNING_ROWS, COUNTED_ROWS, JUDGED_ROWS, LENGTH_ROWS = 200, 500, 100, 32
XSUM_ROWS = range(64, 190)  # The first 64 chose β.
STYLE, RANKING = "xsum", "news2"
LENGTHS = {"words": (25, 50, 80), "sentences": (1, 2, 4)}
BEAM, EARLIER = {"method": "beam"}, {"safeguards": []}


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
    compare(scores, names[1:])
    judged = copy(scores)
    judged.lines = {
        name: {row: line for row, line in lines.items() if "entailed" in line}
        for name, lines in scores.lines.items()
    }
    against = [judged.evaluation(names), judged.evaluation(names[1:])]
    for name, lines in scores.lines.items():
        changes = (
            interval(each.difference(name, "entailed")) if name in list(each.scores)[1:] else ""
            for each in against
        )
        unsupported = share([line["unsupported"] > 0 for line in lines.values()])
        rows.append([name, unsupported, interval(against[0].mean(name, "entailed")), *changes])
    print_table(["", "unsupported", "entailed, %", *(f"over {name}" for name in names[:2])], rows)


def news(setup: Setup, load: Load) -> None:
    scores, pairs = _scores(setup, "news"), setup.pairs("cnn_dailymail", "validation", COUNTED_ROWS)
    if lacking := min(COUNTED_ROWS, setup.limit or COUNTED_ROWS) - len(pairs):
        pairs += setup.pairs("cnn_dailymail", "validation_extra", lacking)
    _run(setup, load, scores, pairs[:TUNING_ROWS], {"beam": BEAM, "0.1": EARLIER, "0.2": {}})
    _run(setup, load, scores, pairs[:TUNING_ROWS], {"ranked": {"style": RANKING}})
    _run(setup, load, scores, pairs, {"beam": BEAM, "0.2": {}})
    _report_invention(scores)


def xsum(setup: Setup, load: Load) -> None:
    scores, style = _scores(setup, "xsum"), {"style": STYLE}
    systems = {"beam": BEAM, "0.1": style | EARLIER, "0.2": style}
    pairs = setup.pairs("xsum", "validation", XSUM_ROWS.stop, XSUM_ROWS.start)[XSUM_ROWS.start :]
    _run(setup, load, scores, pairs, systems)
    _report_invention(scores)


def lengths(setup: Setup, load: Load) -> None:
    systems = {
        f"{count} {unit}": {"length": count, "length_unit": unit}
        for unit, counts in LENGTHS.items()
        for count in counts
    }
    scores, rows = _scores(setup, "lengths"), []
    _run(setup, load, scores, setup.pairs("cnn_dailymail", "validation", LENGTH_ROWS), systems)
    for name, lines in scores.lines.items():
        exact = share([line["miss"] == 0 for line in lines.values()])
        miss = interval(scores.evaluation([name]).mean(name, "miss"))
        rows.append([name, miss, exact, f"{scores.mean(name):.1f}"])
    print_table(["asked", "mean miss, %", "exact", "ROUGE-1"], rows)


def topic_rows(setup: Setup, half: int) -> list[dict[str, Any]]:
    """Every other article of MACSum with its topics. Half 0 chose the design."""
    if setup.data is None:
        raise SystemExit("MACSum is not on the hub. Pass --data.")
    with gzip.open(setup.data / "macsum" / "validation.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    articles = list(dict.fromkeys(row["document"] for row in rows))[half::2]
    return [row for row in rows if row["document"] in articles][: setup.limit]


def about(setup: Setup, load: Load) -> None:
    scores, table = _scores(setup, "about"), topic_rows(setup, half=1)
    pairs = [Pair(row["document"], row["summary"]) for row in table]
    for rows, chunk in scores.chunks(setup, pairs, ["without", "about"]):
        systems = {"without": {}, "about": {"about": [table[row]["topic"] for row in rows]}}
        scores.add(rows, chunk, load().compare([pair.document for pair in chunk], systems))
    compare(scores, ["without", "about"], ("tokens", "unsupported"))


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup],
    parts: Sequence[Part] = ("news", "xsum", "lengths", "about"),
) -> None:
    setup = replace(setup, predictor=setup.predictor or "news")  # Only the safeguards may differ.
    load = cache(partial(setup.summarizer, is_guarded=True))
    for part in parts:
        print(f"## {part}\n")
        {"news": news, "xsum": xsum, "lengths": lengths, "about": about}[part](setup, load)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
