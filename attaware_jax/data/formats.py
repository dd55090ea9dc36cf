"""Decides what an input is, and opens it with the right parser."""

import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from attaware_jax.data import arrow_files, csv_files, json_files, plain_files
from attaware_jax.data.input import Format, InputOptions
from attaware_jax.data.plain_files import suffix_of
from attaware_jax.data.records import Records
from attaware_jax.data.text import TextFile, open_bytes
from attaware_jax.errors import AttawareError, warn
from attaware_jax.validation import check_value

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
    """`files` are all that it reads, and `encoding` is theirs if they have just one."""

    name: str
    records: Records
    is_one_document: bool = False
    files: tuple[Path, ...] = ()
    encoding: str | None = None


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
        opened = _open_file(_spool(sys.stdin.buffer, cleanup), "standard input", options, cleanup)
        return opened._replace(files=(Path("/dev/stdin"),))
    if path.is_dir():
        names = plain_files.list_text_files(path)
        records = partial(plain_files.folder_records, path, names, options)
        return Opened(location, records, files=tuple(path / name for name in names))
    if path.exists() and not path.is_file():  # A pipe.
        with path.open("rb") as pipe:
            return _open_file(_spool(pipe, cleanup), location, options, cleanup)
    source = None if path.is_file() else _existing(f"{path}.source")
    return _open_file(source or path, str(source or location), options, cleanup)


def _open_file(path: Path, name: str, options: InputOptions, cleanup: ExitStack) -> Opened:
    kind, columns = options.format or BY_SUFFIX.get(suffix_of(path)), options.columns
    with open_bytes(path) as content:
        if kind == "parquet" or (kind is None and content.read(5) == b"PAR1\x15"):
            content.seek(0)
            is_gzip = hasattr(content, "mtime")
            plain = _spool(content, cleanup) if is_gzip else path  # Parquet is read by seeking.
            return Opened(name, lambda: arrow_files.parquet_records(plain, name), files=(path,))
    file = TextFile.of(path, name, options.encoding)
    opened = partial(Opened, name, files=(path,), encoding=file.encoding)
    if kind is None and json_files.looks_like_json(file):
        kind = "json"
    if kind in ("json", "jsonl"):
        return opened(lambda: json_files.json_records(file, name, columns))
    if kind in ("csv", "tsv") or (kind is None and csv_files.is_table(file, columns)):
        return opened(lambda: csv_files.csv_records(file, columns, "\t" if kind == "tsv" else ","))
    if kind != "lines":
        return opened(lambda: iter([plain_files.text_record(file, Path(name).name, kind)]), True)
    stem = str(path).removesuffix(".gz").removesuffix(".source")
    twin = _existing(f"{stem}.target") if suffix_of(path) == ".source" else None
    target = TextFile.of(twin, str(twin), options.encoding) if twin else None
    records = partial(plain_files.line_records, file, target)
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
    is_file_name = suffix in BY_SUFFIX or (suffix and suffix in plain_files.TEXT_SUFFIXES)
    return _DATASET_NAME.fullmatch(location) is not None and not is_file_name
