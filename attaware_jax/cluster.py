"""This process's place among those started together under `jax.distributed`."""

import itertools
from dataclasses import dataclass

_LONGEST_WAIT_MS = 14 * 24 * 3600 * 1000  # A process that dies is noticed by its heartbeat.
_waits = itertools.count()


@dataclass(frozen=True)
class Cluster:
    index: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> "Cluster":
        import jax

        return cls(jax.process_index(), jax.process_count())

    @property
    def is_leader(self) -> bool:
        return self.index == 0

    def share(self, count: int) -> range:
        """This member's block of `count` items. The blocks in turn make up the whole."""
        return range(count * self.index // self.size, count * (self.index + 1) // self.size)

    def wait(self, name: str) -> None:
        """Until all have got here. A collective would time out while a slow process works on."""
        if self.size > 1:
            from orbax.checkpoint import multihost

            key = f"attaware-{name}-{next(_waits)}"
            multihost.get_barrier_sync_fn()(key=key, timeout_ms=_LONGEST_WAIT_MS)
