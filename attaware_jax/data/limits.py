"""Limits on input, far above real use, past which we refuse at once instead of grinding."""

from typing import Any

from attaware_jax.errors import AttawareError

MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 64_000_000
MAX_JSON_DEPTH = 100
MAX_UNPACKED_BYTES = 256 << 20


def checked_text(value: Any, role: str) -> str:
    """`value` as a usable document or reference. A value that is itself an error is raised."""
    if isinstance(value, AttawareError):
        raise value
    if value is None or (isinstance(value, float) and value != value):
        raise AttawareError(f"The {role} is missing. Fill it in or leave it out.")
    if not isinstance(value, str):
        raise AttawareError(f"The {role} is of type {type(value).__name__}. Give text.")
    if len(value) > MAX_DOCUMENT_CHARACTERS:
        raise too_long(role)
    if not value.strip().strip("\ufeff\u200b\0").strip():
        raise AttawareError(f"The {role} is empty. Fill it in or leave it out.")
    return value


def too_long(role: str) -> AttawareError:
    return AttawareError(
        f"The {role} is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Split it."
    )


def too_large() -> AttawareError:
    return AttawareError(
        f"Unpacked, the file is over the limit of {MAX_UNPACKED_BYTES >> 20} MiB. Split it."
    )
