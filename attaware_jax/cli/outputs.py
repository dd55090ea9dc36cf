"""What `-o` names, as a shell user means it."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attaware_jax import migrations
from attaware_jax.cluster import Cluster
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError
from attaware_jax.files import write_atomically
from attaware_jax.runs.output import OutputFormat, format_for, rows_in
from attaware_jax.validation import check_value

if TYPE_CHECKING:
    from attaware_jax.data.rows import Rows
    from attaware_jax.runs.file_run import FileRun, Start


def output_file(name: str | None, table: "Rows", location: str) -> Path | None:
    """None for standard output."""
    if name is None or name == "-":
        return None
    path = check_value("The output", name, Path)
    if table.reads(path) or Path(location).expanduser().resolve() in path.resolve().parents:
        raise AttawareError("The output is the input, or lies in it. Choose another output.")
    if path.is_dir() or name.endswith(("/", os.sep)):
        raise AttawareError(f"{name} is a folder. Give the name of a file in it.")
    return path


def resumed_record(name: str | None, overwrite: bool) -> dict[str, Any]:
    """That of the run which this output goes on with. Empty for a new one."""
    from attaware_jax.runs.run_output import earlier_record, record_path

    path = check_value("The output", name or "-", Path)
    return earlier_record(path, overwrite) if path.is_file() and record_path(path).is_file() else {}


def resumed_reading(reading: InputOptions, location: str, record: dict[str, Any]) -> InputOptions:
    format = reading.format or migrations.guessed_format(record, location)
    return replace(reading, format=format, encoding=reading.encoding or record.get("encoding"))


def write_rows(
    job: "FileRun",
    path: Path | None,
    format: OutputFormat | None,
    start: "Start",
    cluster: Cluster,
    overwrite: bool,
    page: Path | None,
) -> int:
    """A file can be resumed, and a pipe or a device cannot. Gives the number of bad rows."""
    rows: Iterable[dict[str, Any]]
    if path is not None and (path.is_file() or not path.exists()):
        bad_rows = job.to_file(path, format, start, cluster, overwrite)
        rows = rows_in(path, format or format_for(path))
    else:
        with path.open("wb") if path else nullcontext(sys.stdout.buffer) as stream:
            rows = kept = list[dict[str, Any]]()
            bad_rows = job.to_stream(stream, format, start, kept if page else None)
    if page and cluster.is_leader:
        from attaware_jax.display.run_page import run_page

        write_atomically(page, run_page(Path(job.name).name, rows).encode(errors="replace"))
    return bad_rows


def page_file(
    name: str | None, output: Path | None, table: "Rows", location: str, overwrite: bool
) -> Path | None:
    from attaware_jax.display.frame import check_is_free

    path = output_file(name, table, location)
    if name is not None and (path is None or (output and output.resolve() == path.resolve())):
        raise AttawareError("--page needs a file of its own. Give one, such as summaries.html.")
    if path and not overwrite:
        check_is_free(path)
    return path


def check_is_folder(path: Path | None) -> None:
    if str(path) == "-":
        raise AttawareError("A predictor is a folder, and cannot go to standard output. Name one.")
