"""Rotary positions (Su et al., 2021), and the ways in which checkpoints stretch them."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.errors import AttawareError


class Rotation(NamedTuple):
    cos: Float[Array, "document position 1 pair"]
    sin: Float[Array, "document position 1 pair"]

    def __call__(self, x: Float[Array, "document position head dim"]) -> Array:
        a, b = jnp.split(x, 2, axis=-1)
        return jnp.concatenate([a * self.cos - b * self.sin, b * self.cos + a * self.sin], axis=-1)


class Rotary(NamedTuple):
    """Each pair of a head's dimensions turns by its frequency, in radians a token."""

    frequencies: tuple[float, ...] = ()
    amplitude: float = 1.0

    @classmethod
    def parse(cls, settings: dict[str, Any], dim: int) -> "Rotary":
        """transformers 4 writes `rope_theta` and `rope_scaling`, and 5 `rope_parameters`."""
        rope = settings.get("rope_parameters") or settings.get("rope_scaling") or {}
        base = rope.get("rope_theta") or settings.get("rope_theta", 10_000)
        kind, factor = rope.get("rope_type") or rope.get("type"), rope.get("factor", 1.0)
        trained = rope.get("original_max_position_embeddings", settings["max_position_embeddings"])
        plain, amplitude = base ** -(np.arange(0, dim, 2) / dim), 1.0
        if kind in (None, "default", "dynamic"):  # The last acts only past the longest window.
            slowed: Any = 0
        elif kind == "linear":
            slowed = 1
        elif kind == "llama3":
            turns = trained * plain / (2 * math.pi)
            slowed = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1, 0])
        elif kind == "yarn" and "mscale" not in rope:
            turns = np.array([rope.get("beta_fast") or 32, rope.get("beta_slow") or 1])
            low, high = dim / 2 * np.log(trained / (2 * math.pi * turns)) / math.log(base)
            if rope.get("truncate", True):
                low, high = math.floor(low), math.ceil(high)
            slowed = np.interp(np.arange(dim // 2), [max(low, 0), min(high, dim - 1)], [0, 1])
            amplitude = rope.get("attention_factor") or 1 + 0.1 * math.log(max(factor, 1))
        else:
            raise AttawareError(
                f"config.json scales its rotary positions by {rope}. Choose a model with none, "
                "or with linear, dynamic, llama3 or plain yarn scaling."
            )
        return cls(tuple((plain * (1 - slowed + slowed / factor)).tolist()), amplitude)

    def at(self, positions: Int[Array, "document position"]) -> Rotation:
        angles = positions[..., None, None] * jnp.array(self.frequencies, jnp.float32)
        return Rotation(self.amplitude * jnp.cos(angles), self.amplitude * jnp.sin(angles))
