"""The figures of `gpu.sh`. Needs no download, and nothing that a bare GPU machine lacks."""

import sys
import tempfile
from dataclasses import asdict, replace

from attaware_jax.files import versions
from benchmarks.processes import print_header, print_row, run_python
from benchmarks.systems import Setup

_METHODS = ("attention", "beam", "consensus")


def main(is_rehearsal: bool) -> None:
    count, sizes = (4, [2, 4]) if is_rehearsal else (512, [32, 128])
    with tempfile.TemporaryDirectory() as work:
        request = {"articles": None, "work": work, "count": count, "tiny": is_rehearsal}
        found = run_python("-m", "benchmarks.workload", request=request).result
        texts, name = found.pop("texts"), found.pop("device_name")
        usual = Setup(system="transformers", work=work, threads=8, **found)
        print(f"{name}, {usual.precision}: random weights, 400 to 1,024 tokens in and 64 out.")
        print(", ".join(f"{package} {version}" for package, version in versions().items()))

        print_header(
            "system", "articles", "batch", "articles/s", "peak GiB of the card", "process s"
        )
        ours = [(replace(usual, system=f"attaware-{each}"), texts, [None]) for each in _METHODS]
        ours.insert(1, (replace(ours[0][0], precision="int8"), texts, [None]))
        # The two that matter most come first, in case the time runs out.
        for setup, sample, batches in (ours[0], (usual, texts[: sizes[-1]], sizes), *ours[1:]):
            request = {"setup": asdict(setup), "texts": sample, "batch_sizes": batches}
            try:
                done = run_python("-m", "benchmarks.systems", "throughput", request=request)
            except RuntimeError as error:
                print_row(setup.system, f"failed: {str(error).strip().splitlines()[-1]}")
                if is_rehearsal:
                    raise
                continue
            result = done.result
            figures = len(sample) / result["seconds"], result["card_gib"], done.seconds
            print_row(
                f"{setup.system} {setup.precision}",
                len(sample),
                result["batch_size"] or "default",
                *figures,
            )
        print(run_python("-m", "benchmarks.train_step", usual.model).output, flush=True)


if __name__ == "__main__":
    main(is_rehearsal="--rehearse" in sys.argv)
