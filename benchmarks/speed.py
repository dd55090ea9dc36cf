"""Runs attaware, transformers and CTranslate2 in turn on the same articles, and prints tables."""

import importlib.util
import operator
import os
import platform
import re
import statistics
import tempfile
import timeit
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from itertools import groupby, product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from attaware_jax.models.choices import DEFAULT_MODEL
from benchmarks.processes import (
    ROOT,
    Finished,
    converse,
    print_header,
    print_row,
    run_python,
    spread,
)
from benchmarks.systems import Setup

Part = Literal["throughput", "scorer", "cite", "first", "growth", "phases"]
_FIXED_LENGTH = 64
_SLOW = ("transformers", "attaware-consensus")
_GROWTH = 10  # Times as many articles.


@dataclass(frozen=True)
class Benchmark:
    """With no articles, it uses random weights at the real shapes and needs no download."""

    articles: tyro.conf.Positional[Path | None] = None
    """Any file that `attaware summarize` reads."""
    model: str = DEFAULT_MODEL
    """For the articles. Each needs a --work folder of its own."""
    count: int = 32
    parts: tuple[Part, ...] = ("throughput", "scorer", "cite", "first", "growth", "phases")
    only: str = ""
    """A regular expression that chooses systems, such as 'attaware|int8'."""
    transformers_batches: tuple[int, ...] = (1, 4)
    """The first round tries each, and the later ones keep the best."""
    ctranslate2_batches: tuple[int, ...] = (8, 32)
    """Likewise."""
    rounds: int = 3
    slow_rounds: int = 3
    """How many of them transformers and consensus, the slowest by far, take part in."""
    max_length: int | None = None
    """In place of the checkpoint's, to make `growth` quicker."""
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
            "count": _GROWTH * benchmark.count,
            "has_peers": bool({"throughput", "first"} & set(benchmark.parts)),
        }
        found = run_python("-m", "benchmarks.workload", request=request).result
        self.many_texts, self.device_name = found.pop("texts"), found.pop("device_name")
        self.texts = self.many_texts[: benchmark.count]
        threads = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        self.setup = Setup(system="attaware-beam", work=str(work), threads=threads or 1, **found)

    def contenders(self) -> list[Setup]:
        usual = self.setup.precision
        wanted = [
            ("attaware-attention", usual),
            ("attaware-beam", usual),
            ("ctranslate2", usual),
            ("attaware-consensus", usual),
            ("transformers", usual),
            ("attaware-attention", "int8"),
            ("attaware-beam", "int8"),
            ("ctranslate2", "int8"),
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
        """One precision at a time, so that few models are in memory."""
        for _, group in groupby(self.contenders(), lambda setup: setup.precision):
            passes = self._take_turns(list(group))
            names = "system|batch|s an article|times the first's|peak GiB|beam search's tokens"
            print_header(*names.split("|"))
            first = next(iter(passes.values()))
            beam = next((v for k, v in passes.items() if k.system == "attaware-beam"), None)
            for setup, own in passes.items():
                count, pairs = len(self.texts), zip(first, own, strict=False)
                same = beam and sum(map(operator.eq, beam[0]["tokens"], own[0]["tokens"]))
                print_row(
                    _label(setup),
                    own[0]["batch"] or "default",
                    spread([each["seconds"] / count for each in own]),
                    spread([b["seconds"] / a["seconds"] for a, b in pairs]),
                    own[0]["gib"],
                    f"{same}/{count}" if beam else "",
                )

    def _take_turns(self, setups: list[Setup]) -> dict[Setup, list[dict[str, Any]]]:
        """Each system's passes. The order reverses from round to round, against drift."""
        benchmark, passes = self.benchmark, {setup: list[dict[str, Any]]() for setup in setups}
        print_header("round", "system", "batch", "s an article", "peak GiB", "NumPy GFLOP/s after")
        with ExitStack() as stack:
            asks = {}
            for setup in setups:
                asks[setup] = stack.enter_context(
                    converse("-m", "benchmarks.systems", "take_turns")
                )
                asks[setup]({"setup": asdict(setup), "texts": self.texts})

            def timed(number: int, setup: Setup, size: int | None) -> dict[str, Any]:
                found = asks[setup](size) | {"batch": size}
                figures = found["seconds"] / len(self.texts), found["gib"], _matrix_speed()
                print_row(number + 1, _label(setup), size or "default", *figures)
                return found

            for number in range(benchmark.rounds):
                for setup in setups[:: (-1) ** number]:
                    if setup.system in _SLOW and number >= benchmark.slow_rounds:
                        continue
                    untried = getattr(benchmark, f"{setup.system}_batches", [None])
                    sizes = [passes[setup][0]["batch"]] if number else untried
                    tried = [timed(number, setup, size) for size in sizes]
                    passes[setup].append(min(tried, key=lambda each: each["seconds"]))
        return passes

    def scorer(self) -> None:
        fixed = replace(self.setup, length=_FIXED_LENGTH).lengths
        ratios = self._ratios(fixed | {"method": "beam"}, fixed | {"preset": "paper"})
        print(f"\nAttention over beam, tokens/s at {_FIXED_LENGTH} tokens each: {ratios}")

    def cite(self) -> None:
        usual = self.setup.lengths
        print(f"\nTime with cite=True, over without: {self._ratios(usual | {'cite': True}, usual)}")

    def _ratios(self, *options: dict[str, Any]) -> str:
        """The first options' time over the second's."""
        request = {"texts": self.texts[:8], "rounds": self.benchmark.rounds, "options": options}
        seconds = self.task("option_costs", self.setup, **request).result
        return spread(list(map(operator.truediv, *seconds)))

    def first(self) -> None:
        path, setups = ROOT / "examples" / "article.txt", self.contenders()
        seconds: dict[Setup, list[float]] = {setup: [] for setup in setups}
        with tempfile.TemporaryDirectory() as cache:
            for _, setup in product(range(1 + self.benchmark.rounds), setups):
                seconds[setup].append(
                    self.command(setup, path, f"{cache}/{_label(setup)}").seconds
                    if setup.system.startswith("attaware")
                    else self.task("first_summary", setup, texts=[path.read_text()]).seconds
                )
        print_header("one short article, whole process", "cold s", "warm s")
        for setup, (cold, *warm) in seconds.items():
            print_row(_label(setup), cold, spread(warm))

    def growth(self) -> None:
        count, length = self.benchmark.count, self.benchmark.max_length
        setup = replace(self.setup, length=length - 1) if length else self.setup
        few, many = self.task("growth", setup, texts=self.many_texts, first=count).result
        print_header(f"peak GiB after {count} articles", f"after {len(self.many_texts)}", "ratio")
        print_row(few, many, many / few)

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
    """Measured after each pass, to show whether a shared machine has drifted."""
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / statistics.median(timeit.repeat(lambda: matrix @ matrix, number=1)) / 1e9


def _label(setup: Setup) -> str:
    return f"{setup.system} {setup.precision}"


def main(benchmark: Benchmark) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        kind = "real" if benchmark.articles else "tiny" if benchmark.tiny else "random"
        run = Run(benchmark, Path(benchmark.work or scratch, kind).resolve())
        run.describe()
        for part in benchmark.parts:
            getattr(run, part)()


if __name__ == "__main__":
    main(tyro.cli(Benchmark, description=__doc__))
