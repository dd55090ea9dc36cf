"""Progress bars that suit a terminal, a notebook and a job's log alike."""

import sys
from typing import Any

from tqdm.auto import tqdm

from attaware_jax.errors import printable

_SECONDS_BETWEEN_LOG_LINES = 30


def say(message: str) -> None:
    """A command's line on standard error, above any bar."""
    tqdm.write(f"attaware: {printable(message)}", sys.stderr)


def progress_bar(*arguments: Any, **options: Any) -> Any:
    is_log = "ipykernel" not in sys.modules and not sys.stderr.isatty()
    seconds = _SECONDS_BETWEEN_LOG_LINES
    rarely = {"mininterval": seconds, "maxinterval": seconds} if is_log else {}
    return tqdm(*arguments, **options, **rarely)
