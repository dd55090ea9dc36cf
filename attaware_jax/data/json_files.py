"""JSON Lines and JSON, told apart by their content, as their names often mislead."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from attaware_jax.data.columns import Columns
from attaware_jax.data.limits import MAX_JSON_DEPTH, MAX_LINE_CHARACTERS
from attaware_jax.data.records import Record
from attaware_jax.data.text import TextFile, encoding_error
from attaware_jax.errors import AttawareError
from attaware_jax.text.sentences import split_sentences

_DECODER = json.JSONDecoder(strict=False)  # Raw tabs and breaks in strings are common.
_SEPARATORS = re.compile(r"[\s,]*")
_CHUNK = 1 << 16

Values = Iterator[tuple[str, Any]]


def json_records(file: TextFile, name: str, columns: Columns) -> Iterator[Record]:
    values = _lines(file) if _has_a_value_a_line(file) else _values(file, name)
    first = list(islice(values, 2))
    if len(first) == 1 and (rows := _unwrapped(first[0][1], columns)) is not None:
        first = [(f"row {number}", row) for number, row in enumerate(rows, start=1)]
    for place, value in chain(first, values):
        yield Record(place, _cells(value, columns))


def looks_like_json(file: TextFile) -> bool:
    """From its first line to its last, unlike prose that opens with a piece of it."""
    head = file.head()
    opens = re.match(r'\s*(\[\s*\{|\{)\s*"[^"\n]*"\s*:|\s*\[\s*"[^\n]*"\s*[,\]]', head)
    last = head.strip().rpartition("\n")[2]
    return bool(opens) and (not re.fullmatch(r'[^"{[]*\w[.!?]', last) or len(head) > _CHUNK)


def _has_a_value_a_line(file: TextFile) -> bool:
    """Looks at several lines, as the first may be the bad row."""
    head = file.head().lstrip()
    if head.startswith("["):
        return False
    if not head.startswith("{") or re.match(r"\{[^\n]*\}[ \t,]*(\n|$)", head):
        return True
    return re.search(r"^\{.*\}[ \t]*$", head, re.MULTILINE) is not None or "\n" not in head


def _lines(file: TextFile) -> Values:
    for number, line in file.lines():
        if isinstance(line, AttawareError):
            yield f"line {number}", line
        elif line := line.strip().strip("\x1a"):
            yield f"line {number}", encoding_error(line) or _parse(line.removesuffix(","))


def _parse(line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except RecursionError:
        return _too_deep()
    except ValueError as error:
        return AttawareError(f"Not valid JSON ({getattr(error, 'msg', error)}). Mend the line.")


def _values(file: TextFile, name: str) -> Values:
    """The items of an array, or a run of values, holding only one in memory at a time."""
    with file.open() as text:
        buffer = _Buffer(text)
        is_array = buffer.next_character() == "["
        buffer.position += is_array
        while (character := buffer.next_character()) and not (is_array and character == "]"):
            place = f"line {buffer.line}"
            try:
                yield place, buffer.value()
            except RecursionError:
                raise AttawareError(f"{name}, {place}: {_too_deep()}") from None
            except ValueError as error:
                problem = getattr(error, "msg", error)
                raise AttawareError(
                    f"{name}: the value at {place} is not usable JSON ({problem}). Mend it."
                ) from None
        buffer.position += 1
        if is_array and (not character or buffer.next_character()):
            problem = "goes on after its array" if character else "ends inside its array"
            raise AttawareError(f"{name} {problem}, at line {buffer.line}. Mend it.")


class _Buffer:
    """Lets the standard library's decoder work through a file piece by piece."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._text = ""
        self.position = 0
        self.line = 1

    def next_character(self) -> str:
        """Skips separators. Gives "" at the end of the file."""
        while True:
            gap = _SEPARATORS.match(self._text, self.position)
            self._move_to(gap.end() if gap else self.position)
            if self.position < len(self._text) or not self._read_more():
                return self._text[self.position : self.position + 1]

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self.position)
            except ValueError:
                if self._read_more():
                    continue
                raise
            if end < len(self._text) or not self._read_more():  # A number may go on.
                error = encoding_error(self._text[self.position : end])
                self._move_to(end)
                return error or value

    def _read_more(self) -> bool:
        """Doubles what is held, so that retries take linear time in all."""
        held = len(self._text) - self.position
        if held > MAX_LINE_CHARACTERS:
            raise ValueError(f"broken, or over the limit of {MAX_LINE_CHARACTERS:,} characters")
        more = self._file.read(max(_CHUNK, min(held, MAX_LINE_CHARACTERS + 1 - held)))
        if more:
            self._text, self.position = self._text[self.position :] + more, 0
        return bool(more)

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self.position, position)
        self.position = position


def _unwrapped(value: Any, columns: Columns) -> list[Any] | None:
    """The rows of a table that is stored as one object, in the forms that pandas writes too."""
    if not isinstance(value, dict) or not value:
        return None
    parts = list(value.values())
    if isinstance(value.get("columns"), list) and _is_list_of(list, value.get("data")):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    if all(isinstance(part, dict) for part in parts):
        if not columns.could_be_header(value):
            return [{"id": key} | row for key, row in value.items()]
        keys = dict.fromkeys(chain(*parts))
        return [{name: part.get(key) for name, part in value.items()} for key in keys]
    is_by_column = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if is_by_column and columns.could_be_header(value) and not _are_sentences(parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    tables = [part for part in parts if _is_list_of(dict, part)]
    texts = [name for name, part in value.items() if isinstance(part, str)]
    return tables[0] if len(tables) == 1 and not columns.could_be_header(texts) else None


def _are_sentences(lists: list[Any]) -> bool:
    """Then they are one row's document and summary, and not columns."""
    items = chain.from_iterable(lists)
    ended = (
        isinstance(x, str) and x.rstrip(" \"'”’").endswith((".", "!", "?")) and x for x in items
    )
    return all(x and len(split_sentences(x)) == 1 for x in ended)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)


def _cells(value: Any, columns: Columns) -> dict[str, Any] | AttawareError:
    if isinstance(value, str):
        return {columns.document or "document": value}
    if isinstance(value, AttawareError):
        return value
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        inner = (
            x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list)
        )
        level = [x for x in chain.from_iterable(inner) if isinstance(x, dict | list)]
        if not level:
            break
    else:
        return _too_deep()
    if not isinstance(value, dict):
        return AttawareError('The row is not an object. Write it as {"document": "..."}.')
    return value


def _too_deep() -> AttawareError:
    return AttawareError(f"JSON is nested past the limit of {MAX_JSON_DEPTH} levels. Flatten it.")
