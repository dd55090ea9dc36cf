"""`attaware summarize`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from attaware_jax.cli import runtime
from attaware_jax.cli.flags import ClusterFlags, ModelFlags
from attaware_jax.cli.steering import SteeringFlags
from attaware_jax.cluster import Cluster
from attaware_jax.data.input import InputOptions
from attaware_jax.data.output import OutputFormat
from attaware_jax.errors import AttawareError
from attaware_jax.options import Options
from attaware_jax.validation import check_value


@dataclass(frozen=True, kw_only=True)
class Summarize:
    """Summarise a document, or a whole data set."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")] = "-"
    """A file, a folder of text files, a data set's name or folder, or - for standard input."""
    output: Annotated[Path | None, tyro.conf.arg(aliases=["-o"])] = None
    """A .jsonl, .csv or .txt file. The same command resumes an interrupted run."""
    output_format: OutputFormat | None = None
    """By default, what the output's name implies."""
    overwrite: bool = False
    """Start again, whatever the output holds."""
    keep_columns: bool = False
    """Copy the input's other columns to the output."""
    n_best: int | None = None
    """Add the texts of so many of the best hypotheses to each row."""
    shard: Annotated[str | None, tyro.conf.arg(metavar="I/N")] = None
    """Do only block I of N equal blocks of rows, counting from 0. For job arrays."""
    predictor: str | None = None
    """A folder or a hub name. By default, the one that ships for the model."""
    batch_size: int | None = None
    """Documents searched at once. By default, what suits the device."""
    model: ModelFlags
    steering: SteeringFlags
    decoding: Options
    reading: InputOptions
    cluster: ClusterFlags

    def __post_init__(self) -> None:
        for name in ("n_best", "batch_size"):
            if getattr(self, name) is not None:
                check_value(name, getattr(self, name), int, minimum=1)
        if (self.cluster.distributed or self.cluster.coordinator) and self.output is None:
            raise AttawareError("Several processes need a file to share. Pass -o.")
        self.block()

    def block(self) -> Cluster:
        """The shard, as one member of a job array."""
        match = re.fullmatch(r"(\d+)/(\d+)", self.shard or "0/1")
        if not match or int(match[1]) >= int(match[2]):
            raise AttawareError(
                f"--shard is {self.shard}. Give I/N with I from 0 to N−1, as in 0/4."
            )
        return Cluster(int(match[1]), int(match[2]))

    def run(self) -> int:
        from attaware_jax.cli.file_run import FileRun
        from attaware_jax.data.reader import open_table

        with open_table(self.input, self.reading, self.decoding.needs_reference) as table:
            table.require(self.steering.columns)
            job = FileRun(self, table)
            return job.run(runtime.start(self.cluster))
