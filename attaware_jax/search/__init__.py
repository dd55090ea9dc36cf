"""Beam search and sampling over any decoder, with their plug-ins. Knows no model or file."""

from attaware_jax.search.beam import Search, beam_search
from attaware_jax.search.constraints import (
    BanAfterFirst,
    Constraint,
    ForceFirst,
    ForceLast,
    ForcePrefix,
    MinSteps,
    NoRepeatedNgram,
    RepetitionPenalty,
)
from attaware_jax.search.kinds import TokenKinds
from attaware_jax.search.language_model import LanguageModel
from attaware_jax.search.length import LengthRule, PastLength
from attaware_jax.search.loop import Beams, Decoder, Hypotheses, State, Step, advance
from attaware_jax.search.plug_in import PlugIn
from attaware_jax.search.pruning import Best, Continuations, Diverse, Pruning, Require
from attaware_jax.search.sampling import Sampling, sample
from attaware_jax.search.scorers import AttentionAware, Likelihood, Rescored, Scorer
from attaware_jax.search.stopping import (
    EnoughFinished,
    FinishedAndPast,
    NoLikelyGain,
    NoPossibleGain,
    Progress,
    StoppingRule,
)
from attaware_jax.search.truncation import MinP, Temperature, TopK, TopP
from attaware_jax.search.words import NoRepeatedWords

__all__ = [
    "AttentionAware",
    "BanAfterFirst",
    "Beams",
    "Best",
    "Constraint",
    "Continuations",
    "Decoder",
    "Diverse",
    "EnoughFinished",
    "FinishedAndPast",
    "ForceFirst",
    "ForceLast",
    "ForcePrefix",
    "Hypotheses",
    "LanguageModel",
    "LengthRule",
    "Likelihood",
    "MinP",
    "MinSteps",
    "NoLikelyGain",
    "NoPossibleGain",
    "NoRepeatedNgram",
    "NoRepeatedWords",
    "PastLength",
    "PlugIn",
    "Progress",
    "Pruning",
    "RepetitionPenalty",
    "Require",
    "Rescored",
    "Sampling",
    "Scorer",
    "Search",
    "State",
    "Step",
    "StoppingRule",
    "Temperature",
    "TokenKinds",
    "TopK",
    "TopP",
    "advance",
    "beam_search",
    "sample",
]
