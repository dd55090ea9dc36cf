"""Progress bars that suit a terminal, a notebook and a job's log alike."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

from attaware_jax.errors import printable

_SECONDS_BETWEEN_LOG_LINES = 30
_COMPILING = "/jax/core/compile/backend_compile_duration"


def say(message: str) -> None:
    """A command's line on standard error, above any bar."""
    tqdm.write(f"attaware: {printable(message)}", sys.stderr)


def progress_bar(*arguments: Any, **options: Any) -> Any:
    is_log = "ipykernel" not in sys.modules and not sys.stderr.isatty()
    seconds = _SECONDS_BETWEEN_LOG_LINES
    rarely = {"mininterval": seconds, "maxinterval": seconds} if is_log else {}
    return tqdm(*arguments, **options, **rarely)


@contextmanager
def noting_compilations(bar: Any) -> Iterator[None]:
    """The bar says "compiling" while XLA does, as it would seem to have stalled."""
    from jax import monitoring

    under_way: list[None] = []

    def show() -> None:
        bar.set_postfix_str("compiling" * bool(under_way), refresh=False)
        is_live = not bar.disable and bar.mininterval < _SECONDS_BETWEEN_LOG_LINES
        if is_live and bar.format_dict["elapsed"] >= bar.delay:
            bar.refresh()

    def began(event: str, value: float, **_: Any) -> None:
        if event == _COMPILING:
            under_way.append(None)
            show()

    def ended(event: str, duration_secs: float, **_: Any) -> None:
        if event == _COMPILING:
            del under_way[-1:]
            show()

    monitoring.register_scalar_listener(began)
    monitoring.register_event_duration_secs_listener(ended)
    try:
        yield
    finally:
        monitoring.unregister_scalar_listener(began)
        monitoring.unregister_event_duration_listener(ended)
