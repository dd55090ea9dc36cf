"""How the user describes an input. Imports nothing heavy, so that `--help` is instant."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any, Literal

from attaware_jax.data.columns import Columns
from attaware_jax.validation import Count, check_fields, check_type

Format = Literal[
    "text", "pdf", "docx", "html", "eml", "lines", "jsonl", "json", "csv", "tsv", "xlsx", "parquet"
]


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """How to read the input. Each is found out when left at None."""

    format: Format | None = None
    """By default, what the file's name says. 'text' is one document; 'lines' is one a line."""
    encoding: str | None = None
    """Any of Python's encodings."""
    column: str | None = None
    """The column that holds the documents."""
    reference_column: str | None = None
    """The column that holds the reference summaries."""
    id_column: str | None = None
    """The column that holds the ids. Without one, rows are numbered from 1."""
    config: str | None = None
    """The configuration of a hub data set, such as 3.0.0."""
    split: str | None = None
    """The split of a data set."""
    data_revision: str | None = None
    """A hub data set's branch, tag or commit."""
    limit: Count | None = None
    """Read only the first so many rows."""

    def __post_init__(self) -> None:
        check_fields(self, "format", "encoding", "config", "split", "data_revision", "limit")
        for name in (self.column, self.reference_column, self.id_column):
            check_type("A column", name, Hashable, "its name")  # In pandas, that need be no text.

    @property
    def columns(self) -> Columns:
        return Columns(self.column, self.reference_column, self.id_column)


def reading_options(keywords: dict[str, Any]) -> InputOptions:
    """Takes its own out of `keywords`."""
    names = [field.name for field in fields(InputOptions) if field.name in keywords]
    return InputOptions(**{name: keywords.pop(name) for name in names})
