"""Draws a predicted budget beside the oracle's, along the example article (the paper's fig. 5)."""

from pathlib import Path

import tyro

from attaware_jax import plots
from decode.setup import FIGURES, Setup

ARTICLE = Path(__file__).parents[1] / "examples" / "article.txt"
REFERENCE = (
    "The Skerrow ferry will run on batteries from next spring, after sixty years of diesel. "
    "The new boat costs 11.4 million pounds and will be charged from the island's own turbines. "
    "Fishermen say that its charging tower will take their only sheltered berth."
)


def main(setup: tyro.conf.OmitArgPrefixes[Setup], figures: Path = FIGURES) -> None:
    systems = {"predicted": {}, "oracle": {"budget": "oracle"}}
    found = setup.summarizer().compare(ARTICLE.read_text(), systems, reference=REFERENCE)
    figures.mkdir(parents=True, exist_ok=True)
    axes = plots.budgets({name: summary.budget for name, summary in found.items()})
    axes.figure.savefig(figures / "budgets.png")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
