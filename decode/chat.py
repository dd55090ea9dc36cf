"""A chat model: budgets beside plain search, and `length` beside what a prompt alone achieves.

`validation` chooses the settings and the same-length control. `default` and `lengths` try them on
the validation articles that follow, which chose nothing.
"""

from typing import Any, Literal

import tyro

from attaware_jax import METHODS
from decode.report import EXTRA, compare, interval, print_table, share, weighted
from decode.scores import Scores
from decode.setup import Setup, spaced
from decode.steering import WHOLE

MODEL, PREDICTOR = "HuggingFaceTB/SmolLM2-360M-Instruct", "news-smollm2"
ROWS = {"validation": 32, "default": 96, "test": 200, "lengths": 64}
WORDS = (30, 60, 100)
BEAM = {"method": "beam", "beams": 4}
SYSTEMS: dict[str, dict[str, Any]] = {
    "greedy": {"method": "beam"},
    "beam": BEAM,
    "attention": {},
    "oracle": {"budget": "oracle"},
}
RIVALS = {"attention, β = 12": {"beta": 12}, "beam, 65 tokens": BEAM | {"length": 65}}
CONSENSUS = {"consensus": {"method": "consensus"}}
CONTROL = "beam at the budget's length"


def _scores(setup: Setup, name: str) -> Scores:
    return Scores(setup.results / "chat", name, PREDICTOR)


def same_length(setup: Setup) -> dict[str, Any]:
    scores = _scores(setup, "validation")
    if not scores.lines:
        raise SystemExit("Run `python -m decode.chat validation` first.")
    return {CONTROL: BEAM | {"length": round(scores.mean("attention", "tokens"))}}


def quality(setup: Setup, experiment: str) -> None:
    split, first = "validation", 0
    if experiment == "validation":
        systems = SYSTEMS | RIVALS
    elif experiment == "default":
        systems, first = {"beam": BEAM, "attention": {}} | same_length(setup), ROWS["validation"]
    else:
        systems, split = SYSTEMS | same_length(setup), "test"
    pairs = spaced(setup.pairs("cnn_dailymail", split, ROWS[experiment], first))
    scores, summarizer = _scores(setup, experiment), setup.summarizer(None)
    scores.run(setup, summarizer, pairs, systems, first, METHODS)
    for baseline in ("greedy", "beam", CONTROL, "beam, 65 tokens"):
        if baseline in systems:
            compare(scores, list(dict.fromkeys([baseline, *systems])), EXTRA)
    if experiment == "test":
        for row, pair in enumerate(pairs):
            scores.note("attention", row, cnn=pair.is_cnn)
        scores.save()
        for baseline in ("beam", CONTROL):
            weighted(scores, [baseline, "attention"])
        # Last and apart, as it is so slow that it may have fewer rows than the others.
        scores.run(setup, summarizer, pairs, CONSENSUS, methods=METHODS)
        for baseline in ("beam", CONTROL, "attention"):
            compare(scores, [baseline, *CONSENSUS], EXTRA)


def lengths(setup: Setup) -> None:
    systems, asked = dict[str, Any](), {}
    for count in WORDS:
        own = {
            f"length={count}": {"length": count, "length_unit": "words"},
            f"prompt for {count}": {
                "method": "beam",
                "instruction": f"Summarize the text above in {count} words.",
            },
        }
        systems, asked = systems | own, asked | dict.fromkeys(own, count)
    scores, summarizer = _scores(setup, "lengths"), setup.summarizer(None)
    first = ROWS["validation"]
    pairs = spaced(setup.pairs("cnn_dailymail", "validation", ROWS["lengths"], first))
    for rows, chunk in scores.chunks(setup, pairs, list(systems), first):
        found = summarizer.compare([pair.document for pair in chunk], systems)
        scores.add(rows, chunk, found)
        for name, summaries in found.items():
            for row, each in zip(rows, summaries, strict=True):
                miss = 100 * abs(len(each.text.split()) / asked[name] - 1)
                scores.note(name, row, miss=miss, whole=bool(WHOLE.search(each.text)))
    table = [
        [
            name,
            interval(scores.evaluation([name]).mean(name, "miss")),
            share([line["whole"] for line in lines.values()]),
            f"{scores.mean(name):.1f}",
        ]
        for name, lines in scores.lines.items()
    ]
    print_table(["words", "mean miss, %", "ends on a whole sentence", "ROUGE-1"], table)


def main(
    experiment: tyro.conf.Positional[Literal["validation", "default", "test", "lengths"]],
    setup: tyro.conf.OmitArgPrefixes[Setup],
) -> None:
    return lengths(setup) if experiment == "lengths" else quality(setup, experiment)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
