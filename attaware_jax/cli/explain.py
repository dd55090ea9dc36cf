"""`attaware explain`."""

import sys
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

import tyro

from attaware_jax.cli import runtime
from attaware_jax.cli.flags import ClusterFlags, ModelFlags
from attaware_jax.cli.outputs import output_file
from attaware_jax.cli.steering import SteeringFlags
from attaware_jax.cli.summarize import open_rows
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import AttawareError, printable
from attaware_jax.methods.options import Options
from attaware_jax.validation import Count, check_fields


@dataclass(frozen=True, kw_only=True)
class Explain:
    """Summarise one document, and write a page with its sources and its weak sentences."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")] = "-"
    """Whatever `attaware summarize` reads."""
    output: Annotated[str, tyro.conf.arg(aliases=["-o"], metavar="PATH")] = "explanation.html"
    """The page, which needs no other file."""
    overwrite: bool = False
    """Replace the output even if it is not such a page."""
    row: Count = 1
    """Which row of a table, counting from 1."""
    predictor: str | None = None
    """A folder or a hub name. By default, the one that ships for the model."""
    verifier: str | None = None
    """A T5's hub name or folder, or none for word overlap. By default google/flan-t5-base."""
    model: ModelFlags
    steering: SteeringFlags
    decoding: Options
    reading: InputOptions

    def __post_init__(self) -> None:
        check_fields(self, "row")

    def run(self) -> int:
        from attaware_jax.display.frame import check_is_free

        with open_rows(self.input, self.reading, self.decoding, self.steering) as table:
            path = output_file(self.output, table, self.input)
            row = next(islice(table, self.row - 1, None), None)
        if path and not self.overwrite:
            check_is_free(path)
        if row is None:
            raise AttawareError(f"{table.name} has fewer than {self.row} rows. Lower --row.")
        if row.error:
            raise AttawareError(f"{table.name}, {row.place}: {row.error}")

        runtime.start(ClusterFlags())
        from attaware_jax.runs.resuming import loaded

        summarizer, *_ = loaded(asdict(self.model), self.predictor, self.verifier, {})
        title = Path(table.name).name + ("" if table.is_one_document else f", {row.id}")
        options = asdict(self.decoding) | self.steering.for_row(row.others)
        explanation = summarizer.explain(
            row.document or "",
            reference=row.reference,
            title=None if self.input == "-" else title,
            **options,
        )
        if path is None or (path.exists() and not path.is_file()):
            with path.open("wb") if path else nullcontext(sys.stdout.buffer) as stream:
                page = printable(explanation.html) if stream.isatty() else explanation.html
                stream.write(page.encode(errors="replace"))
                stream.flush()
        else:
            explanation.save(path)
            print(printable(f"Wrote {path}."))
        return 0
