"""What earlier releases stored, as today's records. No other module knows of those releases."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attaware_jax.errors import UsageError, warn

Record = dict[str, Any]

_TABLES = ("jsonl", "ndjson", "json", "csv", "tsv", "tab", "parquet", "source")
_TEXT_FILE = re.compile(r"([^.]*|.*\.(txt|text|md|rst|story))(\.gz)?", re.IGNORECASE)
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


def guessed_format(record: Record, location: str) -> Any:
    """Before 0.3, a file with no table's suffix was read as a table if it looked like one."""
    path = Path(location).expanduser()
    if not (_is_before_0_3(record) and _rows_in(record) > 1 and path.is_file()):
        return None
    if not set(path.name.lower().split(".")[1:]).isdisjoint(_TABLES):
        return None
    with path.open("rb") as file:
        head = file.read(100).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    return "parquet" if head.startswith(b"PAR1") else "json" if head[:1] in b"[{" else "csv"


def rows(record: Record, table: Any) -> Any:
    """Before 0.3, a folder's rows were only its text files, and none in a linked folder."""
    folder, every = Path(table.name).expanduser(), table.unchecked
    if _is_before_0_3(record) and folder.is_dir() and not any(folder.glob("dataset_*.json")):
        paths = (path for path in folder.rglob("*") if path.is_file())
        known = {p.relative_to(folder).as_posix() for p in paths if _TEXT_FILE.fullmatch(p.name)}
        table.unchecked = lambda: (row for row in every() if row[0] in known)
        if others := [row[0] for row in every() if row[0] not in known]:
            warn(
                f"This run began without {len(others):,} rows of {folder}, such as {others[0]}, "
                "and ends without them. For those too, start a run with another output."
            )
    return table


def fields(record: Record, names: Sequence[str]) -> list[str]:
    """An output keeps its columns, although 0.3 added two."""
    absent = {"unsupported", "document"}.difference(record["settings"]["fields"]) if record else ()
    return [name for name in names if name not in absent]


def input_digest(record: Record, digest: str, table: Any) -> str:
    """Only the count of rows is compared where a release before 0.3 gave another text for them."""
    if not _is_before_0_3(record) or _rows_in(record) != int(digest.split()[0]):
        return digest
    recorded, path = str(record["settings"]["input"]), Path(table.name).expanduser()
    is_read_anew = table.is_one_document or path.is_dir()
    is_read_anew |= "encoding" not in record and "utf8" not in re.sub(
        "[-_]", "", table.encoding or "utf8"
    )
    if recorded != digest and not is_read_anew and ".json" not in table.name:
        cells = ((row[2], row[4]) for row in table.unchecked() if isinstance(row[2], str))
        is_read_anew = any(
            re.search(r"^\s|\r" + "|, " * (not others), text) for text, others in cells
        )
    return recorded if is_read_anew else digest


def training_instruction(recorded: Record, model: Any) -> str | None:
    """Before 0.3 it was not recorded, and a T5 whose checkpoint names none had none."""
    had_none = recorded and not (model.generation.prefix or model.config.is_decoder_only)
    return recorded.get("instruction", "" if had_none else None)


def training_settings(recorded: Record, settings: Record, model: Any) -> Record:
    """Before 0.3, some chat templates gave other tokens, and so other digests of the same data."""
    is_old_chat = recorded and "instruction" not in recorded and model.config.is_decoder_only
    digests = {name: recorded.get(name) for name in ("training data", "validation data")}
    if not is_old_chat or digests.items() <= settings.items():
        return settings
    warn(
        "The tokens of the data differ from those that this training began with. It goes on, as "
        "prompts now follow transformers'. If you changed the data, choose another output."
    )
    return settings | digests


def _is_before_0_3(record: Record) -> bool:
    return bool(record) and record["versions"]["attaware-jax"].startswith(("0.1.", "0.2."))


def _rows_in(record: Record) -> int:
    count = record["settings"]["input"].split()[0]
    return int(count) if count.isdigit() else 0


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
    if settings.get("prefix") == "":  # Release 0.1 gave a T5 only its checkpoint's instruction.
        settings.setdefault("instruction", "")
    kept = {name: value for name, value in settings.items() if name not in gone}
    return record | {"settings": {"bullets": False} | kept}


_STEPS: dict[str, list[Any]] = {
    "predictor": [_predictor_1],
    "training": [_training_1],
    "run": [_run_1],
}
