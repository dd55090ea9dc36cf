"""Choosing what the model reads of a document. Runs on the host, on text."""

from attaware_jax.models.judge import Judge
from attaware_jax.selection.about import About
from attaware_jax.selection.document import Document, Passage, Selector
from attaware_jax.selection.salient import Salient, read
from attaware_jax.text.prose import Prose

__all__ = ["About", "Document", "Judge", "Passage", "Prose", "Salient", "Selector", "read"]
