"""`attaware evaluate`."""

import sys
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError, printable, warn
from attaware_jax.evaluation.system_output import read_summaries
from attaware_jax.runs.output import json_line
from attaware_jax.validation import check_value

if TYPE_CHECKING:
    from attaware_jax.data.rows import Row
    from attaware_jax.evaluation.report import Evaluation

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Evaluate:
    """Score summaries, and compare each system with the first."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")]
    """The documents with their reference summaries."""
    outputs: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="OUTPUT")]
    """Any systems' summaries: a table with a summary column, or text with one summary a line."""
    json: bool = False
    """Print every metric with its interval and each document's scores, as JSON."""
    seed: int = 0
    """Seeds the intervals."""
    reading: InputOptions

    def run(self) -> int:
        if not self.outputs:
            raise AttawareError("There is nothing to score. Name an output file after the input.")
        from attaware_jax.data.rows import rows as read

        with closing(read(self.input, references=True, **asdict(self.reading))) as table:
            rows: list[Any] = list(table)
        usable = [number for number, row in enumerate(rows) if not row.error]
        for row in (row for row in rows if row.error):
            warn(f"{self.input}, {row.place}: {row.error}")
        systems = {str(path): self._aligned(path, rows) for path in self.outputs}
        for name, texts in systems.items():
            if empty := sum(not texts[number] for number in usable):
                message = f"{name} has no summary in {empty:,} rows, which score 0."
                warn(message)

        from attaware_jax.evaluation.report import evaluate

        evaluation = evaluate(
            {name: [texts[number] for number in usable] for name, texts in systems.items()},
            [rows[number].references for number in usable],
            documents=[rows[number].document for number in usable],
            seed=self.seed,
        )
        if self.json:
            content = json_line(_record(evaluation, [rows[number].id for number in usable]))
        else:
            content = printable(f"{evaluation}\n").encode(errors="backslashreplace")
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
        return len(rows) - len(usable)

    def _aligned(self, path: Path, rows: list["Row"]) -> list[str]:
        outputs = read_summaries(check_value("An output", path, Path), self.reading.limit)
        for number, (row, output) in enumerate(zip_longest(rows, outputs), start=1):
            if row is None or output is None:
                shorten = f", or pass --limit {number - 1}" * (number > 1)
                raise AttawareError(
                    f"{path} has {len(outputs):,} rows and {self.input} has {len(rows):,}, so row "
                    f"{number} has no partner. Finish the run{shorten}."
                )
            # A CSV file guards an id that looks like a formula with an apostrophe.
            if output.id is not None and str(output.id) not in (str(row.id), f"'{row.id}"):
                raise AttawareError(
                    f"Row {number} of {path} has the id {output.id!r}, but that of {self.input} "
                    f"has {row.id!r}. Give the same documents in the same order."
                )
        return [output.text for output in outputs]


def _record(evaluation: "Evaluation", ids: list[Any]) -> dict[str, Any]:
    systems = {
        system: {
            metric: {
                "mean": evaluation.mean(system, metric)._asdict(),
                "difference": evaluation.difference(system, metric)._asdict(),
                "p_value": evaluation.p_value(system, metric),
                "values": values.round(4).tolist(),
            }
            for metric, values in scores.items()
        }
        for system, scores in evaluation.scores.items()
    }
    header = {"format": "attaware-evaluation", "version": FORMAT_VERSION}
    return header | {"signature": evaluation.signature, "ids": ids, "systems": systems}
