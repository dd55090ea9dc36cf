"""Output rows, and their form in each kind of file."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from attaware_jax.errors import AttawareError

OutputFormat = Literal["jsonl", "csv", "lines"]

_BY_SUFFIX: dict[str, OutputFormat] = {
    "": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".txt": "lines",
    ".hypo": "lines",
}
_LISTS = ("sentences", "warnings", "unsupported")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
# Valid in JSON, but `str.splitlines` and some editors would break the row at them.
_UNICODE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def format_for(path: Path) -> OutputFormat:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise AttawareError(
            f"Cannot tell which format {path.name} is to have. "
            "End its name in .jsonl, .csv or .txt, or pass --output-format."
        )
    return _BY_SUFFIX[path.suffix.lower()]


@dataclass(frozen=True)
class Layout:
    format: OutputFormat
    fields: Sequence[str]
    has_lists: bool = False  # In plain text they keep their lines, with a blank one after each.

    def header(self) -> bytes:
        # Without the byte-order mark, Excel reads UTF-8 as a legacy encoding.
        return _encode("\ufeff" + _csv_line(self.fields)) if self.format == "csv" else b""

    def line(self, row: dict[str, Any]) -> bytes:
        if self.format == "csv":
            return _encode(_csv_line([row.get(field) for field in self.fields]))
        if self.format == "lines" and self.has_lists:
            return _encode((row["summary"] or "") + "\n\n")
        if self.format == "lines":
            return _encode(" ".join((row["summary"] or "").splitlines()) + "\n")
        return json_line(row)


def rows_in(path: Path, format: OutputFormat) -> Iterator[dict[str, Any]]:
    """Those of a finished output in JSON Lines or CSV."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        if format == "jsonl":
            yield from map(json.loads, file)
            return
        csv.field_size_limit(2**31 - 1)
        for row in csv.DictReader(file):
            yield row | {name: json.loads(row.get(name) or "[]") for name in _LISTS}


def json_line(value: Any) -> bytes:
    return _encode(json.dumps(_plain(value), ensure_ascii=False).translate(_UNICODE_BREAKS) + "\n")


def _plain(value: Any) -> Any:
    """Only what strict JSON can hold: NaN becomes null, and dates and the like become text."""
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def _csv_line(values: Sequence[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_csv_cell, values))
    return line.getvalue()


def _csv_cell(value: Any) -> str:
    value = _plain(value)
    if value is None or value == []:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
