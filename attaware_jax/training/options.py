"""The training options. Imports nothing heavy, so that `--help` is instant."""

from dataclasses import dataclass
from typing import Literal

from attaware_jax.errors import AttawareError
from attaware_jax.validation import check_fields


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """How to train. An option left at None takes the preset's value."""

    preset: Literal["small", "paper"] | None = None
    """A small network that a few thousand pairs can train (the default), or the paper's network,
    loss and schedule. When adapting a predictor, the one that it was made with."""
    targets: Literal["references", "samples"] = "references"
    """Learn the budgets of reference summaries, or of the model's own samples, for which documents
    alone are enough."""
    epochs: int | None = None
    """Passes over the data."""
    steps: int | None = None
    """Updates, in place of epochs."""
    batch_size: int | None = None
    """Pairs in each update, over all devices and processes."""
    accumulate: int | None = None
    """Split each batch into so many parts and add their gradients, to save memory. By default,
    as few as fit an accelerator."""
    learning_rate: float | None = None
    """The peak learning rate."""
    checkpoint_every: int | None = None
    """Steps between validations, each of which writes a checkpoint."""
    stream: bool = False
    """Run the frozen model for every batch and cache nothing, where the disk is too small."""
    seed: int = 0
    """Seeds the first weights, the order of the data and the validation split."""

    def __post_init__(self) -> None:
        check_fields(
            self,
            epochs=1,
            steps=1,
            batch_size=1,
            accumulate=1,
            learning_rate=0,
            checkpoint_every=1,
            seed=0,
        )
        if self.epochs and self.steps:
            raise AttawareError("Both epochs and steps are set. Give one of them.")
