"""The figures of `gpu.sh`. Needs no download, and nothing that a bare GPU machine lacks."""

import sys
import tempfile
from dataclasses import asdict, replace

from attaware_jax.files import versions
from benchmarks.processes import print_header, print_row, run_python, spread
from benchmarks.systems import Setup

_MANY = 512


def contenders(usual: Setup, many: int) -> list[tuple[Setup, list[tuple[int, int | None]]]]:
    """With each one's numbers of articles and batch sizes. Time may run out for the last."""
    default, alone, whole = replace(usual, system="attaware-attention"), (1, None), (many, None)
    return [
        (default, [alone, whole]),
        (usual, [alone, *((size, size) for size in (many // 16, many // 4))]),
        (replace(usual, system="attaware-beam"), [whole]),
        (replace(default, precision="int8"), [whole]),
        (replace(usual, system="attaware-consensus"), [(many // 2, None)]),
    ]


def main(is_rehearsal: bool) -> None:
    many = 32 if is_rehearsal else _MANY
    with tempfile.TemporaryDirectory() as work:
        request = {"articles": None, "work": work, "count": many, "tiny": is_rehearsal}
        found = run_python("-m", "benchmarks.workload", request=request).result
        texts, name = found.pop("texts"), found.pop("device_name")
        usual = Setup(system="transformers", work=work, threads=8, **found)
        print(f"{name}: random weights, and 400 to 1,024 tokens in.")
        print(", ".join(f"{package} {version}" for package, version in versions().items()))

        names = "system|articles|batch|articles a second|tokens out|peak GiB|first pass, s"
        print_header(*names.split("|"))
        for setup, runs in contenders(usual, many):
            label = f"{setup.system} {setup.precision}"
            request = {"setup": asdict(setup), "texts": texts, "runs": runs}
            try:
                done = run_python("-m", "benchmarks.systems", "throughput", request=request)
            except RuntimeError as error:
                print_row(label, f"failed: {str(error).strip().splitlines()[-1]}")
                if is_rehearsal:
                    raise
                continue
            for (count, size), run in zip(runs, done.result, strict=True):
                first, *rounds = run["seconds"]
                speed = spread([count / each for each in rounds])
                print_row(label, count, size or "default", speed, run["tokens"], run["gib"], first)
        print(run_python("-m", "benchmarks.train_step", usual.model).output, flush=True)


if __name__ == "__main__":
    main(is_rehearsal="--rehearse" in sys.argv)
