"""Long documents beside their first window, and `about=` on meetings."""

import random
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Literal

import tyro

from attaware_jax import Collection, Summarizer, __version__
from attaware_jax.selection import About, Document
from decode.report import compare, interval, print_table, share
from decode.scores import Scores
from decode.setup import DEFAULT_PREDICTOR, Pair, Setup

Part = Literal["scisummnet", "multi_news", "qmsum"]
Load = Callable[[], Summarizer]


def long_documents(setup: Setup, load: Load, name: str, split: str, length: int) -> None:
    """The rows that outrun a window. Several stories are a `Collection`."""
    scores = Scores(setup.results / "selection", f"{name}-{split}", DEFAULT_PREDICTOR)
    scores.pin("length", length)
    rows = setup.rows(name, split)
    every = (
        Pair(row.get("document") or Collection(row["documents"]), row["summary"]) for row in rows
    )
    pairs = [pair for pair in every if load().tokenizer.read(pair.document).cut][: setup.limit]
    for numbers, chunk in scores.chunks(setup, pairs, ["first window", "selected"]):
        documents = [pair.document for pair in chunk]
        first = load().summarize(list(map(str, documents)), length=length, windows=False)
        found = {"first window": first, "selected": load().summarize(documents, length=length)}
        scores.add(numbers, chunk, found)
    compare(scores, list(scores.lines), ("tokens", "unsupported"))


def questions(setup: Setup, split: str) -> list[dict[str, Any]]:
    """Shuffled, each with its meeting, and a meeting of another domain that has no answer."""
    meetings, draw, found = setup.rows("qmsum", split), random.Random(0), []
    for meeting in meetings:
        others = [each for each in meetings if _domain(each) != _domain(meeting)]
        own = {"document": meeting["document"]}
        found += [q | own | {"other": draw.choice(others)["document"]} for q in meeting["queries"]]
    draw.shuffle(found)
    return found[: setup.limit]


def _domain(meeting: dict[str, Any]) -> int:
    """Research, product design or parliament."""
    return meeting["id"].startswith("B") + 2 * meeting["id"].startswith(("ES", "IS", "TS"))


def marked_share(read: Sequence[Any], marked: Sequence[Any]) -> float:
    inside = sum(max(min(b, d) - max(a, c), 0) for a, b in read for c, d in marked)
    return 100 * min(inside / max(sum(end - start for start, end in read), 1), 1)


def meetings(setup: Setup, load: Load, split: str) -> None:
    scores = Scores(setup.results / "selection", f"qmsum-{split}", DEFAULT_PREDICTOR)
    table = questions(setup, split)
    pairs = [Pair(row["document"], row["references"][0]) for row in table]
    for numbers, chunk in scores.chunks(setup, pairs, [__version__]):
        asked = [table[number]["query"] for number in numbers]
        summaries = load().summarize([pair.document for pair in chunk], about=asked)
        scores.add(numbers, chunk, {__version__: summaries})
        for number, summary in zip(numbers, summaries, strict=True):
            row = table[number]
            elsewhere = About(row["query"])(Document.of(load().tokenizer, row["other"]))
            refusals = {"refused": not summary.text, "refused_elsewhere": not elsewhere}
            marked = marked_share(summary.read, row["spans"])
            scores.note(__version__, number, marked=marked, **refusals)
    compare(scores, list(scores.lines), ("tokens", "marked"))
    rows = [
        [
            name,
            interval(scores.evaluation([name]).mean(name, "marked")),
            *(
                share([x[key] > 0 for x in lines.values()])
                for key in ("refused", "refused_elsewhere")
            ),
        ]
        for name, lines in scores.lines.items()
    ]
    print_table(["", "marked, %", "refused", "refused in another domain"], rows)


def main(
    setup: tyro.conf.OmitArgPrefixes[Setup],
    parts: Sequence[Part] = ("scisummnet", "multi_news", "qmsum"),
    split: Literal["validation", "test"] = "validation",
    length: int = 125,
) -> None:
    load = cache(partial(setup.summarizer, None))
    for part in parts:
        print(f"## {part}\n")
        if part == "qmsum":
            meetings(setup, load, split)
        else:
            long_documents(setup, load, part, split, length)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
