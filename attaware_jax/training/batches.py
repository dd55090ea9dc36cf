"""Examples from the cache or the frozen model, as batches laid out over all devices."""

import shutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float

from attaware_jax.budgets.networks import Features
from attaware_jax.cluster import Cluster
from attaware_jax.errors import AttawareError
from attaware_jax.models.model import Model
from attaware_jax.models.padding import coarse_bucket, length_mask, pad_stack, round_up
from attaware_jax.models.placement import Placement, bytes_of
from attaware_jax.progress import progress_bar
from attaware_jax.text.overlap import Mentions
from attaware_jax.training.targets import Example, TargetCache, TokenPair, compute_examples

_PAIRS_PER_ACCELERATOR = 8
_LENGTH_STEP = 128


class Batch(NamedTuple):
    """Filler rows repeat a real one, with weight 0."""

    features: Features
    oracle: Float[Array, "document source"]
    weight: Float[Array, " document"]
    mentions: Mentions | None = None


class Batches:
    """With no cache, every example is computed when it is asked for."""

    def __init__(self, model: Model, cache: TargetCache | None, placement: Placement) -> None:
        self.placement = placement
        self._model = model
        self._cache = cache
        self._cluster = Cluster.current()
        local = Placement.of(model)
        self._group = len(local) * (1 if local.is_cpu else _PAIRS_PER_ACCELERATOR)

    @property
    def spare_memory(self) -> int | None:
        """On each accelerator, beside the frozen model."""
        memory = Placement.of(self._model).memory
        return memory and memory - bytes_of(self._model)

    def fill_cache(self, pairs: Sequence[TokenPair]) -> None:
        if self._cache is None:
            return
        own = pairs[self._cluster.index :: self._cluster.size]
        missing = sorted(
            (pair for pair in own if pair not in self._cache), key=lambda p: -len(p.source)
        )
        needed = 2 * self._model.config.width * sum(len(pair.source) for pair in missing)
        if needed * self._cluster.size > shutil.disk_usage(self._cache.folder).free:
            raise AttawareError(
                f"The targets need {needed * self._cluster.size / 1e9:.1f} GB, more than is free "
                f"in {self._cache.folder}. Pass --stream, or a --cache on a larger disk."
            )
        quiet = not (missing and self._cluster.is_leader)
        with progress_bar(total=len(missing), desc="Targets", unit="pair", disable=quiet) as bar:
            for start in range(0, len(missing), self._group):
                bar.update(len(self.examples(missing[start : start + self._group])))
        self._cluster.wait("targets")

    def examples(self, pairs: Sequence[TokenPair]) -> list[Example]:
        found = [self._cache.get(pair) if self._cache else None for pair in pairs]
        missing = [index for index, example in enumerate(found) if example is None]
        for start in range(0, len(missing), self._group):
            group = missing[start : start + self._group]
            computed = compute_examples(self._model, [pairs[index] for index in group])
            for index, example in zip(group, computed, strict=True):
                found[index] = example
                if self._cache:
                    self._cache.put(pairs[index], example)
        return [example for example in found if example is not None]

    def split(self, pairs: Sequence[TokenPair], size: int) -> Iterator[Batch]:
        """`pairs` in batches of one size. Each process loads only the rows of its own devices."""
        size = round_up(size, len(self.placement))
        pairs = sorted(pairs, key=lambda pair: -len(pair.source))  # So that parts pad little.
        for start in range(0, len(pairs), size):
            part, longest = pairs[start : start + size], len(pairs[start].source)
            length = coarse_bucket(longest, self._model.config.positions)
            length = min(length, round_up(longest, _LENGTH_STEP))
            rows = np.array(self._cluster.share(size))
            unique, repeats = np.unique(np.minimum(rows, len(part) - 1), return_inverse=True)
            loaded = self.examples([part[index] for index in unique])
            states, opening, oracle = zip(*(loaded[index] for index in repeats), strict=True)
            mask = length_mask([len(budget) for budget in oracle], length)
            features = (pad_stack(states, length), pad_stack(opening, length), mask)
            weight = (rows < len(part)).astype(np.float32)
            mentions = _stacked([part[unique[index]].mentions for index in repeats], length)
            local = Batch(Features(*features), pad_stack(oracle, length), weight, mentions)  # type: ignore[arg-type]
            yield jax.make_array_from_process_local_data(self.placement.by_document, local)


def _stacked(rows: Sequence[Any], length: int) -> Mentions | None:
    return rows[0] and Mentions(*(pad_stack(each, length) for each in zip(*rows, strict=True)))
