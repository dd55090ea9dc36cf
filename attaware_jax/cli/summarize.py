"""`attaware summarize`."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from attaware_jax.cli import runtime
from attaware_jax.cli.flags import ClusterFlags, ModelFlags
from attaware_jax.cli.steering import SteeringFlags
from attaware_jax.cluster import Cluster
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError
from attaware_jax.runs.output import OutputFormat
from attaware_jax.summarize.options import Options
from attaware_jax.validation import check_value

if TYPE_CHECKING:
    from attaware_jax.data.rows import Rows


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
        from attaware_jax.runs.file_run import FileRun

        path, format = self.output, self.output_format
        with open_rows(self.input, self.reading, self.decoding, self.steering) as table:
            self._check_output()
            job = FileRun(table, self.steering, self.block(), self.keep_columns, self.n_best)
            cluster = runtime.start(self.cluster)
            if path is not None and (path.is_file() or not path.exists()):
                return job.to_file(path, format, self._start, cluster, self.overwrite)
            with path.open("wb") if path else nullcontext(sys.stdout.buffer) as stream:
                return job.to_stream(stream, format, self._start)

    def _check_output(self) -> None:
        if self.output is not None:
            source, target = Path(self.input).resolve(), self.output.resolve()
            if source == target or source in target.parents:
                raise AttawareError(
                    "The output is the input, or lies in it. Choose another output."
                )
            if target.is_dir():
                raise AttawareError(f"{self.output} is a folder. Give the name of a file.")

    def _start(self, record: dict[str, Any]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """A resumed run keeps its precision, its batch size and the very commit of its model."""
        from attaware_jax.summarize.pipeline import Pipeline
        from attaware_jax.summarize.preparing import recorded_settings
        from attaware_jax.summarize.summarizer import Summarizer

        flags, recorded = asdict(self.model), record.get("settings", {})
        flags["precision"] = self.model.precision or recorded.get("precision")
        revision = self.model.revision or recorded.get("revision")
        if (record.get("model_name"), recorded.get("revision")) == (self.model.model, revision):
            flags["revision"] = record.get("model_commit") or self.model.revision
        summarizer = Summarizer.from_pretrained(**flags, predictor=self.predictor)
        pipeline = Pipeline(
            *(summarizer.model, summarizer.tokenizer, summarizer.predictor),
            systems=[asdict(self.decoding) | self.steering.for_all_rows()],
            batch_size=self.batch_size or record.get("batch_size"),
            allow_other_model=summarizer.allow_other_model,
        )
        notes = {
            "model_name": self.model.model,
            "model_commit": summarizer.model.revision,
            "batch_size": pipeline.scheduler.batch_size,
        }
        return pipeline, recorded_settings(*pipeline.blanks) | {"revision": revision}, notes


@contextmanager
def open_rows(
    location: str, reading: InputOptions, decoding: Options, steering: SteeringFlags
) -> Iterator["Rows"]:
    from attaware_jax.data.rows import rows
    from attaware_jax.summarize.config import needs_reference

    with closing(rows(location, references=needs_reference(decoding), **asdict(reading))) as table:
        table.require(steering.columns)
        yield table
