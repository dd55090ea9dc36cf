"""Checks a settings dataclass against its own annotations."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from attaware_jax.errors import AttawareError

Settings = TypeVar("Settings")

_NAMES = {int: "a whole number", float: "a finite number", bool: "True or False"}


def from_keywords(
    kind: type[Settings], keywords: Mapping[str, Any], others: Sequence[str] = ()
) -> Settings:
    """`others` are allowed too, and left for the caller."""
    known = [*(field.name for field in fields(kind)), *others]  # type: ignore[arg-type]
    for name in keywords.keys() - known:
        close = difflib.get_close_matches(name, known, n=1)
        cure = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
        raise AttawareError(f"Unknown option {name!r}. {cure}")
    return kind(**{name: value for name, value in keywords.items() if name not in others})


def check_fields(settings: Any, **minimums: float) -> None:
    """Refuse values of the wrong kind or below their minimum, and unwrap NumPy's numbers."""
    for field in fields(settings):
        value, kinds = getattr(settings, field.name), [field.type]
        if get_origin(field.type) in (Union, UnionType):
            kinds = list(get_args(field.type))
        if value is None and NoneType in kinds:
            continue
        checked = check_value(field.name, value, kinds[0], minimums.get(field.name))
        object.__setattr__(settings, field.name, checked)


def check_value(name: str, value: Any, kind: Any, minimum: float | None = None) -> Any:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if get_origin(kind) is Literal:
        if not isinstance(value, str) or value not in get_args(kind):
            choices = ", ".join(get_args(kind))
            raise AttawareError(f"Unknown {name} {value!r}. Choose from {choices}.")
        return value
    if kind is bool or isinstance(value, bool):
        is_right = kind is type(value)
    else:
        is_right = isinstance(value, Integral if kind is int else Real) and math.isfinite(value)
    if not is_right or (minimum is not None and value < minimum):
        floor = "" if minimum is None else f" of at least {minimum}"
        raise AttawareError(f"{name} is {value!r}. Give {_NAMES[kind]}{floor}.")
    return kind(value)
