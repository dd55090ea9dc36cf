"""Finished rows, on disk in the order in which they finished."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.runs.output import json_line


class Journal:
    """A folder with a file of `[row number, row]` lines for each process that has written.

    Memory holds only where each row is: 12 bytes a row.
    """

    def __init__(self, folder: Path, rows: int, process: int) -> None:
        self._folder = folder
        self._process = process
        self._writer = np.full(rows, -1, np.int32)
        self._offset = np.zeros(rows, np.int64)
        self._ends: dict[int, int] = {}
        self._own: IO[bytes] | None = None

    def __contains__(self, number: object) -> bool:
        return isinstance(number, int) and number < len(self._writer) and self._writer[number] >= 0

    def scan(self) -> None:
        """Take in what is on disk. A line that a crash cut short never happened."""
        for path in self._files():
            writer = int(path.stem)
            with path.open("rb") as file:
                end = file.seek(self._ends.get(writer, 0))
                for line in file:
                    if (number := _row_number(line)) is None or number >= len(self._writer):
                        break
                    self._writer[number], self._offset[number] = writer, end
                    end += len(line)
            self._ends[writer] = end

    def add(self, number: int, row: dict[str, Any]) -> None:
        end, line = self._ends.get(self._process, 0), json_line([number, row])
        if self._own is None:
            self._folder.mkdir(exist_ok=True)
            self._own = self._path(self._process).open("ab")
            self._own.truncate(end)
        self._own.write(line)
        self._own.flush()
        os.fsync(self._own.fileno())
        self._writer[number], self._offset[number] = self._process, end
        self._ends[self._process] = end + len(line)

    def get(self, number: int) -> dict[str, Any]:
        with self._path(self._writer[number]).open("rb") as file:
            file.seek(self._offset[number])
            return json.loads(file.readline())[1]

    def close(self) -> None:
        if self._own:
            self._own.close()

    def check_is_ours(self) -> None:
        """A folder of this name may be the user's. Only files named as ours are in the way."""
        for path in [self._folder] if self._folder.is_file() else self._files():
            with path.open("rb") as file:
                line = file.readline()
            is_cut = not line.endswith(b"\n") and re.match(rb"\[\d*(,|$)|$", line)
            if path == self._folder or not (is_cut or _row_number(line) is not None):
                raise AttawareError(
                    f"{path} is in the way of this run's own files. Move it, or choose another "
                    "output."
                )

    def delete(self) -> None:
        self.close()
        for path in self._files():
            path.unlink()
            path.with_name(f"._{path.name}").unlink(missing_ok=True)  # macOS's twin.
        with suppress(OSError):
            self._folder.rmdir()

    def _files(self) -> list[Path]:
        found = self._folder.glob("*.jsonl")
        return [path for path in found if re.fullmatch(r"0|[1-9][0-9]{0,5}", path.stem)]

    def _path(self, writer: int) -> Path:
        return self._folder / f"{writer}.jsonl"


def _row_number(line: bytes) -> int | None:
    try:
        number, row = json.loads(line)
    except (ValueError, TypeError, RecursionError):
        return None
    is_row = type(number) is int and number >= 0 and isinstance(row, dict) and "summary" in row
    return number if is_row and line.endswith(b"\n") else None
