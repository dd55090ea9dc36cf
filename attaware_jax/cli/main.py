"""Parses the command line, and turns every foreseeable failure into a line or two."""

import errno
import gc
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

from attaware_jax import migrations
from attaware_jax.errors import AttawareError, AttawareWarning, UsageError, is_out_of_memory
from attaware_jax.version import __version__

FAILED, USAGE, BAD_ROWS, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141
_COMMANDS = ("summarize", "cite", "explain", "train", "tune", "evaluate")
_RESUME = "With -o, the same command goes on where it stopped."
_SECONDS_TO_UNWIND = 3
_interrupted = threading.Event()


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = _unraisable
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # It would log each retry.
    gc.set_threshold(100_000)  # Importing and tracing make many objects, and little garbage.
    status = run(sys.argv[1:])
    if _interrupted.is_set() and status != INTERRUPTED:
        _end_now()
    if status in (0, BAD_ROWS):
        gc.freeze()
        sys.exit(status)
    # An orderly exit would wait for the device, and for the other processes of a cluster.
    sys.stderr.flush()
    os._exit(status)


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """A library may swallow the exception or turn it into another, so the end is made sure of."""
    if any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
        _end_now()  # An exception in the midst of importing jaxlib crashes the process.
    _interrupted.set()
    deadline = threading.Timer(_SECONDS_TO_UNWIND, _end_now)
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _unraisable(details: Any) -> None:
    """Python drops an exception that is raised in a callback, such as JAX's for the collector."""
    if details.exc_type is KeyboardInterrupt:
        _end_now()
    sys.__unraisablehook__(details)


def _end_now() -> NoReturn:
    print(f"attaware: Interrupted. {_RESUME}", file=sys.stderr, flush=True)
    os._exit(INTERRUPTED)


def run(arguments: Sequence[str]) -> int:
    """The exit status. ATTAWARE_DEBUG=1 lets tracebacks through."""
    from attaware_jax.cli.flags import parse
    from attaware_jax.progress import say

    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "--version"):
        print(f"attaware {__version__}" if name == "--version" else _overview())
        return 0
    with warnings.catch_warnings():
        warnings.simplefilter("default", AttawareWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            if name not in _COMMANDS:
                raise UsageError(f"Unknown command {name!r}. Choose from {', '.join(_COMMANDS)}.")
            flags = migrations.command(arguments)[1:]
            bad_rows = parse(_command(name), f"attaware {name}", flags).run()
        except SystemExit as stop:  # The parser has printed its help, or what is wrong.
            return USAGE if stop.code else 0
        except BrokenPipeError:
            return PIPE_CLOSED
        except KeyboardInterrupt:
            say(f"Interrupted. {_RESUME}")
            return INTERRUPTED
        except Exception as error:
            if _interrupted.is_set():
                return FAILED
            if os.environ.get("ATTAWARE_DEBUG"):
                raise
            say(f"error: {_explain(error)}")
            return USAGE if isinstance(error, UsageError) else FAILED
    if bad_rows:
        say(f"Done, but for {bad_rows:,} bad row{'s' * (bad_rows > 1)}.")
    return BAD_ROWS if bad_rows else 0


def _explain(error: Exception) -> str:
    if isinstance(error, AttawareError):
        return str(error)
    if is_out_of_memory(error):
        return "Not enough memory. Free some, or choose a narrower --precision."
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full, or a quota is reached. Free some space. {_RESUME}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path and its permissions."
    first_line = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return f"{type(error).__name__}: {first_line}. Set ATTAWARE_DEBUG=1 for the traceback."


def _command(name: str) -> Any:
    """Imported late, so that Ctrl-C is ours from the start."""
    return getattr(import_module(f"attaware_jax.cli.{name}"), name.title())


def _overview() -> str:
    commands = "".join(f"  {name:<11}{_command(name).__doc__}\n" for name in _COMMANDS)
    return f"usage: attaware COMMAND ...\n\n{commands}\n`attaware COMMAND --help` lists its flags."
