"""What a release offered stays: names, parameters with their places and defaults, and flags."""

import dataclasses
import importlib
import inspect
import json
import re
from pathlib import Path

import pytest

from attaware_jax.cli.main import run

SNAPSHOT = Path(__file__).parents[1] / "stored" / "version-1" / "interface.json"
MODULES = ("attaware_jax", "attaware_jax.search", "attaware_jax.plots")
RESULTS = ("attaware_jax.training.api.TrainingResult", "attaware_jax.tuning.api.TuningResult")
COMMANDS = ("summarize", "explain", "train", "tune", "evaluate")


def parameters(function):
    """Such as `0:documents`, `column=None` or `**`. A number is a place among the positional."""
    found = []
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            found.append("**" if each.kind is each.VAR_KEYWORD else "*")
        else:
            default = "" if each.default is each.empty else f"={each.default!r}"
            found.append(f"{place}:" * (each.kind is not each.KEYWORD_ONLY) + each.name + default)
    return found


def interface():
    paths = [f"{m}.{name}" for m in MODULES for name in importlib.import_module(m).__all__]
    found = {}
    for path in (*paths, *RESULTS):
        module, _, name = path.rpartition(".")
        thing = getattr(importlib.import_module(module), name)
        is_record = dataclasses.is_dataclass(thing) or hasattr(thing, "_fields")
        found[path] = parameters(thing) if is_record or inspect.isfunction(thing) else []
        for name in vars(thing) if inspect.isclass(thing) else ():
            if name == "__call__" or not name.startswith("_"):
                member = getattr(thing, name)
                is_method = inspect.isfunction(member) or inspect.ismethod(member)
                found[f"{path}.{name}"] = parameters(member) if is_method else []
    return found


def flags(command, capsys):
    with pytest.raises(SystemExit):
        run([command, "--help"])
    shown = capsys.readouterr().out
    choices = re.findall(r"(--[\w-]+) \{([^}]*)\}", shown)
    return sorted(
        {*re.findall(r"(?<![\w-])--?[a-z][\w-]*", shown)}
        | {f"{flag} {each}" for flag, listed in choices for each in listed.split(",")}
    )


def breaks(released, current):
    """What is gone or changed, and new parameters that have no default."""
    found = [name for name in released if name not in current]
    for name in released.keys() & current.keys():
        old, new = set(released[name]), set(current[name])
        gained_defaults = {each.partition("=")[0] for each in new}
        found += [f"{name}: {each}" for each in old - new - gained_defaults]
        found += [f"{name}: {each}" for each in new - old if not re.search(r"[=*]", each)]
    return sorted(found)


def test_names_and_signatures_only_grow():
    assert breaks(json.loads(SNAPSHOT.read_text())["names"], interface()) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_flags_only_grow(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert set(json.loads(SNAPSHOT.read_text())["flags"][command]) <= set(flags(command, capsys))


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ({"f": ["0:a=0", "b=1", "c=2"], "g": []}, []),
        ({}, ["f"]),
        ({"f": ["0:a", "b=2"]}, ["f: b=1"]),
        ({"f": ["0:c=0", "1:a=0", "b=1"]}, ["f: 0:a"]),
        ({"f": ["0:a", "b=1", "c"]}, ["f: c"]),
    ],
)
def test_what_counts_as_a_break(current, expected):
    assert breaks({"f": ["0:a", "b=1"]}, current) == expected
