"""A hook for MkDocs that makes the manual's API reference from the docstrings."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import attaware_jax as aa
from attaware_jax import plots, ranking, scheduler, search, selection
from attaware_jax.training.api import TrainingResult
from attaware_jax.tuning.api import TuningResult

SETUP = """\
import dataclasses, itertools
import jax, jax.numpy as jnp, optax
from flax import nnx
import attaware_jax as aa
from attaware_jax import scheduler
from attaware_jax.search import AttentionAware, advance, beam_search, sample

text = "The ferry will run on batteries, not diesel. Fishermen object to the new pier."
texts, references = [text, "The library shuts in March."], ["A new ferry.", "It shuts."]
pairs = list(zip(texts, references))
summarizer = aa.Summarizer.from_pretrained("facebook/bart-large-cnn")
model, tokenizer, predictor = summarizer.model, summarizer.tokenizer, summarizer.predictor
source, (targets, is_target) = model.encode(*tokenizer(texts)), tokenizer.targets(references)
oracle = aa.oracle_budget(model, source, targets, is_target)
search = aa.checkpoint_search(model.generation)
"""
_HEAD = f"""# API reference

These names and the command's flags are public, and keep working in later releases. The examples
start from:

```py
{SETUP}```
"""


def _named(module: Any, names: str | list[str]) -> list[Any]:
    return [getattr(module, name) for name in (names.split() if isinstance(names, str) else names)]


SECTIONS = {
    "Summarising": _named(
        aa, "Summarizer Collection Summary Hypothesis EncodedDocument Trace Explanation speed_up"
    ),
    "Methods": _named(aa, "Method"),
    "Citations": _named(aa, "Sentence Source Verifier Entailment Overlap"),
    "Models": _named(aa, "load Model Encoded Tokenizer"),
    "Budgets": _named(aa, "Predictor Forecast Features oracle_budget sampled_budget budget_loss"),
    "Making a search": _named(
        aa, "make_search checkpoint_search make_sampling make_constraints token_kinds"
    ),
    "Data, training and scoring": [
        *_named(aa, "rows Row train"),
        TrainingResult,
        aa.tune,
        TuningResult,
        *_named(aa, "evaluate Evaluation"),
    ],
    "Errors": _named(aa, "AttawareError AttawareWarning"),
    "attaware_jax.search": _named(search, search.__all__),
    "attaware_jax.selection": _named(selection, selection.__all__),
    "attaware_jax.ranking": _named(ranking, ranking.__all__),
    "attaware_jax.scheduler": _named(scheduler, scheduler.__all__),
    "attaware_jax.plots": _named(plots, plots.__all__),
}


def documented(thing: Any) -> Iterator[tuple[str, Any]]:
    """A function; or a class, and then its members that have a docstring of ours."""
    yield thing.__name__, thing
    for name in vars(thing) if inspect.isclass(thing) else ():
        member = inspect.getattr_static(thing, name)
        function = next(
            (getattr(member, a) for a in ("fget", "func", "__func__") if hasattr(member, a)), member
        )
        is_ours = inspect.isfunction(function) and function.__module__.startswith("attaware_jax")
        if is_ours and function.__doc__ and (name == "__call__" or not name.startswith("_")):
            is_attribute = hasattr(member, "fget") or hasattr(member, "func")
            yield f"{thing.__name__}.{name}", member if is_attribute else function


def page() -> str:
    parts = [_HEAD]
    for title, things in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name, thing in (pair for each in things for pair in documented(each)):
            parts.append(f"{'####' if '.' in name else '###'} `{name}`\n")
            is_plug_in = (
                hasattr(thing, "replace")
                and thing.__module__.count(".search.")
                and thing is not search.PlugIn
            )
            if inspect.isfunction(thing) or is_plug_in or thing is aa.Summarizer:
                parts.append(f"```py\n{_call(name, thing)}\n```\n")
            parts += map(_markdown, re.split(r"\n\n(?=\w+:\n)", inspect.getdoc(thing) or ""))
    return "\n".join(parts)


def _call(name: str, thing: Any) -> str:
    parameters = inspect.signature(thing).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return textwrap.fill(f"{name}{inspect.Signature(bare)}", 100, subsequent_indent="    ")


def _markdown(section: str) -> str:
    heading, _, body = section.partition(":\n")
    body = textwrap.dedent(body).rstrip()
    if heading == "Example":
        return f"```pycon\n{body}\n```\n"
    if heading not in ("Args", "Attributes", "Options", "Raises"):
        return section.rstrip() + "\n"
    entries = (" ".join(each.split()).split(": ", 1) for each in re.split(r"\n(?=\S)", body))
    rows = "".join(f"| `{name}` | {text.replace('|', '&#124;')} |\n" for name, text in entries)
    return f"| {heading.lower()} | |\n|---|---|\n{rows}"


def on_files(files: Any, config: Any) -> None:
    from mkdocs.structure.files import File

    files.append(File.generated(config, "api.md", content=page()))
