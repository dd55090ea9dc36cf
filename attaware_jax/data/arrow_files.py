"""Parquet files and Hugging Face data sets."""

import gc
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from attaware_jax.data.input import InputOptions
from attaware_jax.data.records import Record
from attaware_jax.errors import AttawareError, AttawareWarning, warn

_BATCH_ROWS = 256


def parquet_records(path: Path, name: str) -> Iterator[Record]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
            yield from numbered(row for batch in batches for row in batch.to_pylist())
    except pyarrow.ArrowException as error:
        raise AttawareError(
            f"{name} is not a whole Parquet file ({error}). Copy it again."
        ) from error


def is_saved_dataset(folder: Path) -> bool:
    markers = ("dataset_dict.json", "dataset_info.json")
    return any((folder / marker).is_file() for marker in markers)


def open_dataset(name: str, options: InputOptions) -> Any:
    """One split of a data set that was saved to disk, or is on the hub."""
    import datasets

    is_saved = Path(name).is_dir()
    load = partial(datasets.load_dataset, name, options.config, revision=options.data_revision)
    try:
        if not is_saved and (options.split or options.limit):
            # Only a stream fetches less than every split. Offline, the whole may be at hand.
            with suppress(ConnectionError, NotImplementedError):
                stream = _chosen(load(streaming=True), name, options.split)
                stream = stream.take(options.limit) if options.limit else stream
                taken = datasets.Dataset.from_generator(stream.__iter__, stream.features)
                del stream
                gc.collect()  # Arrow's reading threads abort the process if they outlive Python.
                return taken
        return _chosen(datasets.load_from_disk(name) if is_saved else load(), name, options.split)
    except (AttawareError, AttawareWarning):
        raise
    except Exception as error:  # Its own, the hub's and the HTTP client's errors share no base.
        reason = textwrap.shorten(str(error), 300, placeholder="…")
        if is_saved:
            raise AttawareError(
                f"Cannot open the data set in {name} ({reason}). Save it again."
            ) from error
        cure = "Check the name, --config and the network."
        if "script" in reason:
            cure = "Try the hub's conversion of it, with --data-revision refs/convert/parquet."
        raise AttawareError(
            f"{name} is not a file or folder, and did not load as a hub data set ({reason}). {cure}"
        ) from error


def _chosen(found: Any, name: str, split: str | None) -> Any:
    if not isinstance(found, dict):
        if split:
            warn(f"{name} has no splits, so {split!r} is ignored.")
        return found
    if split is None and len(found) == 1:
        return next(iter(found.values()))
    if split not in found:
        raise AttawareError(f"{name} has the splits {', '.join(found)}. Choose one with --split.")
    return found[split]


def numbered(rows: Iterable[dict[str, Any]]) -> Iterator[Record]:
    return (Record(f"row {number}", row) for number, row in enumerate(rows, start=1))
