"""Sorts the keyword arguments of `summarize` into options and each document's wishes."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attaware_jax.data.objects import Documents, is_many, is_missing, one_for_each
from attaware_jax.errors import AttawareWarning
from attaware_jax.options import Options
from attaware_jax.pipeline.system import Wishes
from attaware_jax.text.phrases import is_span
from attaware_jax.validation import from_keywords

_STEERING = ("length", "focus", "avoid", "style")
_PLUG_INS = ("reward", "scorer")


class Arguments(NamedTuple):
    options: Options
    wishes: list[Wishes]
    plug_ins: dict[str, Any]


def split_arguments(
    documents: Any, column: str | None, reference: Any, systems: Sequence[Mapping[str, Any]]
) -> tuple[Documents, list[Arguments]]:
    options = [_options(keywords) for keywords in systems]
    needs_reference = any(each.needs_reference for each in options)
    if reference is not None and not needs_reference:
        message = "The reference is ignored. Only budget='oracle' reads it."
        warnings.warn(message, AttawareWarning, stacklevel=4)
    found = Documents.of(documents, column, reference, needs_reference)
    return found, [
        Arguments(each, _wishes(keywords, found), {name: keywords.get(name) for name in _PLUG_INS})
        for each, keywords in zip(options, systems, strict=True)
    ]


def _options(keywords: Mapping[str, Any]) -> Options:
    is_array = not isinstance(keywords.get("budget"), str)
    others = (*_STEERING, *_PLUG_INS, *["budget"] * is_array)
    return from_keywords(Options, keywords, others)


def _wishes(keywords: Mapping[str, Any], found: Documents) -> list[Wishes]:
    def each(name: str) -> list[Any]:
        value = keywords.get(name)
        if (
            not is_many(value)
            or (is_span(value) and name != "length")
            or isinstance(value, Mapping)
        ):
            return [value] * len(found.texts)
        values = one_for_each(value, found, name)
        if name == "length":  # A pandas column with gaps holds floats.
            values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
        return [None if is_missing(v) else v for v in values]

    budget = keywords.get("budget")
    budgets = one_for_each(None if isinstance(budget, str) else budget, found, "budget")
    return list(map(Wishes, found.references, budgets, *map(each, _STEERING)))
