"""A training run with every number settled: its optimiser, and the pairs of each step."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import optax
from jaxtyping import Int

from attaware_jax.budgets.presets import Preset
from attaware_jax.training.options import TrainingOptions

# The paper's 50,000 steps: the fraction of the run at which the rate falls, and by what factor.
_PAPER_DROPS = {0.2: 0.1, 0.4: 0.4, 0.8: 0.1}
_LONGEST_WARM_UP = 1000
_EPOCHS = {"small": 8, "ranking": 5}  # The words overfit sooner than the budget.


@dataclass(frozen=True)
class Plan:
    """A run's record stores these fields by name."""

    preset: Preset
    is_adapting: bool
    pairs: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    checkpoint_every: int
    seed: int

    @classmethod
    def resolve(
        cls,
        options: TrainingOptions,
        preset: Preset,
        pairs: int,
        is_adapting: bool,
    ) -> "Plan":
        is_paper = preset == "paper"
        batch_size = options.batch_size or (36 if is_paper else 8)
        epoch = math.ceil(pairs / batch_size)
        if not is_paper:
            steps, rate, interval = _EPOCHS[preset] * epoch, 1e-3, min(epoch, 1000)
        elif is_adapting:
            steps, rate, interval = 5 * epoch, 2e-5, epoch
        else:
            steps, rate, interval = 50_000, 5e-4, 10_000
        return cls(
            preset=preset,
            is_adapting=is_adapting,
            pairs=pairs,
            steps=options.steps or (options.epochs * epoch if options.epochs else steps),
            batch_size=batch_size,
            learning_rate=rate if options.learning_rate is None else options.learning_rate,
            weight_decay=1e-4,
            checkpoint_every=options.checkpoint_every or interval,
            seed=options.seed,
        )

    def schedule(self) -> optax.Schedule:
        """With a warm-up, as optax's AdaBelief lacks the rectification that the paper's has."""
        if self.preset != "paper":
            decay = optax.cosine_decay_schedule(self.learning_rate, self.steps)
        else:
            drops = {} if self.is_adapting else _PAPER_DROPS
            boundaries = {math.ceil(at * self.steps): factor for at, factor in drops.items()}
            decay = optax.piecewise_constant_schedule(self.learning_rate, boundaries)
        warm_up = optax.linear_schedule(0, 1, min(math.ceil(self.steps / 20), _LONGEST_WARM_UP))
        return lambda step: decay(step) * warm_up(step + 1)

    def optimizer(self) -> optax.GradientTransformation:
        return optax.chain(
            optax.scale_by_belief(b1=0.9, b2=0.999, eps=1e-16),
            optax.add_decayed_weights(self.weight_decay),
            optax.scale_by_learning_rate(self.schedule()),
        )

    def batch(self, step: int) -> Int[np.ndarray, " pair"]:
        """A function of the step alone, so a resumed run needs no other state."""
        epoch, within = divmod(step, math.ceil(self.pairs / self.batch_size))
        start = within * self.batch_size
        return shuffled(self.pairs, self.seed, epoch)[start : start + self.batch_size]


@lru_cache(maxsize=2)
def shuffled(count: int, seed: int, epoch: int) -> Int[np.ndarray, " count"]:
    # NumPy promises that this generator's stream never changes.
    return np.random.RandomState([seed % 2**32, epoch]).permutation(count)
