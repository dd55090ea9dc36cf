"""Decides what an input is, and opens it with the right parser."""

import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from attaware_jax.data import arrow_files, csv_files, json_files
from attaware_jax.data.documents import BY_SUFFIX, extracted, is_document, suffix_of, text_cells
from attaware_jax.data.extracting import EXTRACTORS
from attaware_jax.data.folders import folder_records, list_files
from attaware_jax.data.input import Format, InputOptions
from attaware_jax.data.line_files import line_records
from attaware_jax.data.records import Opened, Record
from attaware_jax.data.sheets import sheet_records
from attaware_jax.data.text import TextFile, open_bytes
from attaware_jax.errors import AttawareError, warn
from attaware_jax.validation import check_value

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", ".story")
_BY_FIRST_BYTES: dict[bytes, Format] = {b"PAR1\x15": "parquet", b"%PDF-": "pdf"}
_DATASET_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def open_input(location: str, options: InputOptions, cleanup: ExitStack) -> Opened:
    """`location` is a path, "-" for standard input, a fairseq prefix or a data set's name."""
    path = check_value("The input", location, Path)
    is_local = location == "-" or path.exists() or _existing(f"{path}.source")
    if arrow_files.is_saved_dataset(path) or (not is_local and _could_be_dataset(location)):
        dataset = arrow_files.open_dataset(str(path), options)
        return Opened(location, lambda: arrow_files.numbered(dataset.with_format(None)))
    if not is_local:
        raise AttawareError(f"No such file or folder: {location}. Check the path.")
    if options.split:
        warn(f"{location} is no data set and has no splits, so {options.split!r} is ignored.")
    if location == "-":
        if sys.stdin.isatty():
            print("attaware: Type or paste the input, then press Ctrl-D.", file=sys.stderr)
        opened = _open_stream(sys.stdin.buffer, "standard input", options, cleanup)
        return opened._replace(files=(Path("/dev/stdin"),))
    if path.is_dir():
        names = list_files(path)
        records = partial(
            folder_records, names, partial(_open_in, path, options, cleanup), options.columns
        )
        return Opened(location, records, files=tuple(path / name for name in names))
    if path.exists() and not path.is_file():  # A pipe.
        with path.open("rb") as pipe:
            return _open_stream(pipe, location, options, cleanup)
    source = None if path.is_file() else _existing(f"{path}.source")
    return _open_file(source or path, str(source or location), options, cleanup)


def _open_in(folder: Path, options: InputOptions, cleanup: ExitStack, name: str) -> Opened:
    if not (folder / name).is_file():
        raise AttawareError(f"{name} is no file that can be read. Mend the link, or its rights.")
    return _open_file(folder / name, name, options, cleanup)


def _open_stream(stream: IO[bytes], name: str, options: InputOptions, cleanup: ExitStack) -> Opened:
    """With no file's name to go by, the content tells the format."""
    with open_bytes(path := _spool(stream, cleanup)) as content:
        kind = options.format or _BY_FIRST_BYTES.get(content.read(5))
    if kind is None:
        file = TextFile.of(path, name, options.encoding)
        options, kind = replace(options, encoding=file.encoding), _table_format(file, options)
    return _open_file(path, name, replace(options, format=kind), cleanup)


def _table_format(file: TextFile, options: InputOptions) -> Format | None:
    if json_files.looks_like_json(file):
        return "json"
    return "csv" if csv_files.is_table(file, options.columns) else None


def _open_file(path: Path, name: str, options: InputOptions, cleanup: ExitStack) -> Opened:
    kind, columns = options.format or BY_SUFFIX.get(suffix_of(path)), options.columns
    opened, own = partial(Opened, name, files=(path,)), Path(name).name
    if kind == "parquet":
        with open_bytes(path) as content:  # Parquet is read by seeking.
            plain = _spool(content, cleanup) if hasattr(content, "mtime") else path
        return opened(lambda: arrow_files.parquet_records(plain, name))
    if kind == "xlsx":
        return opened(lambda: sheet_records(path, name, columns))
    if kind in EXTRACTORS:
        record = Record(own, {"id": own, "document": extracted(path, name, str(kind))})
        return opened(lambda: iter([record]), True)
    file = TextFile.of(path, name, options.encoding)
    opened = partial(opened, encoding=file.encoding)
    if kind is None and options.column:  # Only a table has a column.
        kind = _table_format(file, options)
    if kind in ("json", "jsonl"):
        return opened(lambda: json_files.json_records(file, name, columns))
    if kind in ("csv", "tsv"):
        return opened(lambda: csv_files.csv_records(file, columns, "\t" if kind == "tsv" else ","))
    if is_document(kind):
        is_story = kind is None and suffix_of(path) == ".story"
        return opened(lambda: iter([Record(own, {"id": own} | text_cells(file, is_story))]), True)
    stem = str(path).removesuffix(".gz").removesuffix(".source")
    twin = _existing(f"{stem}.target") if suffix_of(path) == ".source" else None
    target = TextFile.of(twin, str(twin), options.encoding) if twin else None
    records = partial(line_records, file, target)
    return Opened(name, records, files=(path, twin)) if twin else opened(records)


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
    is_file_name = suffix in (*BY_SUFFIX, *_TEXT_SUFFIXES)
    return _DATASET_NAME.fullmatch(location) is not None and not is_file_name
