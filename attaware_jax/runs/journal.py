"""Finished rows, on disk in the order in which they finished."""

import json
import os
import shutil
from pathlib import Path
from typing import IO, Any

import numpy as np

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
        for path in self._folder.glob("*.jsonl"):
            writer = int(path.stem)
            with path.open("rb") as file:
                end = file.seek(self._ends.get(writer, 0))
                for line in file:
                    if (number := _row_number(line)) is None:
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

    def delete(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, writer: int) -> Path:
        return self._folder / f"{writer}.jsonl"


def _row_number(line: bytes) -> int | None:
    try:
        return json.loads(line)[0] if line.endswith(b"\n") else None
    except ValueError:
        return None
