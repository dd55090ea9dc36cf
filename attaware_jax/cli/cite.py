"""`attaware cite`."""

import re
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import tyro

from attaware_jax import migrations
from attaware_jax.checking.sentence import MIN_SHARE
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
from attaware_jax.data.columns import REFERENCE_NAMES, is_one_of
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError
from attaware_jax.runs.output import OutputFormat
from attaware_jax.validation import Range, check_fields

_WRITTEN = re.compile(
    r"predict|generat|hypothes|candidate|(^|_)(pred|model|system|output)(_|$)", re.I
)


@dataclass(frozen=True, kw_only=True)
class Cite:
    """Find the sources and support of each sentence, in summaries from anywhere."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")] = "-"
    """A table with a document column and a summary column."""
    output: Annotated[str | None, tyro.conf.arg(aliases=["-o"], metavar="PATH")] = None
    """A .jsonl or .csv file. The same command resumes an interrupted run."""
    output_format: OutputFormat | None = None
    """By default, what the output's name implies."""
    overwrite: bool = False
    """Start again, whatever the output holds."""
    keep_columns: bool = False
    """Copy the input's other columns to the output."""
    min_share: Annotated[float, Range(0, 1)] = MIN_SHARE
    """Leave out the sources with a smaller share, but never a sentence's best."""
    model: ModelFlags
    checking: CheckFlags
    reading: InputOptions

    def __post_init__(self) -> None:
        check_fields(self, "min_share")

    def run(self) -> int:
        from attaware_jax.data.rows import rows
        from attaware_jax.runs.file_run import FileRun
        from attaware_jax.runs.forms import of_citations

        record = resumed_record(self.output, self.overwrite)
        reading = resumed_reading(self.reading, self.input, record)
        with closing(rows(self.input, references=True, **asdict(reading))) as table:
            path, alone = output_file(self.output, table, self.input), runtime.start(ClusterFlags())
            page = page_file(self.checking.page, path, table, self.input, self.overwrite)
            if not (record or reading.reference_column):
                _refuse_a_guess(table.other_columns)
            form = of_citations(self.min_share)
            job = FileRun(
                migrations.rows(record, table), SteeringFlags(), alone, self.keep_columns, form
            )
            return write_rows(
                job, path, self.output_format, self._start, alone, self.overwrite, page
            )

    def _start(self, record: dict[str, Any]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        from attaware_jax.runs.citing import Citing
        from attaware_jax.runs.resuming import loaded

        summarizer, settings, notes = loaded(
            asdict(self.model), None, self.checking.verifier, record
        )
        return Citing(summarizer, self.min_share), settings, notes


def _refuse_a_guess(columns: list[str]) -> None:
    """Beside a reference, it is a system's summary that one wants checked."""
    names = [n for n in columns if _WRITTEN.search(str(n)) or is_one_of(n, REFERENCE_NAMES)]
    if len(names) > 1 and any(_WRITTEN.search(str(each)) for each in names):
        raise AttawareError(
            f"The summaries to check could be in {' or '.join(map(repr, names))}. "
            "Name one with --reference-column."
        )
