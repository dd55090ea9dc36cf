"""Decides what an input is, and opens it with the right parser."""

import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from attaware_jax.data import arrow_files, csv_files, json_files, plain_files
from attaware_jax.data.input import Format, InputOptions
from attaware_jax.data.plain_files import suffix_of
from attaware_jax.data.records import Records
from attaware_jax.data.text import TextFile, open_bytes
from attaware_jax.errors import AttawareError

BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".source": "lines",
}
_DATASET_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class Opened(NamedTuple):
    name: str
    records: Records
    is_one_document: bool = False


def open_input(location: str, options: InputOptions, cleanup: ExitStack) -> Opened:
    """`location` is a path, "-" for standard input, a fairseq prefix or a data set's name."""
    path = Path(location).expanduser()
    if location == "-":
        if sys.stdin.isatty():
            print("attaware: Type or paste the input, then press Ctrl-D.", file=sys.stderr)
        return _open_file(_spool(sys.stdin.buffer, cleanup), "standard input", options, cleanup)
    if path.is_dir() and not arrow_files.is_saved_dataset(path):
        names = plain_files.list_text_files(path)
        return Opened(location, lambda: plain_files.folder_records(path, names, options.encoding))
    if path.is_file():
        return _open_file(path, location, options, cleanup)
    if path.exists() and not path.is_dir():  # A pipe.
        with path.open("rb") as pipe:
            return _open_file(_spool(pipe, cleanup), location, options, cleanup)
    if source := _existing(f"{path}.source"):
        return _open_file(source, str(source), options, cleanup)
    if not path.is_dir() and not _could_be_dataset(location):
        raise AttawareError(f"No such file or folder: {location}. Check the path.")
    dataset = arrow_files.open_dataset(str(path), options.config, options.split)
    return Opened(location, lambda: arrow_files.numbered(dataset.with_format(None)))


def _open_file(path: Path, name: str, options: InputOptions, cleanup: ExitStack) -> Opened:
    kind, columns = options.format or BY_SUFFIX.get(suffix_of(path)), options.columns
    with open_bytes(path) as content:
        if kind == "parquet" or (kind is None and content.read(5) == b"PAR1\x15"):
            content.seek(0)
            is_gzip = hasattr(content, "mtime")
            plain = _spool(content, cleanup) if is_gzip else path  # Parquet is read by seeking.
            return Opened(name, lambda: arrow_files.parquet_records(plain, name))
    file = TextFile.of(path, name, options.encoding)
    kind = kind or _sniff(file, options)
    if kind in ("json", "jsonl"):
        return Opened(name, lambda: json_files.json_records(file, name, columns))
    if kind in ("csv", "tsv"):
        delimiter = "," if kind == "csv" else "\t"
        return Opened(name, lambda: csv_files.csv_records(file, columns, delimiter))
    if kind == "lines":
        stem, is_pair = (
            str(path).removesuffix(".gz").removesuffix(".source"),
            suffix_of(path) == ".source",
        )
        twin = _existing(f"{stem}.target") if is_pair else None
        target = TextFile.of(twin, str(twin), options.encoding) if twin else None
        return Opened(name, lambda: plain_files.line_records(file, target))
    return Opened(name, lambda: iter([plain_files.text_record(file, Path(name).name)]), True)


def _sniff(file: TextFile, options: InputOptions) -> Format:
    """Prose is the default, so a table must show a header of two known names, or one asked for."""
    if json_files.looks_like_json(file.head()):
        return "json"
    header = csv_files.find_header(file, options.columns)
    if header and (options.column or options.columns.familiarity(header.names)[0] > 1):
        return "csv"
    return "text"


def _spool(stream: IO[bytes], cleanup: ExitStack) -> Path:
    """A copy on disk, since the input is read once to check it and again to use it."""
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="attaware-")), "input")
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return path


def _existing(name: str) -> Path | None:
    return next((path for path in (Path(name), Path(f"{name}.gz")) if path.is_file()), None)


def _could_be_dataset(location: str) -> bool:
    suffix = suffix_of(Path(location))
    is_file_name = suffix in BY_SUFFIX or (suffix and suffix in plain_files.TEXT_SUFFIXES)
    return _DATASET_NAME.fullmatch(location) is not None and not is_file_name
