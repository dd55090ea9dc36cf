"""What a summary's `warnings` say."""

from collections.abc import Iterator, Sequence

import numpy as np

from attaware_jax.budgets.edits import Budget
from attaware_jax.models.tokenizer import Tokenized
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.summary import Summary
from attaware_jax.text.markup import misread
from attaware_jax.text.support import of_the_unsupported

_MOST_TO_ASK = 0.5  # Of the document's length.
_LARGE_MISS = 0.25
_CHARACTERS_NAMED = 12


def of_the_document(request: Request, sources: Sequence[Tokenized]) -> Iterator[str]:
    if warning := misread(request.text):
        yield warning
    if not (request.has("checks") and request.text):
        return
    tokens, spans = (np.concatenate([each[field] for each in sources]) for field in (0, 2))
    is_unknown = tokens == request.tokenizer.unknown_token
    lost = "".join(request.text[start:end].strip() for start, end in spans[is_unknown])
    # A vocabulary spells a script that it does not know letter by letter.
    read = "" if request.text.isascii() else request.text[: spans.max()]
    short = spans[np.diff(spans)[:, 0] <= 2].tolist() if read else []
    lone = {read[start:end].strip() for start, end in short}
    spelt_out = {each for each in {*lone, *lost} if each.isalpha() and not each.isascii()}
    if spelt_out and 2 * sum(map(spelt_out.__contains__, read)) > sum(map(str.isalpha, read)):
        yield "The document is not in the model's script. Use a model for its language."
    elif lost:
        named = " ".join(list(dict.fromkeys(lost))[:_CHARACTERS_NAMED])
        yield f"The model cannot read {named}, and leaves them out. Replace them first."


def of_the_request(request: Request, budget: Budget | None) -> Iterator[str]:
    size, cut, config = request.size, request.source.cut, request.config
    if cut and not request.is_excerpt:
        yield (
            f"The last {cut:,} of the document's {size + cut:,} tokens were cut, "
            f"as the model reads {size:,}. Pass windows=True (--windows) to read all of it."
        )
    if size < config.min_length:
        yield (
            f"The document has {size} tokens, fewer than min_length ({config.min_length}), "
            "so the summary may invent facts. Lower min_length."
        )
    if budget is not None and round(float(budget.sum())) >= config.longest_cap:
        yield f"The budget asks for {budget.sum():.0f} tokens, but the cap is {config.longest_cap}."
    if request.length_asked and not request.is_excerpt:
        yield from of_the_length(request, request.length, size)


def of_the_length(request: Request, tokens: float | None, size: int) -> Iterator[str]:
    if request.has("length"):
        return  # It stops short instead.
    if tokens is not None and tokens > _MOST_TO_ASK * size:
        yield (
            f"A length of {tokens:.0f} tokens outruns a document of {size:,}, "
            "so the summary may ramble or invent facts. Ask for less."
        )


def of_the_result(request: Request, summary: Summary) -> Iterator[str]:
    if summary.hit_cap:
        yield "The summary hit the length cap, and may end in mid-sentence. Raise max_length."
    if not summary.text:
        yield "Every hypothesis decoded to nothing. The model may not know this language."
    if not request.has("checks"):
        return
    if request.text:
        yield from of_the_unsupported(summary.unsupported)
    asked, reached, unit = summary.length_asked, summary.length_reached, summary.length_unit
    if asked and abs(reached - asked) > (0 if unit == "sentences" else _LARGE_MISS * asked):
        cause = "the document bears no more" if reached < asked else "no sentence ended sooner"
        yield f"The length in {unit} is {reached} and not {asked}, as {cause}."
