"""Choosing the winner among a search's hypotheses. Runs on the host, on text."""

from attaware_jax.ranking.hypothesis import Context, hypotheses_of
from attaware_jax.ranking.ranker import Ranker, Weighted, rank, weighted
from attaware_jax.ranking.supported import Supported
from attaware_jax.ranking.terms import (
    Agreement,
    Complete,
    ExpectedOverlap,
    KeepsFocus,
    KeepsLead,
    KnownNames,
    NearLength,
    NoPadding,
    NoRepeats,
    SearchScore,
)

__all__ = [
    "Agreement",
    "Complete",
    "Context",
    "ExpectedOverlap",
    "KeepsFocus",
    "KeepsLead",
    "KnownNames",
    "NearLength",
    "NoPadding",
    "NoRepeats",
    "Ranker",
    "SearchScore",
    "Supported",
    "Weighted",
    "hypotheses_of",
    "rank",
    "weighted",
]
