"""Summaries that some system wrote, read back to be scored."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from attaware_jax.data.columns import cell
from attaware_jax.data.documents import BY_SUFFIX, suffix_of
from attaware_jax.data.formats import open_input
from attaware_jax.data.input import InputOptions
from attaware_jax.data.text import TextFile, encoding_error
from attaware_jax.errors import AttawareError


class Output(NamedTuple):
    """`id` is None where the file has none."""

    id: Any
    text: str


def read_summaries(path: Path, limit: int | None) -> list[Output]:
    if not path.is_file():
        raise AttawareError(f"No such file: {path}. Check the path.")
    is_table = BY_SUFFIX.get(suffix_of(path), "lines") != "lines"
    file = None if is_table else TextFile.of(path, str(path), None)
    if file and not file.head(2).startswith('{"'):
        lines = islice(file.lines(), limit)
        return [Output(None, _text(line, f"{path}, line {number}")) for number, line in lines]
    with ExitStack() as cleanup:
        records = open_input(str(path), InputOptions(column="summary"), cleanup).records()
        return [_output(cells, f"{path}, {place}") for place, cells in islice(records, limit)]


def _output(cells: dict[str, Any] | AttawareError, place: str) -> Output:
    if isinstance(cells, AttawareError):
        raise AttawareError(f"{place}: {cells}")
    if "summary" not in map(str.casefold, cells):
        raise AttawareError(
            f"{place} has no column 'summary', only {', '.join(cells)}. Rename one."
        )
    identifier = cell(cells, "id")
    return Output(None if identifier == "" else identifier, _text(cell(cells, "summary"), place))


def _text(value: Any, place: str) -> str:
    if value is not None and not isinstance(value, str | AttawareError):
        raise AttawareError(f"{place}: The summary is of type {type(value).__name__}. Give text.")
    if error := value if isinstance(value, AttawareError) else encoding_error(value or ""):
        raise AttawareError(f"{place}: {error}")
    return str(value or "").strip()
