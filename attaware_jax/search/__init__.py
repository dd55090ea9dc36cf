"""The array-level API: search and sampling over any decoder. Knows no model, text or file."""

from attaware_jax.search.beam import Search, beam_search
from attaware_jax.search.constraints import Constraint, MinSteps, NoRepeatedNgram
from attaware_jax.search.loop import Decoder, Hypotheses, Step
from attaware_jax.search.sampling import Sampling, sample
from attaware_jax.search.scorers import AttentionAware, Likelihood, Rescored, Scorer

__all__ = [
    "AttentionAware",
    "Constraint",
    "Decoder",
    "Hypotheses",
    "Likelihood",
    "MinSteps",
    "NoRepeatedNgram",
    "Rescored",
    "Sampling",
    "Scorer",
    "Search",
    "Step",
    "beam_search",
    "sample",
]
