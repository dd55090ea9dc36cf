"""Carries an input's rows through a worker, to a stream or a resumable file."""

import hashlib
from array import array
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any, Protocol

from tqdm import tqdm

from attaware_jax import migrations
from attaware_jax.cluster import Cluster
from attaware_jax.data.limits import checked_text
from attaware_jax.data.rows import Row, Rows, Unchecked
from attaware_jax.errors import AttawareError, Tally, printable, warn
from attaware_jax.prefetch import in_order
from attaware_jax.progress import noting_compilations, progress_bar, say
from attaware_jax.runs.forms import Form, Record
from attaware_jax.runs.output import Layout, OutputFormat, format_for, json_line
from attaware_jax.runs.run_output import RunOutput


class Worker(Protocol):
    def run(
        self, documents: Iterable[tuple[Row, Sequence[Record]]], skip: Container[int]
    ) -> Iterator[tuple[int, list[Any] | AttawareError]]:
        """Each row's number, and its error or a list of its one result, in any order."""


# From an earlier record, if any: the worker, the settings that decide its results, and notes.
Start = Callable[[Record], tuple[Worker, Record, Record]]


class RowSteering(Protocol):
    @property
    def columns(self) -> dict[str, str]: ...

    def for_all_rows(self) -> Record: ...

    def cells(self, others: Record) -> Record: ...

    def for_row(self, others: Record) -> Record: ...


class FileRun:
    """Reads the whole input once first, so that a fault in it shows before any work is done."""

    def __init__(
        self, table: Rows, steering: RowSteering, shard: Cluster, keep_columns: bool, form: Form
    ) -> None:
        self._table, self._steering, self._shard, self._form = table, steering, shard, form
        self.name, self._fields = table.name, list(form.fields)
        self._kept: dict[str, str] = {}
        self._keeps_columns, self._hashes = keep_columns, array("q")
        digest = hashlib.sha256()
        for cells in table.unchecked():
            _, _, document, _, others = cells
            if table.is_one_document:
                checked_text(document, f"document in {table.name}")
            digest.update(content := self._content(cells))
            self._hashes.append(hash(content))
            for name in others if keep_columns else ():
                self._keep(name)
        self.digest = f"{len(self._hashes)} rows, {digest.hexdigest()[:24]}"
        self._block = shard.share(len(self._hashes))

    def to_stream(
        self,
        stream: IO[bytes],
        format: OutputFormat | None,
        start: Start,
        kept: list[Record] | None,
    ) -> int:
        """Gives the number of bad rows. Each row is also added to `kept`."""
        is_plain = self._table.is_one_document and self._form.is_plain
        layout, bad_rows = self._layout(format or ("lines" if is_plain else "jsonl")), 0
        worker, _, _ = start({})

        def write(line: bytes) -> None:
            stream.write(printable(line.decode()).encode() if stream.isatty() else line)

        write(layout.header())
        for row in in_order(self._results(worker, range(len(self._block)), ())):
            bad_rows += row["error"] is not None
            if kept is not None:
                kept.append(row)
            with tqdm.external_write_mode():
                write(layout.line(row))
                stream.flush()
        return bad_rows

    def to_file(
        self,
        path: Path,
        format: OutputFormat | None,
        start: Start,
        cluster: Cluster,
        overwrite: bool,
    ) -> int:
        count, layout = len(self._block), self._layout(format or format_for(path))
        settings = {
            "shard": f"{self._shard.index}/{self._shard.size}",
            "output_format": layout.format,
            "fields": self._fields,
            **self._form.settings,
            "steering": self._steering.for_all_rows(),
        }
        with closing(RunOutput(path, layout, count, cluster, overwrite)) as output:
            settings["input"] = migrations.input_digest(output.record, self.digest, self._table)
            output.check(output.record.get("settings", {}) | settings)  # Before the slow loading.
            worker, decoding, notes = start(output.record)
            output.check(settings | decoding)
            if (bad_rows := output.earlier_bad_rows()) is not None:
                say(f"{path} is already complete.")
                return bad_rows
            notes |= {"input_name": self._table.name, "encoding": self._table.encoding}
            output.begin(settings | decoding, notes)
            for number, row in self._results(worker, cluster.share(count), output.journal):
                output.add(number, row)
            return output.finish()

    def _layout(self, format: OutputFormat) -> Layout:
        if format == "lines" and "sentences" in self._form.fields:
            raise AttawareError("Plain text has no room for citations. Write .jsonl or .csv.")
        return Layout(format, self._fields, self._form.settings.get("bullets", False))

    def _results(
        self, worker: Worker, share: range, done: Container[int]
    ) -> Iterator[tuple[int, Record]]:
        pending: dict[int, Row] = {}
        skip = _Shifted(done, share.start)

        def documents() -> Iterator[tuple[Row, list[Record]]]:
            first = self._block.start + share.start
            for number, row in enumerate(self._unchanged(range(first, first + len(share)))):
                if number not in skip:
                    pending[number] = row
                yield row, [self._steering.for_row(row.others)]

        is_single, tally = self._table.is_one_document, Tally()
        bar = progress_bar(
            total=len(share),
            initial=sum(number in done for number in share),
            unit="doc",
            smoothing=0,
            disable=is_single or share.start > 0,
        )
        with bar, noting_compilations(bar):
            for number, found in worker.run(documents(), skip):
                row, result = pending.pop(number), found[0] if isinstance(found, list) else found
                if is_single and isinstance(result, AttawareError):
                    raise result
                yield share.start + number, self._output_row(row, result)
                bar.update()
                if isinstance(result, AttawareError):
                    say(f"{self._table.name}, {row.place}: {result}")
                else:
                    for message in tally.add(
                        "" if is_single else f"{row.place}: ", result.warnings
                    ):
                        warn(message)
        for kind, count in tally.counts.items():
            if count > 1:
                warn(f"{count:,} rows have a warning like that of {tally.firsts[kind]}")

    def _content(self, cells: Unchecked) -> bytes:
        """Records hold its digest, and so the wording of the readers' errors must never change."""
        _, identifier, document, reference, others = cells
        own = self._steering.cells(others)
        kept = others if self._keeps_columns else {}
        return json_line([identifier, document, reference, kept]) + (json_line(own) if own else b"")

    def _unchanged(self, numbers: range) -> Iterator[Row]:
        """Those rows, if they still are what the digest stands for."""
        table = islice(self._table.unchecked(), numbers.start, None)
        for number in numbers:
            cells = next(table, None)
            if cells is None or hash(self._content(cells)) != self._hashes[number]:
                raise AttawareError(
                    f"{self._table.name} has changed at row {number + 1} since the run began. "
                    "Restore it and run the same command again, or pass --overwrite."
                )
            yield self._table.checked(cells)

    def _output_row(self, row: Row, result: Any) -> Record:
        values: Record = {"id": row.id, "warnings": []}
        if isinstance(result, AttawareError):
            values["error"] = f"{row.place}: {result}"
        else:
            values |= self._form.values(result) | {"warnings": list(result.warnings)}
        values |= {field: row.others.get(name) for name, field in self._kept.items()}
        return {field: values.get(field) for field in self._fields}

    def _keep(self, name: str) -> None:
        if name not in self._kept:
            field = name
            while field in self._fields:  # The input's own "summary" must not replace ours.
                field = f"input_{field}"
            self._kept[name] = field
            self._fields.append(field)


class _Shifted:
    """A set of row numbers, counted from `start`."""

    def __init__(self, numbers: Container[int], start: int) -> None:
        self._numbers, self._start = numbers, start

    def __contains__(self, number: Any) -> bool:
        return number + self._start in self._numbers
