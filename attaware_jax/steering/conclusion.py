"""A report's summary opens with its conclusion, which a news model would leave out."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from attaware_jax.errors import AttawareError
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import start_with
from attaware_jax.text.conclusions import conclusion_in
from attaware_jax.text.joined import Joined

REPORT = 256  # Tokens. A model gets to the end of a shorter text by itself.
_OTHER_WISHES = (
    "about",
    "focus",
    "start_with",
    "force_words",
    "style",
    "instruction",
    "constraints",
)
_LONGEST, _OF_A_LENGTH = 64, 0.6  # Tokens, and the share of a length that was asked for.
_STRETCH = 1.4  # Of a predicted length.


def with_its_conclusion(request: Request) -> Request:
    """It is quoted: led to it by attention, the model dropped a "not" from one in ten."""
    is_open = request.method.concludes and request.named.keys().isdisjoint(_OTHER_WISHES)
    if not is_open or request.size < REPORT or isinstance(request.text, Joined):
        return request
    prose, owners = request.prose, request.prose.sentence_of(request.source.spans)
    most = _OF_A_LENGTH * request.target_tokens if request.target_tokens else _LONGEST
    sentences = [prose.text[start:end] for start, end in prose.sentences.tolist()]
    quoted: list[int] = []
    for number in conclusion_in(sentences):
        is_read = (own := owners == number).any() and not (own & request.avoided).any()
        is_apart = quoted and prose.text[prose.sentences[number, 0] - 1] == "\n"
        if not is_read or is_apart or np.isin(owners, [*quoted, number]).sum() > most:
            break
        quoted.append(number)
    if quoted:
        with suppress(AttawareError):  # It holds a banned word, or does not fit.
            opened = start_with(request, " ".join(sentences[each] for each in quoted))
            return replace(opened, stretch=max(request.stretch, _STRETCH))
    return request
