"""Memory over many shapes and rewards in one process, and refusals under a cap on memory.

python -m benchmarks.limits
"""

import itertools
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tyro

import attaware_jax as aa
from benchmarks.processes import print_header, print_row
from tests import random_bart
from tests.texts import DOCUMENTS

_CAP = 2 * 2**30
_TEXT = DOCUMENTS[0]


def refusals(summarizer: aa.Summarizer) -> dict[str, Callable[[], Any]]:
    def asking(**options: Any) -> Callable[[], Any]:
        return lambda: summarizer.summarize(_TEXT, **options)

    return {
        "beams=5000": asking(beams=5000),
        "samples=10**6": asking(method="mbr", samples=10**6),
        "beta=10**400": asking(beta=10**400),
        "endless focus": asking(focus=itertools.repeat("a")),
        "endless ban": asking(ban=itertools.repeat("a")),
        "endless lengths": lambda: summarizer.summarize([_TEXT], length=itertools.count(1)),
        "endless documents": lambda: summarizer.summarize(itertools.cycle(DOCUMENTS)),
        "a document of 10,000,001 characters": lambda: summarizer.summarize("a" * 10_000_001),
    }


def main(calls: int = 200) -> None:
    warnings.simplefilter("ignore", aa.AttawareWarning)
    with tempfile.TemporaryDirectory() as folder:
        parts = aa.load(random_bart.write(Path(folder), encoder_layers=1, decoder_layers=1))
    summarizer = aa.Summarizer(*parts, lambda model, source: 0.1 * source.mask)

    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (_CAP, usual[1]))
    print_header("under 2 GiB", "refused after s")
    for name, call in refusals(summarizer).items():
        start = time.perf_counter()
        try:
            call()
        except aa.AttawareError:
            print_row(name, time.perf_counter() - start)
        else:
            print_row(name, "accepted")
    resource.setrlimit(resource.RLIMIT_DATA, usual)

    print_header("calls, each with a new reward and one of 8 beam sizes", "MiB", "memory maps")
    for number in range(1, calls + 1):
        summarizer.summarize(_TEXT, beams=1 + number % 8, reward=lambda t, z: -abs(t - z) / z)
        if number % 25 == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            maps = Path("/proc/self/maps").read_text().count("\n")
            print_row(number, pages * resource.getpagesize() >> 20, maps)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
