"""Time and peak memory of `attaware summarize` as its input grows, with a tiny model."""

import json
import tempfile
from pathlib import Path

import tyro

from benchmarks.processes import print_header, print_row, run_python
from tests import random_bart, texts


def main(
    rows: tuple[int, ...] = (10_000, 100_000), characters: tuple[int, ...] = (2_500_000, 10_000_000)
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work, text = Path(scratch), " ".join(texts.DOCUMENTS)
        model = random_bart.write(work / "model", decoder_layers=1)

        def measure(count: int, size: int) -> tuple[float, float]:
            with (work / "in.jsonl").open("w") as file:
                for number in range(count):
                    document = f"{number} {text * (1 + size // len(text))}"[:size]
                    file.write(json.dumps({"text": document}) + "\n")
            finished = run_python(
                *("-m", "attaware_jax", "summarize", work / "in.jsonl", "-o", work / "out.jsonl"),
                *("--model", model, "--method", "beam", "--beams", 1, "--max-length", 4),
                "--overwrite",
                ATTAWARE_CACHE=scratch,
            )
            return finished.seconds, 1024 * finished.peak_gib

        for count in (1, 8):  # Fills the compilation cache.
            measure(count, 500)
        print_header("rows", "characters in each", "seconds", "peak MiB")
        for count, size in [(count, 500) for count in rows] + [(1, size) for size in characters]:
            print_row(f"{count:,}", f"{size:,}", *measure(count, size))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
