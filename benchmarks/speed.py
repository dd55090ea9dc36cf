"""Runs attaware, transformers and CTranslate2 in turn on the same articles, and prints tables."""

import importlib.util
import json
import os
import platform
import re
import statistics
import tempfile
import timeit
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from benchmarks.processes import ROOT, Finished, print_header, print_row, run_python
from benchmarks.systems import Setup

Part = Literal["throughput", "scorer", "first", "memory", "phases"]
_FIXED_LENGTH = 64


@dataclass(frozen=True)
class Benchmark:
    """With no articles, it uses random weights at the real shapes and needs no download."""

    articles: tyro.conf.Positional[Path | None] = None
    """Any file that `attaware summarize` reads."""
    count: int = 32
    parts: tuple[Part, ...] = ("throughput", "scorer", "first", "memory", "phases")
    only: str = ""
    """A regular expression that chooses systems, such as 'attaware|int8'."""
    transformers_batches: tuple[int, ...] = (1, 4)
    """On a CPU it gets the best of these, each tried on as many articles as the largest holds."""
    ctranslate2_batches: tuple[int, ...] = (8, 32)
    """Likewise."""
    repeats: int = 3
    """Of the short measurements."""
    tiny: bool = False
    """Tiny random weights, to check the benchmark itself."""
    work: Path | None = None
    """Keeps converted and random models between runs."""


class Run:
    def __init__(self, benchmark: Benchmark, work: Path) -> None:
        self.benchmark, self.work = benchmark, work
        # In another process, as JAX would keep hold of the GPU.
        request = asdict(benchmark) | {
            "articles": benchmark.articles and str(benchmark.articles.resolve()),
            "work": str(work),
        }
        found = run_python("-m", "benchmarks.workload", request=request).result
        self.texts, self.device_name = found.pop("texts"), found.pop("device_name")
        threads = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        self.setup = Setup(system="attaware-beam", work=str(work), threads=threads or 1, **found)

    def contenders(self) -> list[Setup]:
        usual = self.setup.precision
        wanted = [
            ("attaware-beam", usual),
            ("transformers", usual),
            ("ctranslate2", usual),
            ("ctranslate2", "int8"),
            ("attaware-beam", "int8"),
            ("attaware-attention", usual),
        ]
        needs = {"ctranslate2": ["ctranslate2", "torch"], "transformers": ["torch"]}
        return [
            replace(self.setup, system=system, precision=precision)
            for system, precision in wanted
            if all(map(importlib.util.find_spec, needs.get(system, [])))
            and re.search(self.benchmark.only, f"{system} {precision}")
        ]

    def task(self, name: str, setup: Setup, **request: Any) -> Finished:
        return run_python(
            "-m", "benchmarks.systems", name, request={"setup": asdict(setup)} | request
        )

    def command(self, setup: Setup, path: Path, cache: str) -> Finished:
        values = {"method": setup.system.removeprefix("attaware-"), "model": setup.model}
        values |= {"precision": setup.precision, "predictor": setup.predictor} | setup.lengths
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value]
        return run_python("-m", "attaware_jax", "summarize", path, *flags, ATTAWARE_CACHE=cache)

    def throughput(self) -> None:
        names = "system|batch|s an article|articles/s|tokens/s|peak GiB|same tokens|NumPy GFLOP/s"
        print_header(*names.split("|"))
        first = None
        for setup in self.contenders():
            is_ours = setup.system.startswith("attaware")
            on_cpu = [getattr(self.benchmark, f"{setup.system}_batches", [None])]
            for sizes in on_cpu if setup.device == "cpu" else [[1], [32]]:
                before = _matrix_speed()
                try:
                    finished = self.task("throughput", setup, texts=self.texts, batch_sizes=sizes)
                except RuntimeError as error:
                    if is_ours:
                        raise
                    print_row(_label(setup), f"failed: {str(error).splitlines()[-1]}")
                    continue
                result, count = finished.result, len(self.texts)
                (self.work / f"{_label(setup)}.json").write_text(json.dumps(result))
                seconds, tokens, first = (
                    result["seconds"],
                    result["tokens"],
                    first or result["tokens"],
                )
                same = sum(a == b for a, b in zip(first, tokens, strict=True))
                rates = seconds / count, count / seconds, sum(map(len, tokens)) / seconds
                batch = result["batch_size"] or "default"
                drift = f"{before:.0f}, {_matrix_speed():.0f}"
                print_row(_label(setup), batch, *rates, finished.peak_gib, f"{same}/{count}", drift)

    def scorer(self) -> None:
        setup, texts = replace(self.setup, length=_FIXED_LENGTH), self.texts[:8]
        seconds = self.task("scorer_cost", setup, texts=texts, rounds=self.benchmark.repeats).result
        ratios = [a / b for a, b in zip(seconds["beam"], seconds["attention"], strict=True)]
        print(f"\nAttention over beam, tokens/s at {_FIXED_LENGTH} tokens each: {_spread(ratios)}")

    def first(self) -> None:
        print_header("first summary, whole process", "cold s", "warm s")
        path = ROOT / "examples" / "article.txt"
        for setup in self.contenders():
            with tempfile.TemporaryDirectory() as cache:
                cold, *warm = (
                    self.command(setup, path, cache).seconds
                    if setup.system.startswith("attaware")
                    else self.task("first_summary", setup, texts=[path.read_text()]).seconds
                    for _ in range(1 + self.benchmark.repeats)
                )
            print_row(_label(setup), cold, _spread(warm))

    def memory(self) -> None:
        path = self.work / "long.jsonl"
        rows = (
            {"text": " ".join(self.texts[start % len(self.texts) :] + self.texts * 8)[:20_000]}
            for start in range(8)
        )
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        with tempfile.TemporaryDirectory() as cache:
            peak = self.command(
                replace(self.setup, system="attaware-attention"), path, cache
            ).peak_gib
        print(f"\nPeak host memory for 8 articles that fill the window, from cold: {peak:.2f} GiB")

    def phases(self) -> None:
        print(run_python("-m", "benchmarks.phases", "--name", self.setup.model).output, end="")
        print(run_python("-m", "benchmarks.train_step", self.setup.model).output, end="")

    def describe(self) -> None:
        info = Path("/proc/cpuinfo")
        found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
        packages = filter(importlib.util.find_spec, ("jax", "torch", "transformers", "ctranslate2"))
        print(
            f"{len(self.texts)} articles on {self.device_name}; {self.setup.threads} threads of "
            f"{found[1] if found else platform.processor()}; "
            + ", ".join(f"{name} {metadata.version(name)}" for name in packages)
        )


def _matrix_speed() -> float:
    """Measured before and after each system, to show whether a shared machine has drifted."""
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / statistics.median(timeit.repeat(lambda: matrix @ matrix, number=1)) / 1e9


def _label(setup: Setup) -> str:
    return f"{setup.system} {setup.precision}"


def _spread(values: list[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def main(benchmark: Benchmark) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        kind = "real" if benchmark.articles else "tiny" if benchmark.tiny else "random"
        run = Run(benchmark, Path(benchmark.work or scratch, kind).resolve())
        run.describe()
        for part in benchmark.parts:
            getattr(run, part)()


if __name__ == "__main__":
    main(tyro.cli(Benchmark, description=__doc__))
