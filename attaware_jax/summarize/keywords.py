"""The keyword arguments of `summarize`: for an editor, for `help`, and sorted by document."""

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import pairwise, repeat
from typing import Any, Literal, TypeVar

from attaware_jax.data.objects import from_arrow, is_missing, one_for_each
from attaware_jax.errors import AttawareError
from attaware_jax.summarize.options import Method, Options, Safeguard, Stopping, Unit
from attaware_jax.summarize.steering import Steering
from attaware_jax.text.phrases import is_span
from attaware_jax.validation import Beams, check_value, from_keywords, is_many

Function = TypeVar("Function", bound=Callable[..., Any])

_BY_DOCUMENT = (*Steering.__annotations__, "budget", "reference")
_FOR_THE_CALL = ("instruction", "reward", "scorer", "constraints")


class Keywords(Steering, total=False):
    """Editors read no further than this, so the fields of `Options` are named again."""

    method: Method
    budget: Any
    """Or your own array for each document, with a value for each source token."""
    preset: Literal["default", "paper"]
    beams: int | None
    num_beams: int | None
    """transformers' name for `beams`."""
    beta: float | None
    gamma: float | None
    weight: float | None
    repetition_penalty: float | None
    min_length: int | None
    max_length: int | None
    length_penalty: float | None
    no_repeat_ngram_size: int | None
    ban_bos: bool | None
    stopping: Stopping | None
    samples: int | None
    seed: int
    length_unit: Unit
    focus_strength: float
    avoid_strength: float
    windows: bool
    cite: bool
    safeguards: Iterable[Safeguard] | None
    instruction: str | None
    """What a chat model or T5 is told to do with each document."""
    reward: Callable[[Any, Any], Any] | None
    """`reward(T, Z)` on arrays, in place of the paper's length reward."""
    scorer: Callable[[Any], Any] | None
    """Makes your own `search.Scorer` from a batch's budgets, `[document, source]`."""
    constraints: Callable[[Any], Sequence[Any]] | Sequence[Any] | None
    """A list of `search.Constraint`s, or a function that makes one from a batch's source tokens,
    `[document, source]`."""


def with_keywords(function: Function) -> Function:
    """Spell `**options` out in the signature and the docstring, for `help` and Jupyter."""
    *named, rest = (signature := inspect.signature(function)).parameters.values()
    defaults = {field.name: field.default for field in fields(Options)}
    spelt = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults.get(name))
        for name in Keywords.__annotations__
    )
    function.__signature__ = signature.replace(parameters=[*named, *spelt, rest])  # type: ignore[attr-defined]
    texts = dict.fromkeys(Keywords.__annotations__, "")
    for name, text in (pair for kind in (Options, Steering, Keywords) for pair in _described(kind)):
        texts[name] += f" {' '.join(text.split())}"
    listed = "".join(f"    {name}:{text}\n" for name, text in texts.items())
    function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:\n{listed}"
    return function


def _described(kind: type) -> Iterator[tuple[str, str]]:
    """Python keeps no docstring of a field, so it is read from the source."""
    with suppress(OSError):  # A frozen program has no source.
        [definition] = ast.parse(inspect.getsource(kind)).body
        for field, text in pairwise(getattr(definition, "body", ())):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                yield ast.unparse(field.target), ast.literal_eval(text.value)


def options_of(keywords: Mapping[str, Any]) -> Options:
    given = dict(keywords)
    if (beams := given.pop("num_beams", None)) is not None:
        beams = check_value("num_beams", beams, Beams)
        if check_value("beams", given.get("beams"), Beams | None) not in (None, beams):
            raise AttawareError("num_beams is another name for beams. Give one of them.")
        given["beams"] = beams
    if not isinstance(given.get("budget"), str):
        given.pop("budget", None)
    return from_keywords(Options, given, (*Steering.__annotations__, *_FOR_THE_CALL))


def steering_for_each(
    keywords: Mapping[str, Any], is_single: bool, count: int | None
) -> Iterator[dict[str, Any]]:
    """Each document's own values. With no `count`, lists and iterators are read as they are due."""
    columns: dict[str, Iterator[Any]] = {}
    for name in _BY_DOCUMENT:
        value = from_arrow(keywords.get(name))
        if value is None or (name == "budget" and isinstance(value, str)):
            continue
        if is_single or _is_for_all(name, value):
            columns[name] = repeat(value)
        else:
            values = (
                value if count is None and is_many(value) else one_for_each(value, count or 0, name)
            )
            columns[name] = _cells(name, values)
    return ({name: next(column) for name, column in columns.items()} for _ in repeat(None))


def _is_for_all(name: str, value: Any) -> bool:
    if name in ("budget", "reference"):
        return False
    if name == "ban" and isinstance(value, list | tuple | set | frozenset):
        return all(isinstance(each, str) for each in value)
    return not is_many(value) or (is_span(value) and name != "length") or isinstance(value, Mapping)


def _cells(name: str, values: Iterable[Any]) -> Iterator[Any]:
    for value in map(from_arrow, values):
        # A pandas column of lengths with gaps holds floats.
        is_whole = name == "length" and isinstance(value, float) and value.is_integer()
        yield int(value) if is_whole else None if is_missing(value) else value
    raise AttawareError(f"There are more documents than {name}s. Give one for each.")
