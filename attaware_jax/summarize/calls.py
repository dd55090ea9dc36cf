"""One call of a `Summarizer`: its documents, each one's steering, its progress and warnings."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from attaware_jax.data.input import InputOptions
from attaware_jax.data.objects import finite
from attaware_jax.data.rows import Row, Rows, object_rows
from attaware_jax.errors import AttawareError, Tally, blaming, warn
from attaware_jax.prefetch import in_order
from attaware_jax.progress import noting_compilations, progress_bar
from attaware_jax.summarize.keywords import needs_reference, steering_for_each
from attaware_jax.summarize.pipeline import Pipeline, Steered
from attaware_jax.summarize.preparing import System, text_of
from attaware_jax.summarize.summary import Summary
from attaware_jax.validation import check_value

_PROGRESS_DELAY_SECONDS = 3
_BATCHES_PER_STREAMED_CHUNK = 4


class Call:
    """`systems` hold the keywords of `summarize`."""

    def __init__(
        self,
        summarizer: Any,
        documents: Any,
        systems: Sequence[Mapping[str, Any]],
        reference: Any,
        column: str | None,
    ) -> None:
        self._summarizer, self._documents, self._column = summarizer, documents, column
        self._systems, self._reference = systems, reference

    def run(self, batch_size: int | None, progress: bool) -> list[Any]:
        """Each system's result. Every document is checked before any is decoded."""
        table, rows = self._rows(finite(self._documents)), list[Row]()
        for row in table:
            with blaming(None if table.is_one_document else len(rows)):
                text_of(row, self._summarizer.model)
            rows.append(row)
        pipeline, steering = self._plan(table, len(rows), batch_size)
        steered: list[Steered] = list(zip(rows, steering, strict=False))
        for number, each in enumerate(steered):
            with blaming(None if table.is_one_document else number):
                pipeline.check(*each)

        quiet = table.is_one_document or not check_value("progress", progress, bool) or None
        results = {}
        bar = progress_bar(
            total=len(rows), unit="doc", delay=_PROGRESS_DELAY_SECONDS, disable=quiet
        )
        with bar, noting_compilations(bar):
            for number, result in pipeline.run(steered):
                results[number] = self._accepted(table, number, result)
                bar.update()
        lists = [[results[n][i] for n in sorted(results)] for i in range(len(self._systems))]
        _warn_about([summaries for _, summaries in sorted(results.items())])
        return [each[0] if table.is_one_document else each for each in lists]

    def stream(self, batch_size: int | None) -> Iterator[Summary]:
        table, documents = self._rows(self._documents), self._documents
        count = len(documents) if isinstance(documents, list | tuple) else None
        pipeline, steering = self._plan(table, count, batch_size)
        steered = zip(table, steering, strict=False)
        results = pipeline.run(steered, batches_per_chunk=_BATCHES_PER_STREAMED_CHUNK)

        def summaries() -> Iterator[Summary]:
            tally = Tally()
            for number, result in enumerate(in_order(results)):
                [summary] = self._accepted(table, number, result)
                for message in tally.add(f"At index {number}, and maybe later: ", summary.warnings):
                    warn(message)
                yield summary

        return summaries()

    def warm_up(self, batch_size: int | None) -> None:
        pipeline, steering = self._plan(object_rows("", InputOptions()), 1, batch_size)
        pipeline.warm_up(next(steering))

    def _rows(self, documents: Any) -> Rows:
        is_needed, is_given = any(map(needs_reference, self._systems)), self._reference is not None
        if is_given and not is_needed:
            warn("The reference is ignored. Only budget='oracle' reads it.")
        return object_rows(documents, InputOptions(column=self._column), is_needed and not is_given)

    def _plan(
        self, table: Rows, count: int | None, batch_size: int | None
    ) -> tuple[Pipeline, Iterator[Sequence[Mapping[str, Any]]]]:
        """The first document's steering stands for all in the warnings and the batch size."""
        each = (
            steering_for_each(own | {"reference": self._reference}, table.is_one_document, count)
            for own in map(dict, self._systems)
        )
        steering = zip(*each, strict=True)
        first = next(steering) if count != 0 else [{"style": None}] * len(self._systems)
        systems = [
            System(self._summarizer, *pair) for pair in zip(self._systems, first, strict=True)
        ]
        return Pipeline(systems, batch_size), chain([first], steering)

    def _accepted(
        self, table: Rows, number: int, result: list[Summary] | AttawareError
    ) -> list[Summary]:
        if isinstance(result, AttawareError):
            with blaming(None if table.is_one_document else number):
                raise result
        for summary in result:
            summary._origin.summarizer = weakref.ref(self._summarizer)
        return result


def _warn_about(documents: Sequence[Sequence[Summary]]) -> None:
    """Once for each kind of warning, however many documents have it."""
    tally, total = Tally(), len(documents)
    for number, summaries in enumerate(documents):
        tally.add(
            f"The first is at index {number}: " * (total > 1),
            chain(*(each.warnings for each in summaries)),
        )
    for kind, first in tally.firsts.items():
        warn(
            f"{tally.counts[kind]:,} of {total:,} summaries have this warning. " * (total > 1)
            + first
        )
