"""Carries a table's rows through a summarizer, to a stream or a resumable file."""

import hashlib
import sys
import warnings
from collections.abc import Container, Iterator
from contextlib import closing, nullcontext
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from tqdm import tqdm

from attaware_jax.cluster import Cluster
from attaware_jax.data.limits import checked_text
from attaware_jax.data.output import Layout, format_for, json_line
from attaware_jax.data.reader import Row, Table
from attaware_jax.data.run_output import RunOutput
from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.progress import progress_bar
from attaware_jax.summary import Summary

if TYPE_CHECKING:
    from attaware_jax.cli.summarize import Summarize
    from attaware_jax.pipeline.stream import Pipeline

_FIELDS = ("id", "summary", "tokens", "tokens_cut", "hit_cap", "warnings", "error")
_STEERED = ("length_asked", "length_reached", "unsupported")


class FileRun:
    """Reads the whole input once first, so that a fault in it shows before any work is done."""

    def __init__(self, command: "Summarize", table: Table) -> None:
        self._command = command
        self._table = table
        is_steered = bool(command.steering.for_all_rows() or command.steering.columns)
        self._fields = [*_FIELDS, *_STEERED * is_steered, *["n_best"] * bool(command.n_best)]
        self._kept: dict[str, str] = {}
        self._refuse_to_write_into_input()
        digest, count = hashlib.sha256(), 0
        for row in table:
            count += 1
            if table.is_one_document:
                checked_text(row.document, f"document in {table.name}")
            others = row.others if command.keep_columns else {}
            digest.update(json_line([row.id, row.document, row.reference, others]))
            if cells := command.steering.cells(row):
                digest.update(json_line(cells))
            for name in others:
                self._keep(name)
        self._digest = f"{count} rows, {digest.hexdigest()[:24]}"
        self._block = command.block().share(count)

    def run(self, cluster: Cluster) -> int:
        """Gives the number of bad rows."""
        path = self._command.output
        if path is not None and path.is_dir():
            raise AttawareError(f"{path} is a folder. Give the name of a file.")
        if path is not None and (path.is_file() or not path.exists()):
            return self._to_file(path, cluster)
        with path.open("wb") if path else nullcontext(sys.stdout.buffer) as stream:
            return self._to_stream(stream)

    def _to_stream(self, stream: IO[bytes]) -> int:
        usual: Any = (
            "lines" if self._table.is_one_document and not self._command.n_best else "jsonl"
        )
        layout = Layout(self._command.output_format or usual, self._fields)
        pipeline, _ = self._load({})
        stream.write(layout.header())
        waiting: dict[int, dict[str, Any]] = {}
        written = bad_rows = 0
        for number, row in self._results(pipeline, range(len(self._block)), ()):
            waiting[number] = row
            bad_rows += row["error"] is not None
            while written in waiting:
                with tqdm.external_write_mode():
                    stream.write(layout.line(waiting.pop(written)))
                    stream.flush()
                written += 1
        return bad_rows

    def _to_file(self, path: Path, cluster: Cluster) -> int:
        command, count = self._command, len(self._block)
        layout = Layout(command.output_format or format_for(path), self._fields)
        settings = {
            "input": self._digest,
            "shard": "{index}/{size}".format(**asdict(command.block())),
            "output_format": layout.format,
            "fields": self._fields,
            "n_best": command.n_best,
            "steering": command.steering.for_all_rows(),
        }
        with closing(RunOutput(path, layout, count, cluster, command.overwrite)) as output:
            output.check(settings)
            pipeline, decoding = self._load(output.record)
            output.check(decoding)
            if (bad_rows := output.earlier_bad_rows()) is not None:
                print(f"attaware: {path} is already complete.", file=sys.stderr)
                return bad_rows
            context = {
                "input_name": self._table.name,
                "model_name": command.model.model,
                "batch_size": pipeline.engine.batch_size,
            }
            output.begin(settings | decoding, context)
            for number, row in self._results(pipeline, cluster.share(count), output.journal):
                output.add(number, row)
            return output.finish()

    def _load(self, record: dict[str, Any]) -> tuple["Pipeline", dict[str, Any]]:
        """The pipeline and all that decides its results. A resumed run keeps its defaults."""
        from attaware_jax.summarizer import Summarizer

        command = self._command
        precision = command.model.precision or record.get("settings", {}).get("precision")
        flags: dict[str, Any] = asdict(command.model) | {"precision": precision}
        summarizer = Summarizer.from_pretrained(**flags, predictor=command.predictor)
        system = summarizer._system(command.decoding, command.steering.wishes(None))
        batch_size = command.batch_size or record.get("batch_size")
        return summarizer._pipeline([system], batch_size), system.settings()

    def _results(
        self, pipeline: "Pipeline", share: range, done: Container[int]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        from attaware_jax.pipeline.stream import Request

        pending: dict[int, Row] = {}
        skip = _Shifted(done, share.start)

        def requests() -> Iterator[Request]:
            first = self._block.start + share.start
            for number, row in enumerate(islice(self._table, first, first + len(share))):
                if number not in skip:
                    pending[number] = row
                yield Request(row.document, [self._command.steering.wishes(row)])

        is_single, flagged = self._table.is_one_document, 0
        bar = progress_bar(
            total=len(share),
            initial=sum(number in done for number in share),
            unit="doc",
            smoothing=0,
            disable=is_single or share.start > 0,
        )
        with bar:
            for number, found in pipeline.stream(requests(), skip):
                row, result = pending.pop(number), found[0] if isinstance(found, list) else found
                if is_single and isinstance(result, AttawareError):
                    raise result
                yield share.start + number, self._output_row(row, result)
                bar.update()
                if isinstance(result, AttawareError):
                    tqdm.write(f"attaware: {self._table.name}, {row.place}: {result}", sys.stderr)
                elif result.warnings:
                    flagged += 1
                    if flagged == 1:
                        where = "" if is_single else f"{row.place}: "
                        warnings.warn(
                            where + " ".join(result.warnings), AttawareWarning, stacklevel=2
                        )
        if flagged > 1:
            message = f"{flagged:,} rows have warnings; JSON Lines and CSV output lists them."
            warnings.warn(message, AttawareWarning, stacklevel=2)

    def _output_row(self, row: Row, result: Summary | AttawareError) -> dict[str, Any]:
        values: dict[str, Any] = {"id": row.id, "warnings": []}
        if isinstance(result, AttawareError):
            values["error"] = f"{row.place}: {result}"
        else:
            values |= {
                "summary": result.text,
                "tokens": len(result.tokens),
                "tokens_cut": result.tokens_cut,
                "hit_cap": result.hit_cap,
                "warnings": list(result.warnings),
                "n_best": [each.text for each in result.hypotheses[: self._command.n_best]],
            }
            values |= {name: getattr(result, name) for name in _STEERED if name in self._fields}
        values |= {field: row.others.get(name) for name, field in self._kept.items()}
        return {field: values.get(field) for field in self._fields}

    def _keep(self, name: str) -> None:
        if name not in self._kept:
            field = name
            while field in self._fields:  # The input's own "summary" must not replace ours.
                field = f"input_{field}"
            self._kept[name] = field
            self._fields.append(field)

    def _refuse_to_write_into_input(self) -> None:
        if self._command.output is not None:
            source, target = Path(self._command.input).resolve(), self._command.output.resolve()
            if source == target or source in target.parents:
                raise AttawareError(
                    "The output is the input, or lies in it. Choose another output."
                )


class _Shifted:
    """A set of row numbers, counted from `start`."""

    def __init__(self, numbers: Container[int], start: int) -> None:
        self._numbers, self._start = numbers, start

    def __contains__(self, number: Any) -> bool:
        return number + self._start in self._numbers
