"""Marks for tests that expect one of our warnings on the way. Any other is an error."""

import pytest


def of(words):
    return pytest.mark.filterwarnings(f"ignore:.*{words}:attaware_jax.AttawareWarning")


of_the_cap = of("hit the length cap")
of_nonsense = of("(length cap|but the cap is|Not in the source|The length in|may invent facts)")
