"""An output file that survives any interruption, and is never mixed with another run's.

The journal holds the truth while a run lasts. The output is a view of it, in input order, which
is rebuilt on each start. The record beside it says which run they belong to.
"""

import hashlib
import os
from pathlib import Path
from typing import IO, Any

from attaware_jax.cluster import Cluster
from attaware_jax.errors import AttawareError, warn
from attaware_jax.files import differences, lock, read_record, versions, write_record
from attaware_jax.runs.journal import Journal
from attaware_jax.runs.output import Layout

FORMAT_VERSION = 2
_CURE = "Choose another output, or pass --overwrite to start again."


def record_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.run.json")


def earlier_record(output: Path, overwrite: bool) -> dict[str, Any]:
    """That of the run to go on with. Empty for a new one."""
    if overwrite:
        return {}
    if record_path(output).exists():
        record = read_record(record_path(output), "run", FORMAT_VERSION)
        return record if output.exists() else {}
    if output.exists() and output.stat().st_size:
        raise AttawareError(f"{output} exists, and no record says which run made it. {_CURE}")
    return {}


class RunOutput:
    def __init__(
        self, path: Path, layout: Layout, rows: int, cluster: Cluster, overwrite: bool
    ) -> None:
        self.path = path
        self._layout = layout
        self._rows = rows
        self._cluster = cluster
        self._overwrite = overwrite
        self._record_path = record_path(path)
        self.journal = Journal(path.with_name(f"{path.name}.partial"), rows, cluster.index)
        self._file: IO[bytes] | None = None
        self._written = self._bad_rows = 0
        self.record = earlier_record(path, overwrite)
        if not self.record:
            self.journal.check_is_ours()

    def check(self, settings: dict[str, Any]) -> None:
        """Refuse settings other than those that the run began with."""
        if self.record and (changes := differences(self.record["settings"], settings)):
            raise AttawareError(f"{self.path} belongs to another run: {changes}. {_CURE}")

    def earlier_bad_rows(self) -> int | None:
        """If the run is already complete, how many of its rows were bad."""
        result = self.record.get("result")
        if result and result["sha256"] != _digest(self.path):
            raise AttawareError(f"{self.path} has changed since its run ended. {_CURE}")
        return result["bad_rows"] if result else None

    def begin(self, settings: dict[str, Any], context: dict[str, Any]) -> None:
        self._cluster.wait("checked")
        if self._cluster.is_leader:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = file = self.path.open("ab")
            lock(file, self.path)
            if earlier_record(self.path, self._overwrite) != self.record and file.seek(
                0, os.SEEK_END
            ):
                raise AttawareError(
                    f"Another run wrote {self.path} while this one started. {_CURE}"
                )
            if not self.record:
                # In this order, so that no crash leaves a record beside another run's rows.
                file.truncate(0)
                self._record_path.unlink(missing_ok=True)
                self.journal.delete()
                self.record = {
                    "settings": settings,
                    **context,
                    "versions": versions(),
                    "result": None,
                }
                write_record(self._record_path, "run", FORMAT_VERSION, self.record)
            file.truncate(0)
            file.write(self._layout.header())
        self._cluster.wait("begun")
        self.journal.scan()
        if self._cluster.is_leader:
            self._note_release(settings)
        self._extend()

    def add(self, number: int, row: dict[str, Any]) -> None:
        self.journal.add(number, row)
        self._extend()

    def finish(self) -> int:
        """Wait for all processes and seal the output. Gives the number of bad rows."""
        self.journal.close()
        self._cluster.wait("decoded")
        if self._file:
            self.journal.scan()
            self._extend()
            if self._written != self._rows:
                raise AttawareError(
                    f"Row {self._written + 1} is missing from {self.path}. All processes must "
                    "see the same input and output folder; then run the same command again."
                )
            os.fsync(self._file.fileno())
            self.record["result"] = {"bad_rows": self._bad_rows, "sha256": _digest(self.path)}
            write_record(self._record_path, "run", FORMAT_VERSION, self.record)
            self.journal.delete()
        self._cluster.wait("sealed")
        return self._bad_rows

    def close(self) -> None:
        self.journal.close()
        if self._file:
            self._file.close()

    def _note_release(self, settings: dict[str, Any]) -> None:
        resumed, now = self.record.get("resumed", []), versions()
        before = [self.record, *resumed][-1]["versions"]["attaware-jax"]
        if before != now["attaware-jax"]:
            kept = sum(number in self.journal for number in range(self._rows))
            warn(
                f"Release {before} wrote {kept:,} rows of {self.path}, which are kept. "
                f"Release {now['attaware-jax']} writes the rest, with its own decoder."
            )
            self.record["resumed"] = [*resumed, {"rows_kept": kept, "versions": now}]
            self.record["settings"] = settings
            write_record(self._record_path, "run", FORMAT_VERSION, self.record)

    def _extend(self) -> None:
        if self._file is None:
            return
        while self._written in self.journal:
            row = self.journal.get(self._written)
            self._file.write(self._layout.line(row))
            self._written += 1
            self._bad_rows += row.get("error") is not None
        self._file.flush()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
