"""The paper's figures. Each function draws on the given axes or on new ones, and returns them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.search.scorers import mean_length_reward

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["budgets", "curves", "departures", "first_departure", "length_rewards"]


def length_rewards(length: float = 60, axes: "Axes | None" = None) -> "Axes":
    """The mean of the shifted and of the naive length reward, for a budget of sum `length`."""
    axes, t = _axes(axes), np.arange(1.0, 2.5 * length)
    naive = np.cumsum(-np.abs(t - length) / length) / t
    shifted = np.asarray(mean_length_reward(t, length))  # type: ignore[arg-type]
    for label, mean in (("−|t − Z/√2 − ½| / Z", shifted), ("−|t − Z| / Z", naive)):
        axes.plot(t, mean, "o-", markevery=[mean.argmax()], label=label)
    axes.axvline(length, color="grey", linestyle=":", label=f"Z = {length:g}")
    return _labelled(axes, "summary length T", "mean reward over 1…T")


def budgets(named: Mapping[str, Any], axes: "Axes | None" = None) -> "Axes":
    """Budgets along the source, such as `{"predicted": a.budget, "oracle": b.budget}`."""
    axes = _axes(axes)
    for name, budget in named.items():
        if budget is None:
            raise AttawareError(f"{name} has no budget. Choose a method that uses one.")
        axes.plot(budget, linewidth=0.9, alpha=0.85, label=f"{name}: {np.sum(budget):.0f} tokens")
    axes.set_yscale("log")  # Attention sinks would flatten everything else.
    return _labelled(axes, "source token", "budget")


def first_departure(summary: Any, baseline: Any) -> int | None:
    """The number, from 1, of the first word at which two summaries differ; None if they do not."""
    pairs = zip([*str(summary).split(), None], [*str(baseline).split(), None], strict=False)
    return next((number for number, (a, b) in enumerate(pairs, start=1) if a != b), None)


def departures(words: Iterable[int | None], axes: "Axes | None" = None) -> "Axes":
    """A histogram of `first_departure` over documents."""
    axes, numbers = _axes(axes), list(words)
    found = [number for number in numbers if number]
    if not found:
        raise AttawareError("No summary departs from its baseline, so there is nothing to draw.")
    shares = 100 * np.bincount(found)[1:] / len(numbers)
    label = f"{len(numbers)} documents, of which {len(numbers) - len(found)} never depart"
    axes.bar(np.arange(len(shares)) + 1, shares, label=label)
    return _labelled(axes, "first word that differs from beam search's", "% of documents")


def curves(
    systems: Mapping[str, Mapping[float, Sequence[float]]],
    xlabel: str,
    ylabel: str = "ROUGE-1",
    axes: "Axes | None" = None,
) -> "Axes":
    """A metric against beam size, time or noise: `{system: {x: (mean, low, high)}}`."""
    axes = _axes(axes)
    for name, points in systems.items():
        x = sorted(points)
        mean, low, high = np.array([points[each] for each in x]).T
        axes.errorbar(x, mean, (mean - low, high - mean), fmt="o-", capsize=3, label=name)
    return _labelled(axes, xlabel, ylabel)


def _axes(axes: "Axes | None") -> "Axes":
    from matplotlib import pyplot

    return axes or pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")[1]


def _labelled(axes: "Axes", xlabel: str, ylabel: str) -> "Axes":
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return axes
