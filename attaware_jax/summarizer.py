"""A `Summarizer` that release 0.1.0 pickled names this path."""

from attaware_jax.summarize.summarizer import _reload

__all__ = ["_reload"]
