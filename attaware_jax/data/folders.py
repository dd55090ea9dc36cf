"""Every file of a folder: a row for each document, and for each row of a table."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from attaware_jax.data.columns import Columns, cell, is_one_of
from attaware_jax.data.records import Opened, Record, first_cells
from attaware_jax.errors import AttawareError


def list_files(folder: Path) -> list[str]:
    """The visible ones at any depth, with 2.txt before 10.txt. A linked folder is read once."""
    names, seen, waiting = [], set[Path](), [folder]
    while waiting:
        if (current := waiting.pop()).resolve() in seen:
            continue
        seen.add(current.resolve())
        for path in sorted(each for each in current.iterdir() if not each.name.startswith(".")):
            if path.is_dir() and os.access(path, os.R_OK):
                waiting.insert(0 if path.is_symlink() else len(waiting), path)
            else:
                names.append(path.relative_to(folder).as_posix())
    if not names:
        raise AttawareError(f"{folder} holds no files. Check the path.")
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def folder_records(
    names: list[str], open_file: Callable[[str], Opened], columns: Columns
) -> Iterator[Record]:
    """A file that cannot be read is a bad row."""
    key = columns.document or "document"
    for name in names:
        try:
            opened = open_file(name)
            found = (
                Columns("document")
                if opened.is_one_document
                else columns.find(first_cells(opened), False)
            )
            for place, cells in opened.records():
                label = name if opened.is_one_document else f"{name}, {place}"
                yield Record(label, {"id": label} | _renamed(cells, found.document, key))
        except (AttawareError, OSError, EOFError) as error:
            yield Record(name, {"id": name, key: AttawareError(str(error))})


def _renamed(cells: Any, document: str | None, key: str) -> dict[str, Any]:
    if isinstance(cells, AttawareError):
        return {key: cells}
    others = {k: v for k, v in cells.items() if k != document and not is_one_of(k, ["id", key])}
    return {key: cell(cells, document)} | others
