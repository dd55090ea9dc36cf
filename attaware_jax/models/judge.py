"""A T5 that answers yes or no, in one step of its decoder."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.errors import AttawareError
from attaware_jax.models.choices import Precision
from attaware_jax.models.loading import load
from attaware_jax.models.model import Model
from attaware_jax.models.padding import length_mask, pad_stack
from attaware_jax.models.tokenizer import Tokenizer

_ROWS, _COLUMNS = 4, 64  # A batch has so many prompts, padded to a multiple of so many tokens.
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Judge:
    """Gives the probability of "Yes" against "No" for each prompt. It loads on first use.

    Attributes:
        name: An instruction-tuned T5's hub name or folder.
        precision: As for `load`.

    Example:
        >>> aa.selection.Judge()(["Is fog wet? Yes or No?"])  # doctest: +SKIP
    """

    name: str = "google/flan-t5-base"
    precision: Precision | None = None

    def __call__(self, prompts: Sequence[str]) -> Float[np.ndarray, " prompt"]:
        with _LOADING:
            model, tokenizer = _loaded(self)
        positions, end = model.config.positions, model.generation.end_tokens[0]
        answers = np.array([tokenizer.words(each, 1).tokens[0] for each in ("Yes", "No")])
        rows = [np.r_[tokenizer.words(each, positions - 1).tokens, end] for each in prompts]
        order, found = np.argsort(list(map(len, rows)), kind="stable"), np.zeros(len(rows))
        for start in range(0, len(rows), _ROWS):
            numbers = np.resize(order[start : start + _ROWS], _ROWS)
            batch = [rows[number] for number in numbers]
            length = min(-(-max(map(len, batch)) // _COLUMNS) * _COLUMNS, positions)
            mask = length_mask(list(map(len, batch)), length)
            found[numbers] = _yes(model, pad_stack(batch, length).astype(np.int32), mask, answers)
        return found


@lru_cache(maxsize=2)
def _loaded(judge: Judge) -> tuple[Model, Tokenizer]:
    try:
        return load(judge.name, precision=judge.precision)
    except AttawareError as error:
        raise AttawareError(f"A question needs the judge {judge.name}. {error}") from error


@jax.jit
def _yes(
    model: Model,
    tokens: Int[Array, "prompt source"],
    mask: Int[Array, "prompt source"],
    answers: Int[Array, "2"],
) -> Float[Array, " prompt"]:
    logits, _ = model.teacher_force(model.encode(tokens, mask), jnp.zeros_like(tokens[:, :1]))
    return jax.nn.softmax(logits[:, 0, answers].astype(jnp.float32))[:, 0]
