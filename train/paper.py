"""The paper's full recipes: its 26 M predictor, 50,000 steps, and its decoding settings.

Needs an accelerator. The same command resumes an interrupted run.
"""

from pathlib import Path
from typing import Literal

import tyro

import attaware_jax
from decode.setup import read_pairs

RECIPES = {
    "cnn_dailymail": ("facebook/bart-large-cnn", {"beams": 4, "beta": 12, "gamma": 1.5}),
    "xsum": ("facebook/bart-large-xsum", {"beams": 6, "beta": 4, "gamma": 0}),
}


def main(
    name: Literal["cnn_dailymail", "xsum"],
    output: Path,
    /,
    data: Path | None = None,
    model: str | None = None,
    steps: int | None = None,
    stream: bool = True,
) -> None:
    usual_model, decoding = RECIPES[name]
    model = model or usual_model
    training, validation, test = (
        [pair for pair in read_pairs(data, name, split) if pair.document.strip()]
        for split in ("train", "validation", "test")
    )
    options = {"model": model, "preset": "paper", "steps": steps, "stream": stream}
    print(attaware_jax.train(training, output, validation=validation, **options))

    summarizer = attaware_jax.Summarizer.from_pretrained(model, predictor=output)
    documents, references = zip(*test, strict=True)
    systems = {
        "beam": {"method": "beam", "beams": decoding["beams"]},
        "attention": {"preset": "paper"} | decoding,
    }
    found = summarizer.compare(documents, systems)
    print(attaware_jax.evaluate(found, references, documents=documents))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
