"""A new domain with the summariser frozen: XSum and SciTLDR, on their test splits."""

from pathlib import Path

import tyro

from decode.baselines import STYLES
from decode.scores import Scores
from decode.setup import Setup

ROWS = 300


def main(setup: tyro.conf.OmitArgPrefixes[Setup], trained: Path) -> None:
    """`trained` is the output of `python -m train.styles`."""
    settings, summarizer = setup.settings(), setup.summarizer()
    for name, style in STYLES.items():
        systems = {"beam": {"method": "beam"}} | settings[name]
        for label, folder in (("adapted on 200", f"{style}-200"), ("adapted on all", style)):
            systems[label] = {"style": str(trained / folder)}
        Scores(setup.results, f"{name}-test").run(
            setup, summarizer, setup.pairs(name, "test", ROWS), systems
        )


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
