"""The work of a file run that cites the summaries which its rows bring."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from attaware_jax.checking.sentence import doubts
from attaware_jax.data.rows import Row
from attaware_jax.errors import AttawareError
from attaware_jax.runs.forms import Cited
from attaware_jax.summarize.summarizer import Summarizer
from attaware_jax.text.grounding import unsupported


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
        sentences = self.summarizer.cite(document, given, min_share=self.min_share)
        lacking = unsupported(summary, self.summarizer.tokenizer.prose(document).text)
        return Cited(summary, sentences, lacking, doubts(lacking, sentences))
