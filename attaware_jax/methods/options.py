"""The decoding options: one definition for keyword arguments, flags and help.

Imports nothing heavy, so that `--help` is instant.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from attaware_jax.errors import AttawareError
from attaware_jax.text.sentences import Unit
from attaware_jax.validation import (
    Beams,
    Count,
    Positive,
    Range,
    Samples,
    Seed,
    Share,
    Size,
    Weight,
    check_fields,
)

SAMPLING = ("temperature", "top_k", "top_p", "min_p", "epsilon_cutoff")

Stopping = Literal["finished", "heuristic", "bound", "length"]
MethodName = Literal[
    "attention",
    "beam",
    "consensus",
    "supported",
    "sample",
    "mbr",
    "abbreviated",
    "length-reward",
    "coverage",
    "ctrl",
]


@dataclass(frozen=True, kw_only=True)
class MethodSettings:
    """What a method and a call may both set. None takes the method's own value.

    Attributes:
        budget: Where the budget comes from: the predictor if there is one, or else the model's own
            samples. The oracle needs a reference summary.
        beams: Beam size. Attention: 4.
        num_beam_groups: Diverse beam search in so many groups, which must divide the beams.
        diversity_penalty: What a group pays for a token that an earlier one has just taken: 1.
        beta: Weight of the attention score: as tuned, or 12; 30 with a focus; 100 with the oracle.
        gamma: Weight of the length reward: as tuned, or 1.5; 1 with the oracle.
        weight: Weight of what the methods length-reward and coverage add to a finished beam.
        repetition_penalty: Multiplies the log-probabilities of tokens already written.
        min_length: Fewest tokens, counted as transformers does. Attention: no minimum.
        max_length: Most tokens, the start token included. Attention: the checkpoint's, raised if
            need be.
        length_penalty: The search's scores are divided by length to this power. Attention: 1.
        no_repeat_ngram_size: Size of the n-grams that may not repeat, or 0. Attention: 3 words.
        ban_bos: Ban `<s>` after the first step. Attention: true. Beam: false.
        stopping: Stop when K hypotheses have finished, or no better one is likely, or none is
            possible, or at 1.3 times the length to aim for. Attention: length.
        samples: How many summaries to sample: 8 for a sampled budget, 16 for consensus and mbr,
            and 1 for sample.
        temperature: Divides the log-probabilities of samples.
        top_k: Samples are drawn among so many of the likeliest tokens.
        top_p: Samples are drawn among the fewest tokens that have this probability together.
        min_p: Samples are drawn among tokens with this share of the likeliest one's probability.
        epsilon_cutoff: Samples are drawn among tokens with this probability. It is 0.02 unless you
            give one of the four above.
        windows: Summarise all of a long document, and not its first window. Beam: false.
    """

    budget: Literal["predictor", "oracle", "samples"] | None = None
    beams: Beams | None = None
    num_beam_groups: Beams | None = None
    diversity_penalty: Weight | None = None
    beta: Weight | None = None
    gamma: Weight | None = None
    weight: Weight | None = None
    repetition_penalty: Annotated[float, Range(0.01)] | None = None
    min_length: Size | None = None
    max_length: Annotated[int, Range(2)] | None = None
    length_penalty: float | None = None
    no_repeat_ngram_size: Size | None = None
    ban_bos: bool | None = None
    stopping: Stopping | None = None
    samples: Samples | None = None
    temperature: Positive | None = None
    top_k: Count | None = None
    top_p: Share | None = None
    min_p: Share | None = None
    epsilon_cutoff: Share | None = None
    windows: bool | None = None

    def __post_init__(self) -> None:
        check_fields(self, *MethodSettings.__annotations__)
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise AttawareError(
                f"min_length ({self.min_length}) is above max_length ({self.max_length}). "
                "Lower the first or raise the second."
            )

    def named(self) -> dict[str, object]:
        values = {name: getattr(self, name) for name in MethodSettings.__annotations__}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Options(MethodSettings):
    """How to decode.

    Attributes:
        method: Attention-aware search; the same, with the verifier to choose a supported summary;
            beam search as transformers would run the checkpoint; consensus, which also draws
            samples; plain sampling; or one of the systems that they are compared with.
        preset: The paper's search has no length rule, ranks by its own score, blocks no n-grams,
            stops at 152 tokens, and reads the first window.
        seed: With the document, decides the samples.
        length_unit: What a length counts.
        focus_strength: How hard a focus pulls. Much above 1, the text garbles.
        avoid_strength: From 0, no effect, to 1, which hides the avoided text from the decoder.
        cite: Give each sentence its sources and support, and warn of the weak ones. The
            verifier is downloaded on first use.
    """

    method: MethodName = "attention"
    preset: Literal["default", "paper"] = "default"
    seed: Seed = 0
    length_unit: Unit = "tokens"
    focus_strength: Weight = 1.0
    avoid_strength: Weight = 1.0
    cite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fields(self, *Options.__annotations__)
