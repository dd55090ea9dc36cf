"""A T5 that answers yes or no, in one step of its decoder."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from attaware_jax.errors import AttawareError
from attaware_jax.models.choices import DEFAULT_VERIFIER, Precision
from attaware_jax.models.loading import load
from attaware_jax.models.model import Model
from attaware_jax.models.padding import length_mask, pad_stack
from attaware_jax.models.tokenizer import Tokenizer

END = "\x1e"  # In a prompt, it stands for the model's end token.
_COLUMNS = 64  # Prompts are padded to a multiple of so many tokens.
_ROWS_ON_A_CPU, _ROWS = 4, 16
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

    name: str = DEFAULT_VERIFIER
    precision: Precision | None = None

    def __call__(self, prompts: Sequence[str]) -> Float[np.ndarray, " prompt"]:
        yes, no = self.logits([each.replace(END, " ") for each in prompts], ("Yes", "No")).T
        return sigmoid(yes - no)

    def logits(
        self, prompts: Sequence[str], answers: Sequence[str]
    ) -> Float[np.ndarray, "prompt answer"]:
        """Of each answer's first token. A prompt that is too long loses its start."""
        with _LOADING:
            model, tokenizer = _loaded(self)
        positions, end = model.config.positions, model.generation.end_tokens[0]
        firsts = np.array([tokenizer.words(each, 1).tokens[0] for each in answers])

        def tokens(prompt: str) -> np.ndarray:
            parts = (tokenizer.words(each, 4 * len(each)).tokens for each in prompt.split(END))
            return np.concatenate([np.r_[each, end] for each in parts])[-positions:]

        rows, found = list(map(tokens, prompts)), np.zeros((len(prompts), len(answers)))
        for numbers in _batches(np.argsort(list(map(len, rows)), kind="stable")):
            batch = [rows[number] for number in numbers]
            length = min(-(-max(map(len, batch)) // _COLUMNS) * _COLUMNS, positions)
            padded, mask = pad_stack(batch, length), length_mask(list(map(len, batch)), length)
            found[numbers] = _logits(model, padded.astype(np.int32), mask, firsts)
        return found


def _batches(numbers: Int[np.ndarray, " prompt"]) -> Iterator[Int[np.ndarray, " row"]]:
    """A filler row costs a CPU as much as a real one, and an accelerator nothing."""
    is_cpu = jax.default_backend() == "cpu"
    size = _ROWS_ON_A_CPU if is_cpu else _ROWS
    for start in range(0, len(numbers), size):
        own = numbers[start : start + size]
        yield from own[:, None] if is_cpu and len(own) < size else [np.resize(own, size)]


@lru_cache(maxsize=2)
def _loaded(judge: Judge) -> tuple[Model, Tokenizer]:
    try:
        return load(judge.name, precision=judge.precision)
    except AttawareError as error:
        raise AttawareError(
            f"Checking a sentence and answering a question need the judge {judge.name}. {error} "
            "To check by word overlap with no download, pass verifier=None (--verifier none)."
        ) from error


@jax.jit
def _logits(
    model: Model,
    tokens: Int[Array, "prompt source"],
    mask: Int[Array, "prompt source"],
    answers: Int[Array, " answer"],
) -> Float[Array, "prompt answer"]:
    logits, _ = model.teacher_force(model.encode(tokens, mask), jnp.zeros_like(tokens[:, :1]))
    return logits[:, 0, answers].astype(jnp.float32)


def sigmoid(log_odds: Float[np.ndarray, " prompt"]) -> Float[np.ndarray, " prompt"]:
    """SciPy's takes a fifth of a second to import."""
    return np.exp(-np.logaddexp(0, -log_odds))
