"""ROUGE of each method with the shipped predictor, and of narrower precisions.

The same command resumes an interrupted run.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from attaware_jax import Summarizer, evaluate
from attaware_jax.data.input import InputOptions
from attaware_jax.data.reader import Row, open_table
from attaware_jax.evaluation.report import estimate
from attaware_jax.files import write_atomically
from attaware_jax.options import Precision

_CHUNK = 100
SYSTEMS: dict[str, dict[str, Any]] = {
    "beam": {"method": "beam"},
    "attention": {},
    "oracle": {"budget": "oracle"},
}


def decode(
    precision: Precision, rows: list[Row], counts: dict[str, int], work: Path
) -> dict[str, list[dict[str, Any]]]:
    """Each system on its first so many rows. A document is encoded once for all of them."""
    summarizer = Summarizer.from_pretrained(precision=precision)
    found: dict[str, list[dict[str, Any]]] = {name: [] for name in counts}
    for start in range(0, len(rows), _CHUNK):
        encoded = None
        for name, count in counts.items():
            chunk = rows[:count][start : start + _CHUNK]
            path = work / f"{name}-{precision}-{start}-{len(chunk)}.json"
            if chunk and not path.exists():
                encoded = encoded or summarizer.encode(
                    [row.document for row in rows[start : start + _CHUNK]]
                )
                options = SYSTEMS[name]
                if options.get("budget") == "oracle":
                    options = options | {"reference": [row.reference for row in chunk]}
                summaries = summarizer.summarize(encoded[: len(chunk)], **options)
                results = [{"text": each.text, "tokens": len(each.tokens)} for each in summaries]
                write_atomically(path, json.dumps(results).encode())
            found[name] += json.loads(path.read_text()) if chunk else []
    return found


def report(rows: list[Row], systems: dict[str, list[dict[str, Any]]]) -> None:
    count = min(map(len, systems.values()))
    texts = {name: [each["text"] for each in found[:count]] for name, found in systems.items()}
    references, documents = zip(
        *((row.reference, row.document) for row in rows[:count]), strict=True
    )
    print(evaluate(texts, references, documents=documents))
    for name, found in systems.items():
        tokens = estimate(np.array([each["tokens"] for each in found[:count]]))
        print("{}: {:.1f} [{:.1f}, {:.1f}] tokens".format(name, *tokens))
    print(flush=True)


def main(
    articles: Path,
    work: Path,
    /,
    count: int = 200,
    oracle_count: int = 64,
    narrow: tuple[Precision, ...] = ("int8",),
) -> None:
    with open_table(str(articles), InputOptions(limit=count), needs_reference=True) as table:
        rows = list(table)
    found = decode(
        "float32", rows, {"beam": count, "attention": count, "oracle": oracle_count}, work
    )
    report(rows, {name: found[name] for name in ("beam", "attention")})
    report(rows, {name: found[name] for name in ("beam", "oracle")})
    for precision in narrow:
        other = decode(precision, rows, {"attention": count}, work)
        report(
            rows,
            {"attention float32": found["attention"], f"attention {precision}": other["attention"]},
        )


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
