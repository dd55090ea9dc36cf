"""NVIDIA cards that XLA can compile for on a machine that has none."""

import re
from typing import Any, NamedTuple

import jax
from jax.experimental import topologies


class Card(NamedTuple):
    capability: str
    multiprocessors: int
    fpus: int
    threads: int
    shared_kib: int
    l2_mib: int
    gb_per_second: int
    gib: int

    @property
    def memory(self) -> int:
        """What JAX takes of it by default."""
        return int(0.75 * self.gib * 2**30)

    def devices(self, count: int) -> list[Any]:
        reserved = 0 if self.capability.startswith("major: 7") else 1
        fields = {
            "core_count": self.multiprocessors,
            "fpus_per_core": self.fpus,
            "threads_per_core_limit": self.threads,
            "shared_memory_per_core": self.shared_kib << 10,
            "shared_memory_per_block_optin": (self.shared_kib - reserved) << 10,
            "l2_cache_size": self.l2_mib << 20,
            "memory_bandwidth": self.gb_per_second * 10**9,
            "device_memory_size": self.gib << 30,
        }
        info = " ".join(f"{name}: {value}" for name, value in (_EVERY_CARD | fields).items())
        if jax.__version_info__ < (0, 11):  # Its description has fewer fields.
            info = re.sub(r"(thread_dim_limit_.|\w+_version): \S+", "", info)
        description = (
            f"gpu_device_info {{ {info} cuda_compute_capability {{ {self.capability} }} }} "
            'platform_name: "CUDA" dnn_version_info { major: 9 minor: 19 }'
        )
        shape = f"1x1x{count}"
        return topologies.get_topology_desc(
            "", "cuda", target_config=description, topology=shape
        ).devices


_EVERY_CARD = {
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "shared_memory_per_block": 48 << 10,
    "registers_per_core_limit": 1 << 16,
    "registers_per_block_limit": 1 << 16,
    "clock_rate_ghz": 1.6,
    **{f"block_dim_limit_{a}": n for a, n in zip("xyz", (2**31 - 1, 65535, 65535), strict=True)},
    **{f"thread_dim_limit_{a}": n for a, n in zip("xyz", (1024, 1024, 64), strict=True)},
    "driver_version": '"13.0.0"',
    "runtime_version": '"13.0.0"',
    "dnn_version": '"9.19.0"',
}
CARDS = {
    "h100": Card(
        "major: 9 feature_extension: ACCELERATED_FEATURES", 132, 128, 2048, 228, 50, 3352, 79
    ),
    "a100": Card("major: 8", 108, 64, 2048, 164, 40, 2039, 79),
    "t4": Card("major: 7 minor: 5", 40, 64, 1024, 64, 4, 320, 15),
}
