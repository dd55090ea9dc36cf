"""Finds, without labels, the heads that look at the token which the model is about to copy.

Most heads of a decoder-only model look at the prompt's first token, or at the last few, so the
mean over all says little of where a summary comes from.
"""

from contextlib import suppress

import numpy as np
from jaxtyping import Float

from attaware_jax.errors import AttawareError
from attaware_jax.files import cache_folder, read_record, write_record
from attaware_jax.models.model import Model
from attaware_jax.models.padding import length_mask, pad_stack
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import DOCUMENT, Tokenizer

FORMAT_VERSION = 1
_HEADS = 16
_TEXTS = (
    "The village of Harnby lost its only bridge to a flood on Tuesday. Nobody was hurt. Engineers "
    "from the county say that a steel span could be ready by October. Until then the school bus "
    "must go round by the quarry road. Mara Oyelaran, who keeps the shop, has lost half her trade.",
    "Thanks to all who came on Friday. We agreed to move the launch to 14 March. Tomas will ask "
    "the printer for a second quote, as the first was over budget. The demo still crashes on old "
    "phones. Priya thinks that two more weeks of testing should be enough.",
    "Bees that were raised in cold frames flew later in the day than others. We followed 240 of "
    "them over three summers. Their colonies stored a fifth less honey but survived the winter "
    "as often. The cause is unknown. Keepers in the north may gain by insulating hives in spring.",
)


def copying_heads(model: Model, tokenizer: Tokenizer) -> list[list[int]]:
    """`(layer, head)` pairs. They are chosen once for each set of weights."""
    cached = cache_folder() / "heads" / f"{model.fingerprint}.json"
    with suppress(OSError, AttawareError, KeyError):
        return read_record(cached, "heads", FORMAT_VERSION)["heads"]
    scores = copying_scores(model, tokenizer)
    best = np.argsort(-scores, axis=None, kind="stable")[: min(_HEADS, -(-scores.size // 4))]
    heads = np.transpose(np.unravel_index(np.sort(best), scores.shape)).tolist()
    with suppress(OSError):  # A read-only cache costs only the time.
        write_record(cached, "heads", FORMAT_VERSION, {"model": model.name, "heads": heads})
    return heads


def copying_scores(model: Model, tokenizer: Tokenizer) -> Float[np.ndarray, "layer head"]:
    """Each head's mean attention on the copied token, in summaries of every other sentence."""
    placement = Placement.of(model)
    sources = placement.fill([tokenizer.tokenize(text) for text in _TEXTS])
    tokens, mask = tokenizer.pad(sources)
    is_stop = np.isin(tokens, tokenizer.words(".", 1).tokens) & (mask == DOCUMENT)
    is_copied = (mask == DOCUMENT) & ((is_stop.cumsum(axis=1) - is_stop) % 2 == 0)
    counts = is_copied.sum(axis=1)
    places = pad_stack([np.flatnonzero(row) for row in is_copied], counts.max())
    source = model.encode(*placement.split((tokens, mask)))
    targets = placement.split(np.take_along_axis(tokens, places, axis=1))
    attention = np.asarray(model.teacher_force(source, targets, per_head=True).attention)
    on_copied = np.take_along_axis(attention, places[:, None, None, :, None], axis=-1)[..., 0]
    is_step = length_mask(counts.tolist(), counts.max())[:, None, None]
    return on_copied[: len(_TEXTS)].mean(axis=(0, 3), where=is_step[: len(_TEXTS)])
