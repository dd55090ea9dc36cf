"""Prints the tables and draws the figures, from whatever per-article scores there are."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from scipy import stats

from attaware_jax import plots
from decode import headline, networks, paper, steering
from decode.baselines import OTHERS, SAME
from decode.scores import Scores
from decode.setup import FIGURES, RESULTS

OFFICIAL_CNN_SHARE = 0.095
ROUGES = ("rouge1", "rouge2", "rougeLsum")
EXTRA = ("tokens", "unsupported")
_COLUMNS = ("ROUGE-1 / 2 / Lsum", "Δ 1", "Δ 2", "Δ Lsum")


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    print()


def interval(estimate: Sequence[float]) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(*estimate)


def change(estimate: Sequence[float]) -> str:
    return "{:+.2f} [{:+.2f}, {:+.2f}]".format(*estimate)


def compare(scores: Scores, systems: Sequence[str], extra: Sequence[str] = ("tokens",)) -> None:
    """Each system against the first, on the rows that all of them have."""
    first, *others = [name for name in systems if name in scores.lines] or [None]
    if not others:
        return
    found = scores.evaluation([first, *others])
    rows = [
        [
            name,
            " / ".join(f"{values[metric].mean():.2f}" for metric in ROUGES),
            *(change(found.difference(name, metric)) * (name != first) for metric in ROUGES),
            *(interval(found.mean(name, metric)) for metric in extra),
        ]
        for name, values in found.scores.items()
    ]
    count = len(found.scores[first]["rouge1"])
    print_table([f"{count} articles", *_COLUMNS, *extra], rows)


def weighted(scores: Scores, systems: Sequence[str]) -> None:
    """Each against the first at the official share of CNN stories, which are resampled apart."""
    first, *others = systems
    if set(systems) - scores.lines.keys():
        return
    found, numbers = scores.evaluation(systems).scores, scores.shared_rows(systems)
    lines = (each for rows in scores.lines.values() for each in rows.items())
    cnn_rows = {row for row, line in lines if line.get("cnn")}
    is_cnn = np.array([row in cnn_rows for row in numbers])
    if min(is_cnn.sum(), (~is_cnn).sum()) < 2:
        return

    def mix(cnn: np.ndarray, other: np.ndarray, axis: int = -1) -> Any:
        return OFFICIAL_CNN_SHARE * cnn.mean(axis) + (1 - OFFICIAL_CNN_SHARE) * other.mean(axis)

    def mean(values: np.ndarray) -> float:
        return mix(values[is_cnn], values[~is_cnn])

    def estimate(values: np.ndarray) -> tuple[float, ...]:
        parts, seeded = (values[is_cnn], values[~is_cnn]), np.random.RandomState(0)
        drawn = stats.bootstrap(parts, mix, method="percentile", random_state=seeded)
        return mean(values), *drawn.confidence_interval

    rows = [
        [
            name,
            " / ".join(f"{mean(own[metric]):.2f}" for metric in ROUGES),
            *(
                change(estimate(own[metric] - found[first][metric])) if name in others else ""
                for metric in ROUGES
            ),
            *(interval(estimate(own[metric])) for metric in EXTRA),
        ]
        for name, own in found.items()
    ]
    print_table([f"{len(numbers)} articles, weighted", *_COLUMNS, *EXTRA], rows)


def headline_results(scores: Scores) -> None:
    weighted(scores, list(headline.SYSTEMS))
    weighted(scores, [headline.CONTROL, headline.DEFAULT])
    compare(scores, list(headline.SYSTEMS), EXTRA)


def paper_results(scores: Scores, figures: Path) -> None:
    three = ["beam", SAME, "attention"]
    compare(scores, three, ("rouge1_precision", "rouge1_recall", *EXTRA))
    compare(scores, [SAME, "attention"])
    for baseline in ("beam", SAME):
        weighted(scores, [baseline, "attention"])
    corrupted = list(paper.corruptions(np.ones(1), 0))
    table = list(dict.fromkeys([*three, *OTHERS, *paper.TABLE]))
    compare(scores, table, ("novel_words", *EXTRA))
    if "oracle" in scores.lines:
        oracle = scores.evaluation(["oracle"])
        cells = [
            interval(oracle.mean("oracle", key)) for key in ("budget", "reference_novel_words")
        ]
        print_table(["", "tokens", "novel_words"], [["references", *cells]])
    parts = ("rouge1_precision", "rouge1_recall", *EXTRA)
    compare(scores, ["beam with no minimum", "XSum style"], parts)
    compare(scores, ["attention", *corrupted])

    departures = [int(line["departure"]) for line in scores.lines["attention"].values()]
    print(f"Departs at the first word: {share([word == 1 for word in departures])}")
    print(f"Never departs: {share([word == 0 for word in departures])}\n")
    plots.departures(departures).figure.savefig(figures / "departures.png")
    names = {
        (system, k): system if k == 4 else f"{system}, K = {k}"
        for system in paper.SWEPT
        for k in (4, *paper.BEAM_SIZES)
    }
    if scores.lines.keys() >= set(names.values()):
        found, curves = scores.evaluation(list(names.values())), {}
        for (system, k), name in names.items():
            curves.setdefault(system, {})[k] = found.mean(name)
        for system in paper.SWEPT:
            compare(scores, [names[system, k] for k in sorted(curves[system])])
        plots.curves(curves, "beam size").figure.savefig(figures / "beam-sizes.png")


def share(hits: Sequence[Any]) -> str:
    low, high = stats.binomtest(int(sum(hits)), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits):.0f} of {len(hits)} [{low:.0%}, {high:.0%}]"


def steering_results(scores: Scores) -> None:
    def column(system: str, metric: str) -> list[float]:
        return [line[metric] for line in scores.lines[system].values() if metric in line]

    def length_row(asked: int, unit: str, name: str) -> list[Any]:
        found = scores.evaluation([name])
        found.scores[name]["miss"] = 100 * np.abs(found.scores[name][unit] / asked - 1)
        shares = (share(column(name, metric)) for metric in ("whole", "invents"))
        miss = interval(found.mean(name, "miss"))
        return [asked, name, miss, *shares, f"{scores.mean(name):.1f}"]

    rows = [
        length_row(length, "tokens", name)
        for length in steering.LENGTHS
        for name in (f"length {length}", f"beam {length}", "control")
    ]
    for unit, length in steering.OTHER_UNITS.items():
        rows.append(length_row(length, unit, f"length {length} {unit}"))
    print_table(["asked", "system", "miss, %", "whole sentence", "unsupported", "ROUGE-1"], rows)
    rows = []
    for name in ("focus", "avoid"):
        lines = [line for line in scores.lines[name].values() if "presence" in line]
        works = [
            (line["presence"] >= 100 * steering.PRESENT) == (name == "focus") for line in lines
        ]
        if lines:
            rows.append([name, share(works), share([line["invents"] for line in lines])])
    print_table(["wish", "granted", "adds an unsupported name or number"], rows)


def main(results: Path = RESULTS, figures: Path = FIGURES) -> None:
    figures.mkdir(parents=True, exist_ok=True)
    plots.length_rewards().figure.savefig(figures / "length-rewards.png")
    for path in sorted(results.glob("*.csv")):
        print(f"## {path.stem}\n")
        scores = Scores(results, path.stem)
        if path.stem == headline.NAME:
            headline_results(scores)
        elif path.stem == paper.NAME:
            paper_results(scores, figures)
        elif path.stem == networks.NAME:
            weighted(scores, list(networks.SYSTEMS))
            compare(scores, list(networks.SYSTEMS), EXTRA)
        elif path.stem.startswith("steering"):
            steering_results(scores)
        else:
            compare(scores, sorted(scores.lines, key=lambda name: name != "beam"), EXTRA)
            if "adapted on all" in scores.lines:
                compare(scores, [SAME, "adapted on 200", "adapted on all"], ("novel_words",))


def by_document(statistic: Callable[..., Any], documents: np.ndarray, *columns: np.ndarray) -> str:
    """With an interval from resampling documents, as one's sentences are alike."""
    groups = [np.flatnonzero(documents == each) for each in np.unique(documents)]
    draws = np.random.RandomState(0).randint(len(groups), size=(2000, len(groups)))
    picks = (np.concatenate([groups[each] for each in draw]) for draw in draws)
    found = [statistic(*(column[pick] for column in columns)) for pick in picks]
    low, high = np.nanpercentile(found, [2.5, 97.5])
    return f"{statistic(*columns):.3f} [{low:.3f}, {high:.3f}]"


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
