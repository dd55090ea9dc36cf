"""A document's words that mean about the same as others, by the model's own embeddings."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.text.words import FUNCTION_WORD, WORD

_DEVIATIONS = 8  # Of the cosine between two random directions, which is 1 / √width.
_MOST = 3
_ROWS = 1024  # Looked up at a time, so that one shape is compiled.


def related_words(
    model: Model, tokenizer: Tokenizer, words: Sequence[str], text: str
) -> list[list[str]]:
    """For each word, the nearest few. Only a word of one token has an embedding."""
    own = {word.lower() for word in set(WORD.findall(text)) if not FUNCTION_WORD.fullmatch(word)}
    candidates = sorted(filter(str.isalpha, own))
    asked, found = np.split(_directions(model, tokenizer, [*words, *candidates]), [len(words)])
    least = _DEVIATIONS / np.sqrt(model.config.width)
    return [
        [candidates[i] for i in np.argsort(-cosines)[:_MOST] if cosines[i] >= least]
        for cosines in asked @ found.T
    ]


def _directions(
    model: Model, tokenizer: Tokenizer, words: Sequence[str]
) -> Float[np.ndarray, "word width"]:
    """From the vocabulary's centre. Zero for a word of several tokens."""
    spelt = [tokenizer.words(f" {word.lower()}", 1) for word in words]
    is_whole = np.array([len(each.tokens) == 1 and not each.cut for each in spelt])
    tokens = np.array([each.tokens.sum() for each in spelt], np.int32)
    spread = np.linspace(0, model.config.vocab_size - 1, _ROWS, dtype=np.int32)
    chunks = [spread, *np.pad(tokens, (0, -len(tokens) % _ROWS)).reshape(-1, _ROWS)]
    sample, *rows = (np.asarray(model.network.table.lookup(jnp.asarray(each))) for each in chunks)
    centred = np.concatenate(rows)[: len(words)] - sample.mean(axis=0)
    return is_whole[:, None] * centred / np.linalg.norm(centred, axis=1, keepdims=True)
