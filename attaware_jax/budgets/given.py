"""A budget that the user wrote."""

from typing import Any

import numpy as np
from jaxtyping import Float

from attaware_jax.errors import AttawareError


def checked_budget(values: Any, source_length: int) -> Float[np.ndarray, " source"]:
    try:
        budget = np.array(values, np.float32)
    except (TypeError, ValueError) as error:
        raise AttawareError("The budget is not an array of numbers. Give one a token.") from error
    if budget.shape != (source_length,):
        raise AttawareError(
            f"The budget has shape {budget.shape}, but the document has {source_length} tokens. "
            "Give one value for each of `Summary.source_tokens`."
        )
    if not np.isfinite(budget.sum()) or (budget < 0).any():
        raise AttawareError("The budget has negative, infinite or NaN values. Replace them with 0.")
    if not budget.any():
        raise AttawareError("The budget is all zero. Its sum must be the length to aim for.")
    return budget
