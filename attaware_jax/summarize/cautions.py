"""What a summary's `warnings` say."""

from collections.abc import Iterator

import numpy as np

from attaware_jax.steering.request import Request
from attaware_jax.summarize.summary import Summary
from attaware_jax.text.grounding import of_the_unsupported
from attaware_jax.text.markup import misread

_LARGE_MISS = 0.25
_CHARACTERS_NAMED = 12


def cautions(request: Request, summary: Summary) -> Iterator[str]:
    if request.is_unanswered:
        yield "Nothing in the document was found to bear on about=. Ask in other words."
        return
    yield from _of_the_document(request, summary)
    yield from _of_the_request(request, summary)
    yield from _of_the_result(summary)


def _of_the_document(request: Request, summary: Summary) -> Iterator[str]:
    if warning := misread(request.prose.original):
        yield warning
    tokens, spans = summary.source_tokens, summary.source_spans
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
        yield f"The model cannot read these, and leaves them out: {named}. Replace them first."


def _of_the_request(request: Request, summary: Summary) -> Iterator[str]:
    size, cut, cap = request.size, request.source.cut, request.longest_cap
    yield from request.notes
    if cut and "selector" in request.named:
        yield f"The selector chose {cut:,} tokens more than fit, which were cut. Choose fewer."
    elif cut:
        yield (
            f"The last {cut:,} of the document's {size + cut:,} tokens were cut, "
            f"as the model reads {size:,}. Pass windows=True (--windows) to read all of it."
        )
    if size < (least := request.method.min_length or 0):
        yield (
            f"The document has {size} tokens, fewer than min_length ({least}), "
            "so the summary may invent facts. Lower min_length."
        )
    if request.is_one_of_many:
        if (
            "max_length" in request.named
            and max(summary.length_asked or 0, summary.length()) >= cap
        ):
            yield f"max_length ({cap}) caps each part, not the whole. Lower length."
    elif summary.budget is not None and round(wanted := float(summary.budget.sum())) >= cap:
        yield f"The budget asks for {wanted:.0f} tokens, but the cap is {cap}."


def _of_the_result(summary: Summary) -> Iterator[str]:
    if summary.hit_cap:
        yield "The summary hit the length cap, and may end in mid-sentence. Raise max_length."
    if not summary.text:
        yield "Every hypothesis decoded to nothing. The model may not know this language."
    yield from of_the_unsupported(summary.unsupported)
    asked, reached, unit = summary.length_asked, summary.length_reached, summary.length_unit
    if asked and abs(reached - asked) > (0 if unit == "sentences" else _LARGE_MISS * asked):
        cause = "the document bears no more" if reached < asked else "no sentence ended sooner"
        yield f"The length in {unit} is {reached} and not {asked}, as {cause}."
