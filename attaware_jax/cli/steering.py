"""Steering from flags, and from the columns of a table."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import tyro

from attaware_jax.data.columns import cell
from attaware_jax.data.objects import is_missing
from attaware_jax.errors import AttawareError
from attaware_jax.validation import Count, check_fields, is_many

Phrases = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="PHRASE")]
Spans = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="START:END")]

_COLUMNS = ("length", "about", "focus", "avoid", "style", "budget", "ban", "start_with")


@dataclass(frozen=True, kw_only=True)
class SteeringFlags:
    """What the summary should be like. A row's own cell wins, but adds to --ban."""

    length: Count | None = None
    """The length to aim for, in --length-unit."""
    about: str | None = None
    """A topic or a question. Only the passages on it are summarised."""
    focus: Phrases = ()
    """Bring in the sentences that hold this phrase."""
    avoid: Phrases = ()
    """Leave out the sentences that hold this phrase."""
    focus_span: Spans = ()
    """Bring in these characters."""
    avoid_span: Spans = ()
    """Leave out these characters."""
    style: str | None = None
    """news2, news, xsum, tldr or a predictor's folder; or a blend, such as news=2,tldr=1."""
    ban: Phrases = ()
    """Never write this word or phrase, in any letter case."""
    force_words: Phrases = ()
    """Write this word or phrase somewhere, as it is spelt."""
    start_with: str | None = None
    """The summary's first words."""
    length_column: str | None = None
    """A column of lengths."""
    about_column: str | None = None
    """A column of topics or questions."""
    focus_column: str | None = None
    """A column of phrases, [start, end] spans, or lists of them."""
    avoid_column: str | None = None
    """Likewise."""
    style_column: str | None = None
    """A column of styles."""
    budget_column: str | None = None
    """A column of budgets, each a list with a number for each source token."""
    ban_column: str | None = None
    """A column of words or phrases to ban, or of lists of them."""
    start_with_column: str | None = None
    """A column of first words."""

    def __post_init__(self) -> None:
        check_fields(self, "length")
        self.for_all_rows()

    @property
    def columns(self) -> dict[str, str]:
        named = {name: getattr(self, f"{name}_column") for name in _COLUMNS}
        return {name: column for name, column in named.items() if column}

    def for_all_rows(self) -> dict[str, Any]:
        values = {
            "length": self.length,
            "about": self.about,
            "focus": [*self.focus, *map(_span, self.focus_span)],
            "avoid": [*self.avoid, *map(_span, self.avoid_span)],
            "style": self.style and _style(self.style),
            "ban": list(self.ban),
            "force_words": list(self.force_words),
            "start_with": self.start_with,
        }
        return {name: value for name, value in values.items() if value}

    def cells(self, others: dict[str, Any]) -> dict[str, Any]:
        found = {name: cell(others, column) for name, column in self.columns.items()}
        return {name: value for name, value in found.items() if not is_missing(value)}

    def for_row(self, others: dict[str, Any]) -> dict[str, Any]:
        own = {name: _parsed(name, value) for name, value in self.cells(others).items()}
        if "ban" in own:
            own["ban"] = [*self.ban, *(own["ban"] if is_many(own["ban"]) else [own["ban"]])]
        return self.for_all_rows() | own


def _parsed(name: str, value: Any) -> Any:
    """A CSV cell holds as text what JSON and Parquet hold as numbers and lists."""
    if name == "length":
        return (isinstance(value, str | float | Decimal) and _length(str(value).strip())) or value
    if (
        name not in ("about", "start_with")
        and isinstance(value, str)
        and value.lstrip()[:1] in "[{"
    ):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    if name == "style" and isinstance(value, str):
        return _style(value.strip())
    if name == "style" and isinstance(value, dict):  # Parquet gives every row every key.
        return {style: weight for style, weight in value.items() if weight is not None}
    return str(value) if name not in ("style", "budget") and type(value) in (int, float) else value


def _length(text: str) -> int | None:
    """None for "1.000", which is one in some countries and a thousand in others."""
    if re.fullmatch(r"\d{1,3}([,'’ \xa0\u202f]\d{3}){1,2}(\.0+)?", text):
        return int(re.sub(r"\..*|\D", "", text))
    whole = re.fullmatch(r"(?!\d\.000$)(\d{1,9})([.,]0*)?", text)
    return int(whole[1]) if whole else None


def _span(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,18}):(\d{1,18})", text)):
        raise AttawareError(f"The span {text!r} is not START:END. Count characters, as in 0:120.")
    return int(match[1]), int(match[2])


def _style(text: str) -> str | dict[str, float]:
    parts = [re.fullmatch(r"\s*(.+?)\s*=\s*(\d*\.?\d+)\s*", part) for part in text.split(",")]
    return {part[1]: float(part[2]) for part in parts if part} if all(parts) else text
