"""The results that release 0.1.0 pickled name this path."""

from attaware_jax.data.encoded_document import EncodedDocument
from attaware_jax.summarize.summary import Hypothesis, Origin, Pass, Summary

__all__ = ["EncodedDocument", "Hypothesis", "Origin", "Pass", "Summary"]
