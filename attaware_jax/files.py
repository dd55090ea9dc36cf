"""Writing files whole, and reading the versioned JSON that describes what we store."""

import json
import os
import uuid
from importlib import metadata
from pathlib import Path
from typing import IO, Any

from attaware_jax.errors import AttawareError
from attaware_jax.migrations import migrated
from attaware_jax.version import __version__

_SHOWN = 40  # Characters of a value.


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, however the process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise AttawareError(f"{path} is not valid JSON ({error}). Restore it.") from error
    if not isinstance(content, dict):
        raise AttawareError(f"{path} does not hold a JSON object. Restore it.")
    return content


def write_record(path: Path, kind: str, version: int, fields: dict[str, Any]) -> None:
    record = {"format": f"attaware-{kind}", "version": version, **fields}
    write_atomically(path, (json.dumps(record, indent=2) + "\n").encode())


def read_record(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The fields that `write_record` stored, as today's. Refuses later versions."""
    record = read_json(path)
    if record.pop("format", None) != f"attaware-{kind}":
        raise AttawareError(f"{path} does not describe an attaware {kind}. Check the path.")
    found = record.pop("version", None)
    if found not in range(1, version + 1):
        raise AttawareError(
            f"{path} has format version {found}, and this release reads up to {version}. "
            "Upgrade attaware-jax."
        )
    return migrated(kind, found, record)


def differences(recorded: dict[str, Any], current: dict[str, Any]) -> str:
    """The recorded settings that have changed or are gone, in words."""
    current = json.loads(json.dumps(current))
    return "; ".join(
        f"{name} {_change(value, current.get(name, 'unknown'))}"
        for name, value in recorded.items()
        if name not in current or current[name] != value
    )


def _change(before: Any, now: Any) -> str:
    """Of long values, the part where they begin to differ."""
    old, new = str(before), str(now)
    alike = next((i for i, each in enumerate(old) if each != new[i : i + 1]), len(old))
    start = max(alike - _SHOWN // 4, 0) * (max(len(old), len(new)) > _SHOWN)
    old, new = (
        "…" * (start > 0) + each[start : start + _SHOWN] + "…" * (len(each) > start + _SHOWN)
        for each in (old, new)
    )
    return f"was {old} and is now {new}"


def versions() -> dict[str, str]:
    packages = ("jax", "jaxlib", "flax", "optax", "tokenizers")
    return {"attaware-jax": __version__} | {name: metadata.version(name) for name in packages}


def lock(file: IO[bytes], shown_as: Path) -> None:
    """Keep a second run away until `file` is closed, on systems that have locks."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise AttawareError(
            f"Another run is writing {shown_as}. Wait for it, or choose another output."
        ) from None
    except (ImportError, OSError):
        return


def cache_folder() -> Path:
    """Where compiled programs and training targets go unless the user says otherwise."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "attaware")
    return Path(os.environ.get("ATTAWARE_CACHE") or default).expanduser()
