"""What earlier releases stored, as today's records. No other module knows of those releases."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attaware_jax.errors import UsageError

Record = dict[str, Any]

_READ_BY = {
    "beta": ("attention", "consensus", "abbreviated"),
    "gamma": ("attention", "consensus", "abbreviated"),
    "weight": ("length-reward", "coverage"),
}


def migrated(kind: str, version: int, record: Record) -> Record:
    for step in _STEPS.get(kind, ())[version - 1 :]:
        record = step(record)
    return record


def command(arguments: Sequence[str]) -> list[str]:
    """The command that began a run still resumes it, although its --safeguards is gone."""
    line = "\0".join(arguments)
    flag = re.search(r"\0--safeguards([\0=](spacing|spelling|length|lead|names|checks)\b)*", line)
    output = re.search(r"\0(?:-o|--output)[\0=]([^\0]+)", line)
    if flag and not (output and Path(f"{output[1]}.run.json").expanduser().is_file()):
        raise UsageError("--safeguards is gone, as they always apply. See CHANGELOG.md.")
    return (line.replace(flag[0], "") if flag else line).split("\0")


def input_digest(record: Record, digest: str, name: str, encoding: str | None) -> str:
    """Release 0.1 read stories and other encodings than UTF-8 its own way, so only rows compare."""
    if not record or "encoding" in record:
        return digest
    recorded = str(record["settings"]["input"])
    is_story = name.endswith(".story") or any(Path(name).rglob("*.story"))
    is_read_anew = is_story or "utf8" not in re.sub("[-_]", "", encoding or "utf8")
    return recorded if is_read_anew and recorded.split()[0] == digest.split()[0] else digest


def _predictor_1(record: Record) -> Record:
    """Release 0.2 decoded with `guarded_beta` where there was one."""
    tuned = record.get("decoding")
    if isinstance(tuned, dict) and "guarded_beta" in tuned:
        tuned["beta"] = tuned.pop("guarded_beta")
    return record


def _training_1(record: Record) -> Record:
    absent = {"pooling": None, "network": None, "optimizer": None, "normalises": False}
    record["settings"] = absent | record["settings"]
    record["settings"].pop("starts_flat", None)
    return record


def _run_1(record: Record) -> Record:
    """A setting that is left out is not compared when the run resumes."""
    settings = record["settings"]
    if (method := settings.get("method")) is None:  # A run of `attaware cite`.
        return record
    gone = ["safeguards", "longest_cap", "checkpoint_reading"]
    gone += [name for name, methods in _READ_BY.items() if method not in methods]
    gone += [name for name in ("samples", "predictor") if not settings.get(name)]
    if method in ("attention", "consensus"):  # The length rule stops these now.
        gone.append("stopping")
    if "checkpoint_reading" not in settings:  # Release 0.1 missed some forced tokens.
        gone.append("forced_tokens")
    kept = {name: value for name, value in settings.items() if name not in gone}
    return record | {"settings": {"bullets": False} | kept}


_STEPS: dict[str, list[Any]] = {
    "predictor": [_predictor_1],
    "training": [_training_1],
    "run": [_run_1],
}
