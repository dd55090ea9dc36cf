"""The decoding options: one definition for keyword arguments, flags and help.

Imports nothing heavy, so that `--help` is instant.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from attaware_jax.errors import AttawareError
from attaware_jax.validation import Beams, Range, Samples, Seed, Size, Weight, check_fields

Stopping = Literal["finished", "heuristic", "bound"]
Unit = Literal["tokens", "words", "sentences"]
Safeguard = Literal["spacing", "spelling", "length", "lead", "names", "checks"]
Method = Literal[
    "attention", "beam", "consensus", "mbr", "abbreviated", "length-reward", "coverage", "ctrl"
]


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to decode. An option left at None takes the method's own value."""

    method: Method = "attention"
    """Attention-aware search; beam search as transformers would run the checkpoint; consensus,
    which also draws samples; or one of the systems that they are compared with."""
    budget: Literal["predictor", "oracle", "samples"] | None = None
    """Where the budget comes from: the predictor if there is one, or else the model's own samples.
    The oracle needs a reference summary."""
    preset: Literal["default", "paper"] = "default"
    """The paper's authors block no n-grams and stop at 152 tokens."""
    beams: Beams | None = None
    """Beam size. Attention: 4."""
    beta: Weight | None = None
    """Weight of the attention score: as tuned, or 12; 30 with a focus; 100 with the oracle."""
    gamma: Weight | None = None
    """Weight of the length reward: as tuned, or 1.5; 1 with the oracle."""
    weight: Weight | None = None
    """Weight of what the methods length-reward and coverage add to a finished beam."""
    repetition_penalty: Annotated[float, Range(0.01)] | None = None
    """Multiplies the log-probabilities of tokens already written. Attention: 1."""
    min_length: Size | None = None
    """Fewest tokens, counted as transformers does. Attention: no minimum."""
    max_length: Annotated[int, Range(2)] | None = None
    """Most tokens, the start token included. Attention: the checkpoint's, raised if need be."""
    length_penalty: float | None = None
    """Final scores are divided by length to this power. Attention: 1."""
    no_repeat_ngram_size: Size | None = None
    """Size of the n-grams that may not repeat, or 0. Attention: 3."""
    ban_bos: bool | None = None
    """Ban `<s>` after the first step. Attention: true. Beam: false."""
    stopping: Stopping | None = None
    """Stop when K hypotheses have finished, or no better one is likely, or none is possible. By
    default, consensus and a ranking predictor go on to 1.3 times the budget's length."""
    samples: Samples | None = None
    """How many summaries to sample: 8 for a sampled budget, 16 for consensus and mbr."""
    seed: Seed = 0
    """With the document, decides the samples."""
    length_unit: Unit = "tokens"
    """What a length counts."""
    focus_strength: Weight = 1.0
    """How hard a focus pulls. Much above 1, the text garbles."""
    avoid_strength: Weight = 1.0
    """From 0, no effect, to 1, which hides the avoided text from the decoder."""
    windows: bool = False
    """Summarise all of a long document, window by window, instead of cutting it."""
    cite: bool = False
    """Give each sentence its sources and support, and warn of the weak ones."""
    safeguards: tuple[Safeguard, ...] | None = None
    """Against invention. Attention, consensus and mbr: all. Other methods, and the paper's preset:
    checks, which changes no summary. With none, summaries are those of release 0.1."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise AttawareError(
                f"min_length ({self.min_length}) is above max_length ({self.max_length}). "
                "Lower the first or raise the second."
            )
