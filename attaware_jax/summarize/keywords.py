"""The keyword arguments of `summarize`: for an editor, for `help`, and sorted by document."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from attaware_jax.data.objects import from_arrow, is_missing, one_for_each
from attaware_jax.errors import AttawareError
from attaware_jax.methods.options import MethodName, MethodSettings, Options, Stopping
from attaware_jax.methods.table import METHODS, Method
from attaware_jax.ranking import Ranker
from attaware_jax.selection import Selector
from attaware_jax.steering.wishes import WISHES
from attaware_jax.text.phrases import is_span
from attaware_jax.text.sentences import Unit
from attaware_jax.validation import Beams, check_value, from_keywords, is_many

Function = TypeVar("Function", bound=Callable[..., Any])

_BY_DOCUMENT = (*WISHES, "about", "style", "reference")


class Keywords(TypedDict, total=False):
    """Editors read no further than this, so the fields of `Options` are named again.

    Attributes:
        length: The length to aim for, in `length_unit`.
        about: A topic or a question, in your own words. Only the passages on it are summarised.
        focus: What to bring in: a phrase, which stands for the sentences that hold it; a
            `(start, end)` span of characters; or a list of them.
        avoid: What to leave out, likewise.
        style: A shipped predictor's name or a predictor's folder, or a dict of them with weights.
        ban: Words or phrases that the summary must not hold, as whole words in any letter case.
        force_words: Words or phrases that it must hold, as they are spelt.
        start_with: The summary's first words.
        num_beams: transformers' name for `beams`.
        instruction: What a chat model or T5 is told to do with each document.
        selector: `selector(document)` gives the spans that the model reads.
        ranker: `ranker(hypotheses, context)` gives a score for each, and the highest wins.
        reward: `reward(T, Z)` on arrays, in place of the paper's length reward.
        scorer: Makes your own `search.Scorer` from a batch's budgets, `[document, source]`.
        constraints: A list of `search.Constraint`s, or a function that makes one from a batch's
            source tokens, `[document, source]`.
    """

    length: int | Iterable[int | None] | None
    about: str | Iterable[str | None] | None
    focus: str | Iterable[Any] | None
    avoid: str | Iterable[Any] | None
    style: str | Path | Iterable[Any] | None
    ban: str | Iterable[Any] | None
    force_words: str | Iterable[Any] | None
    start_with: str | Iterable[str | None] | None
    num_beams: int | None
    instruction: str | None
    selector: Selector | None
    ranker: Ranker | None
    reward: Callable[[Any, Any], Any] | None
    scorer: Callable[[Any], Any] | None
    constraints: Callable[[Any], Sequence[Any]] | Sequence[Any] | None

    method: MethodName | Method
    budget: Any
    preset: Literal["default", "paper"]
    beams: int | None
    num_beam_groups: int | None
    diversity_penalty: float | None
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
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    epsilon_cutoff: float | None
    seed: int
    length_unit: Unit
    focus_strength: float
    avoid_strength: float
    windows: bool | None
    cite: bool


_BESIDE_OPTIONS = [name for name in Keywords.__annotations__ if not hasattr(Options, name)]


def with_keywords(function: Function) -> Function:
    """List `**options` in the docstring, for `help` and Jupyter."""
    parts = (inspect.getdoc(kind) or "" for kind in (Options, MethodSettings, Keywords))
    listed = "".join(part.partition("Attributes:")[2] for part in parts)
    function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{listed}"
    return function


def options_of(keywords: Mapping[str, Any]) -> tuple[Method, Options]:
    """The method that is asked for, and the checked options."""
    given, method = dict(keywords), keywords.get("method")
    if (beams := given.get("num_beams")) is not None:
        beams = check_value("num_beams", beams, Beams)
        if check_value("beams", given.get("beams"), Beams | None) not in (None, beams):
            raise AttawareError("num_beams is another name for beams. Give one of them.")
        given["beams"] = beams
    if not isinstance(given.get("budget"), str):
        given.pop("budget", None)
    if isinstance(method, Method):
        del given["method"]
    options = from_keywords(Options, given, _BESIDE_OPTIONS)
    return method if isinstance(method, Method) else METHODS[options.method], options


def needs_reference(keywords: Mapping[str, Any]) -> bool:
    method, options = options_of(keywords)
    return method.budget is not None and (options.budget or method.budget) == "oracle"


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
    if name in ("ban", "force_words") and isinstance(value, list | tuple | set | frozenset):
        return all(isinstance(each, str) for each in value)
    return not is_many(value) or (is_span(value) and name != "length") or isinstance(value, Mapping)


def _cells(name: str, values: Iterable[Any]) -> Iterator[Any]:
    for value in map(from_arrow, values):
        # A pandas column of lengths with gaps holds floats.
        is_whole = name == "length" and isinstance(value, float) and value.is_integer()
        yield int(value) if is_whole else None if is_missing(value) else value
    raise AttawareError(f"There are more documents than {name}s. Give one for each.")
