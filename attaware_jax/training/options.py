"""The training options. Imports nothing heavy, so that `--help` is instant."""

from dataclasses import dataclass
from typing import Annotated, Literal

from attaware_jax.budgets.presets import Preset
from attaware_jax.errors import AttawareError
from attaware_jax.validation import Count, Range, Weight, check_fields

Steps = Annotated[int, Range(1, 2**31 - 1)]  # optax counts them in int32.


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """How to train. An option left at None takes the preset's value."""

    preset: Preset | None = None
    """A small network that a few thousand pairs can train; the same with a head that ranks
    hypotheses by their words (the default, with references); or the paper's network, loss and
    schedule. When adapting a predictor, the one that it was made with."""
    targets: Literal["references", "samples"] = "references"
    """Learn the budgets of reference summaries, or of the model's own samples, for which documents
    alone are enough."""
    epochs: Steps | None = None
    """Passes over the data."""
    steps: Steps | None = None
    """Updates, in place of epochs."""
    batch_size: Count | None = None
    """Pairs in each update, over all devices and processes."""
    accumulate: Count | None = None
    """Split each batch into so many parts and add their gradients, to save memory. By default,
    as few as fit an accelerator."""
    learning_rate: Weight | None = None
    """The peak learning rate."""
    checkpoint_every: Count | None = None
    """Steps between validations, each of which writes a checkpoint."""
    stream: bool = False
    """Run the frozen model for every batch and cache nothing, where the disk is too small."""
    seed: Annotated[int, Range(0)] = 0
    """Seeds the first weights, the order of the data and the validation split."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.epochs and self.steps:
            raise AttawareError("Both epochs and steps are set. Give one of them.")
