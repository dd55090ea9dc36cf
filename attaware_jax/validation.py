"""Checks values against their own annotations: type, range and upper limit."""

import difflib
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from attaware_jax.errors import AttawareError

Settings = TypeVar("Settings")

MOST_ITEMS, MOST_DOCUMENTS = 100_000, 10_000_000
_LARGEST = {int: 2**63 - 1, float: 3e38}  # What int64 and float32 hold.
_NAMES = {int: "a whole number", float: "a finite number", bool: "True or False", str: "text"}


@dataclass(frozen=True)
class Range:
    """Annotates a number. An end that is left out is that of its type."""

    least: float | None = None
    most: float | None = None


Positive = Annotated[float, Range(1e-3)]
Share = Annotated[float, Range(0, 1)]
Count = Annotated[int, Range(1)]
Weight = Annotated[float, Range(0)]
Seed = Annotated[int, Range(0, 10**308)]
Beams = Annotated[int, Range(1, 4096)]
Samples = Annotated[int, Range(1, 100_000)]
Size = Annotated[int, Range(0, 2**31 - 1)]


def from_keywords(
    kind: type[Settings], keywords: Mapping[str, Any], others: Sequence[str] = ()
) -> Settings:
    """`others` are allowed too, and left for the caller."""
    known = [*(field.name for field in fields(kind)), *others]  # type: ignore[arg-type]
    for name in keywords.keys() - known:
        close = difflib.get_close_matches(str(name), known, n=1)
        cure = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
        raise AttawareError(f"Unknown option {shown(name)}. {cure}")
    return kind(**{name: value for name, value in keywords.items() if name not in others})


def check_fields(settings: Any, *names: str) -> None:
    """Check a dataclass's named fields, or all of them, and unwrap NumPy's numbers."""
    for field in fields(settings):
        if field.name in names or not names:
            checked = check_value(field.name, getattr(settings, field.name), field.type)
            object.__setattr__(settings, field.name, checked)


def check_value(name: str, value: Any, kind: Any, within: Range | None = None) -> Any:
    """`value` as that annotation's type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return check_value(name, value, *arguments[:2])
    if origin in (Union, UnionType):
        is_left_out = value is None and NoneType in arguments
        return None if is_left_out else check_value(name, value, arguments[0], within)
    if origin is tuple:
        items = listed(f"values in {name}", value) if is_many(value) else [value]
        return tuple(check_value(f"One of {name}", each, arguments[0]) for each in items)
    if getattr(value, "shape", None) == ():
        value = value.item()
    if origin is Literal:
        if not isinstance(value, str) or value not in arguments:
            choices = ", ".join(arguments)
            raise AttawareError(f"Unknown {name} {shown(value)}. Choose from {choices}.")
        return value
    if kind is Path:
        return _path(name, value)
    if kind in _LARGEST:
        return _number(name, value, kind, within or Range())
    return check_type(name, value, kind, _NAMES.get(kind, f"a {kind.__name__}"))


def check_type(name: str, value: Any, kind: Any, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise AttawareError(f"{name} is {shown(value)}. Give {wanted}.")
    return value


def listed(role: str, values: Any, most: int = MOST_ITEMS) -> list[Any]:
    """The items of an iterable, which may be endless."""
    check_type(f"What holds the {role}", values, Iterable, "a list")
    with suppress(OverflowError):  # The length of a huge range.
        is_too_long = isinstance(values, Sized) and len(values) > most
        if not is_too_long and len(items := list(islice(values, most + 1))) <= most:
            return items
    raise AttawareError(f"There are more {role} than the limit of {most:,}. Give fewer.")


def is_many(value: Any) -> bool:
    is_scalar = isinstance(value, str | bytes) or getattr(value, "shape", None) == ()
    return isinstance(value, Iterable) and not is_scalar


def shown(value: Any) -> str:
    """Short enough for a message. Python refuses to print a huge integer at all."""
    try:
        return reprlib.repr(value)
    except ValueError:
        return "a huge number"


def _number(name: str, value: Any, kind: type, within: Range) -> Any:
    least = -_LARGEST[kind] if within.least is None else within.least
    most = _LARGEST[kind] if within.most is None else within.most
    is_number = isinstance(value, Integral if kind is int else Real) and type(value) is not bool
    if is_number and value > most:
        limit = f"{most:,}" if most < 10**10 else f"{most:.0e}"
        raise AttawareError(f"{name} is {shown(value)}, over the limit of {limit}. Lower it.")
    if not (is_number and value >= least):
        floor = "" if within.least is None else f" of at least {least}"
        raise AttawareError(f"{name} is {shown(value)}. Give {_NAMES[kind]}{floor}.")
    return kind(value)


def _path(name: str, value: Any) -> Path:
    text = os.fspath(check_type(name, value, str | os.PathLike, "a path"))
    path = Path(os.path.expanduser(text))
    if "\0" in text or any(len(part) > 255 for part in path.parts):
        raise AttawareError(f"{name} is {shown(text)}, which no file can be called. Check it.")
    return path
