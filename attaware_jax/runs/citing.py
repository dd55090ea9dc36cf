"""The work of a file run that cites the summaries which its rows bring."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from attaware_jax.checking.sentence import doubts, unsupported_in
from attaware_jax.data.rows import Row
from attaware_jax.errors import AttawareError, quietly
from attaware_jax.runs.forms import Cited
from attaware_jax.summarize.summarizer import Summarizer


@dataclass(frozen=True)
class Citing:
    summarizer: Summarizer
    min_share: float

    def run(
        self, documents: Iterable[tuple[Row, Any]], skip: Container[int]
    ) -> Iterator[tuple[int, list[Cited] | AttawareError]]:
        for number, (row, _) in enumerate(documents):
            if number not in skip:
                try:
                    yield number, row.error or [self._cited(row.document or "", row.references)]
                except AttawareError as error:
                    yield number, error

    def _cited(self, document: str, parts: tuple[str, ...]) -> Cited:
        """A cell with a list holds the summary's sentences."""
        summary = " ".join(parts)
        given = parts if len(parts) > 1 else summary
        with quietly():
            sentences = self.summarizer.cite(document, given, min_share=self.min_share)
        return Cited(summary, sentences, unsupported_in(sentences), doubts(sentences))
