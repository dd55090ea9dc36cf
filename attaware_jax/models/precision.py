"""The named precisions, and what each one stores."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int8

from attaware_jax.models.choices import Precision
from attaware_jax.validation import check_value


def resolve_precision(precision: Precision | None, device: Any) -> Precision:
    """The caller's choice, or the one that suits the device."""
    if precision is not None:
        return check_value("precision", precision, Precision)
    if device.platform == "cpu":
        return "float32"
    # NVIDIA cards before Ampere, such as Colab's T4, have no bfloat16.
    capability = str(getattr(device, "compute_capability", ""))
    return "float16" if capability[:2] in ("5.", "6.", "7.") else "bfloat16"


def key_value_dtype(precision: Precision, device: Any) -> Precision:
    """Outside a search's cache, which under int8 may hold bytes."""
    return resolve_precision(None, device) if precision == "int8" else precision


@jax.jit
def quantize(x: Float[Array, "*row in"]) -> tuple[Int8[Array, "*row in"], Float[Array, "*row"]]:
    """Symmetric int8 with a scale for each row, so that no row depends on its batch."""
    scale = jnp.maximum(jnp.abs(x).max(axis=-1), 1e-12) / 127
    return jnp.round(x / scale[..., None]).astype(jnp.int8), scale
