"""A forked child has JAX's locks without its threads, so whatever it computes would hang."""

import os
import threading

from attaware_jax.errors import AttawareError

_in_use, in_a_fork = threading.Event(), threading.Event()


def claim_jax() -> None:
    """Call before computing."""
    if in_a_fork.is_set():
        raise AttawareError(
            "This process was forked from one that uses JAX, and would hang. Leave num_proc out, "
            'or first call set_start_method("spawn", force=True): that of `multiprocess` for '
            "`datasets`, and else that of `multiprocessing`."
        )
    _in_use.set()


class Unusable:
    """Stands for what was unpickled in a fork. A pool would hide an error in the unpickling."""

    def __getattr__(self, name: str) -> None:
        claim_jax()


def _forked() -> None:
    if _in_use.is_set():
        in_a_fork.set()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked)
