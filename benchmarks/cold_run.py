"""What a first file run waits for compilations, and how its memory grows.

python -m benchmarks.cold_run articles.jsonl --limit 400 --precision int8
"""

import os
import resource
import sys
import tempfile
import threading
import time
from collections import Counter
from typing import Any
from unittest import mock

import jax
from tqdm.auto import tqdm

from attaware_jax.cli.main import run
from benchmarks.processes import gibibytes, print_header, print_row

_FEW, _MANY = 32, 320


def main(flags: list[str]) -> None:
    """`flags` are those of `attaware summarize`."""
    seconds, peaks = {True: 0.0, False: 0.0}, list[float]()
    programs: Counter[str] = Counter()

    def compiled(event: str, duration_secs: float, fun_name: Any = "", **_: Any) -> None:
        # Traces nest, so only the outermost that is dear counts.
        is_loop_trace = event.endswith("trace_duration") and fun_name == "advance"
        if is_loop_trace or event.endswith(("module_duration", "backend_compile_duration")):
            seconds[threading.current_thread() is threading.main_thread()] += duration_secs
            programs[fun_name] += event.endswith("backend_compile_duration")

    def finished(_: object) -> None:
        peaks.append(gibibytes(resource.getrusage(resource.RUSAGE_SELF)))

    jax.monitoring.register_event_duration_secs_listener(compiled)
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(tqdm, "update", finished):
        os.environ["ATTAWARE_CACHE"], start = folder, time.perf_counter()
        status = run(["summarize", *flags, "-o", f"{folder}/summaries.jsonl"])
    if status:
        sys.exit(status)
    print_header("rows", "s", "s compiling: the search's thread", "the encoder's", "loops")
    print_row(len(peaks), time.perf_counter() - start, *seconds.values(), programs["jit(advance)"])
    print_header(f"peak GiB after {_FEW} rows", f"after {_MANY}")
    print_row(peaks[:_FEW][-1], peaks[:_MANY][-1])


if __name__ == "__main__":
    main(sys.argv[1:])
