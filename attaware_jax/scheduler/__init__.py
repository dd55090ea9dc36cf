"""Continuous batching: pools, length buckets and devices. Knows no method, budget or focus."""

from attaware_jax.scheduler.lowering import lower
from attaware_jax.scheduler.plan import default_batch_size

__all__ = ["default_batch_size", "lower"]
