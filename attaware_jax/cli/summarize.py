"""`attaware summarize`."""

import os
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from attaware_jax import migrations
from attaware_jax.cli import runtime
from attaware_jax.cli.flags import CheckFlags, ClusterFlags, ModelFlags
from attaware_jax.cli.outputs import (
    output_file,
    page_file,
    resumed_reading,
    resumed_record,
    write_rows,
)
from attaware_jax.cli.steering import SteeringFlags
from attaware_jax.cluster import Cluster
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError
from attaware_jax.methods.options import Options
from attaware_jax.runs.output import OutputFormat
from attaware_jax.validation import Count, check_fields

if TYPE_CHECKING:
    from attaware_jax.data.rows import Rows
    from attaware_jax.runs.file_run import FileRun


@dataclass(frozen=True, kw_only=True)
class Summarize:
    """Summarise a document, or a whole data set."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")] = "-"
    """A file, a folder of files, a data set's name or folder, or - for standard input."""
    output: Annotated[str | None, tyro.conf.arg(aliases=["-o"], metavar="PATH")] = None
    """A .jsonl, .csv or .txt file. The same command resumes an interrupted run."""
    output_format: OutputFormat | None = None
    """By default, what the output's name implies."""
    overwrite: bool = False
    """Start again, whatever the output holds."""
    keep_columns: bool = False
    """Copy the input's other columns to the output."""
    together: bool = False
    """Write one summary of the whole input, whose rows are oldest first."""
    group_column: str | None = None
    """Write one summary for each value in this column."""
    bullets: bool = False
    """Write each summary as a list, with a sentence to each line."""
    n_best: Count | None = None
    """Add the texts of so many of the best hypotheses to each row."""
    shard: Annotated[str | None, tyro.conf.arg(metavar="I/N")] = None
    """Do only block I of N equal blocks of rows, counting from 0. For job arrays."""
    predictor: str | None = None
    """A folder or a hub name. By default, the one that ships for the model."""
    decoder: Annotated[str | None, tyro.conf.arg(metavar="MODULE:NAME")] = None
    """A function of yours that wraps the model in a decoder. The module may be in this folder."""
    batch_size: Count | None = None
    """Documents searched at once. By default, what suits the device."""
    model: ModelFlags
    checking: CheckFlags
    steering: SteeringFlags
    decoding: Options
    reading: InputOptions
    cluster: ClusterFlags

    def __post_init__(self) -> None:
        check_fields(self, "n_best", "batch_size")
        if (self.cluster.distributed or self.cluster.coordinator) and self.output in (None, "-"):
            raise AttawareError("Several processes need a file to share. Pass -o.")
        if self.together and self.group_column:
            raise AttawareError("--together and --group-column both group the rows. Give one.")
        if self.checking.page and not self.decoding.cite:
            raise AttawareError("--page shows each sentence with its sources. Add --cite.")
        self.block()

    def block(self) -> Cluster:
        """The shard, as one member of a job array."""
        match = re.fullmatch(r"(\d{1,18})/(\d{1,18})", self.shard or "0/1")
        if not match or int(match[1]) >= int(match[2]):
            raise AttawareError(
                f"--shard is {self.shard}. Give I/N with I from 0 to N−1, as in 0/4."
            )
        return Cluster(int(match[1]), int(match[2]))

    def run(self) -> int:
        record = resumed_record(self.output, self.overwrite)
        reading = resumed_reading(self.reading, self.input, record)
        with open_rows(self.input, reading, self.decoding, self.steering) as table:
            path, format = output_file(self.output, table, self.input), self.output_format
            page = page_file(self.checking.page, path, table, self.input, self.overwrite)
            job, cluster = self._job(table, record), runtime.start(self.cluster)
            return write_rows(job, path, format, self._start, cluster, self.overwrite, page)

    def _job(self, table: "Rows", record: dict[str, Any]) -> "FileRun":
        from attaware_jax.data.groups import grouped
        from attaware_jax.runs.file_run import FileRun
        from attaware_jax.runs.forms import of_summaries

        if self.together or self.group_column:
            table.require({"group": self.group_column} if self.group_column else {})
            table = grouped(table, self.group_column)
        is_steered = bool(self.steering.for_all_rows() or self.steering.columns)
        form = of_summaries(
            self.decoding, is_steered, self.n_best, self.bullets, record, table.is_extracted
        )
        return FileRun(
            migrations.rows(record, table), self.steering, self.block(), self.keep_columns, form
        )

    def _start(self, record: dict[str, Any]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        from attaware_jax.runs.resuming import decoding_settings, loaded, system_for
        from attaware_jax.summarize.pipeline import Pipeline

        summarizer, settings, notes = loaded(
            asdict(self.model), self.predictor, self.checking.verifier, record
        )
        settings["decoder"] = self.decoder
        if self.decoder:  # Never from the record, which may be someone else's.
            summarizer.decoder = _imported(self.decoder)
        system = system_for(summarizer, self.decoding, self.steering.for_all_rows(), record)
        pipeline = Pipeline([system], self.batch_size or record.get("batch_size"))
        notes |= {"batch_size": pipeline.scheduler.batch_size, "named": self.decoding.named()}
        return pipeline, settings | decoding_settings(system.usual), notes


def _imported(name: str) -> Any:
    sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise AttawareError(f"Cannot import {name} ({error}). Give MODULE:NAME.") from error


@contextmanager
def open_rows(
    location: str, reading: InputOptions, decoding: Options, steering: SteeringFlags
) -> Iterator["Rows"]:
    from attaware_jax.data.rows import rows
    from attaware_jax.summarize.keywords import needs_reference

    with closing(
        rows(location, references=needs_reference(vars(decoding)), **asdict(reading))
    ) as table:
        table.require(steering.columns)
        yield table
