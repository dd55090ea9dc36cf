"""Runs each measurement in a process of its own, all under the same settings."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
# glibc otherwise returns large blocks to the system, and every reuse pays for page faults.
ALLOCATOR = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**31 - 1))


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_gib: float

    @property
    def result(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def run_python(*arguments: Any, request: Any = None, **environment: str) -> Finished:
    """`request` goes to standard input as JSON. Times the whole process."""
    with (
        tempfile.TemporaryFile("w+") as given,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
    ):
        json.dump(request, given)
        given.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdin=given,
            stdout=output,
            stderr=errors,
            cwd=ROOT,
            env=os.environ | ALLOCATOR | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(errors.read()[-2000:])
        return Finished(output.read(), seconds, gibibytes(usage))


@contextmanager
def converse(*arguments: str) -> Iterator[Callable[[Any], Any]]:
    """A process that stays, and answers each line of JSON with one."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=ROOT,
        env=os.environ | ALLOCATOR,
    ) as process:

        def ask(question: Any) -> Any:
            assert process.stdout is not None
            print(json.dumps(question), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise SystemExit(
                    f"A system's process ended with status {process.wait()}. "
                    "If memory ran out (-9), try smaller batches."
                )
            return json.loads(answer)

        yield ask
        process.kill()


def gibibytes(usage: Any) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 2**30


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def print_row(*cells: Any) -> None:
    shown = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
