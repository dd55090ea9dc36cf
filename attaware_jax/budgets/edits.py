"""Changes to one document's budget. All but `with_length` leave its sum to be restored."""

import numpy as np
from jaxtyping import Bool, Float

Budget = Float[np.ndarray, " source"]
Mask = Bool[np.ndarray, " source"]


def with_length(budget: Budget, length: float) -> Budget:
    return (budget * (length / budget.sum())).astype(np.float32)


def tilted(budget: Budget, tilt: Float[np.ndarray, " source"]) -> Budget:
    return (budget * np.exp(tilt)).astype(np.float32)


def away_from(budget: Budget, avoided: Mask, strength: float) -> Budget:
    edited = budget * (1 - avoided * min(strength, 1))
    return edited if edited.any() else 1.0 - avoided


def toward(budget: Budget, focused: Mask, is_content: Mask, strength: float) -> Budget:
    """At strength 1, the focus gets at least half of the content's budget.

    Attention sinks, such as <s> and full stops, hold much of a budget but are no content.
    """
    edited, focus, rest = budget.astype(float), focused & is_content, ~focused & is_content
    lacking = (1 - 0.5**strength) * edited[is_content].sum() - edited[focus].sum()
    if focus.any() and lacking > 0:
        edited[rest] *= 1 - lacking / edited[rest].sum()
        edited[focus] += lacking / focus.sum()
    return edited
