"""Which settings stay in the race, and which one wins. Scores are paired by document."""

from collections.abc import Mapping, Sequence

import numpy as np

from attaware_jax.tuning.grid import Setting

Scores = Mapping[Setting, Sequence[float]]

_DROP_ERRORS, _FLAT_ERRORS = 1.5, 1.0


def contenders(scores: Scores) -> list[Setting]:
    """All settings of each search that is, at some γ, not clearly behind the leader."""
    searches = {each._replace(gamma=0) for each in _near_the_leader(scores, _DROP_ERRORS)}
    return [each for each in scores if each._replace(gamma=0) in searches]


def winner(scores: Scores) -> Setting:
    """The middle of the flat region, as the best cell of a noisy grid is mostly lucky."""
    flat = _near_the_leader(scores, _FLAT_ERRORS)
    # Blocking has no middle. It stays on unless it costs something, as it prevents loops.
    blocking = max(flat, key=lambda each: (each.no_repeat_ngram_size > 0, np.mean(scores[each])))
    flat = [each for each in flat if each.no_repeat_ngram_size == blocking.no_repeat_ngram_size]
    ranks = np.stack([np.unique(axis, return_inverse=True)[1] for axis in zip(*flat, strict=True)])
    distances = np.square(ranks.T - ranks.mean(axis=1)).sum(axis=1).round(6)
    central = (each for each, far in zip(flat, distances, strict=True) if far == distances.min())
    return max(central, key=lambda each: np.mean(scores[each]))


def _near_the_leader(scores: Scores, errors: float) -> list[Setting]:
    table = np.array(list(scores.values()))
    gaps = table[table.mean(axis=1).argmax()] - table
    is_near = gaps.mean(axis=1) <= errors * gaps.std(axis=1) / max(gaps.shape[1] - 1, 1) ** 0.5
    return [each for each, near in zip(scores, is_near, strict=True) if near]
