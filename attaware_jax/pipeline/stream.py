"""A stream of requests in, summaries out: tokenising before the engine, decoding after it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from attaware_jax.ahead import one_ahead
from attaware_jax.data.limits import checked_text
from attaware_jax.errors import AttawareError
from attaware_jax.methods.engine import Engine
from attaware_jax.methods.group import Job
from attaware_jax.models.tokenizer import Source
from attaware_jax.pipeline.assembly import Asked, assemble
from attaware_jax.pipeline.system import Order, System, Wishes
from attaware_jax.pipeline.windows import summarize_in_windows
from attaware_jax.summary import EncodedDocument, Summary

_BATCHES_PER_CHUNK = 32

Result = list[Summary] | AttawareError


class Request(NamedTuple):
    """Unchecked, with wishes for each system. `document` may be the error of reading it."""

    document: Any
    wishes: Sequence[Wishes]


class _Prepared(NamedTuple):
    """`job` is None for a document that is to be split into windows."""

    text: str
    source: Source
    orders: list[Order]
    job: Job | None


class Pipeline:
    def __init__(self, engine: Engine, systems: Sequence[System]) -> None:
        if len({system.options.windows for system in systems}) > 1:
            raise AttawareError("Only some systems have windows=True. Compare them in two calls.")
        self.engine = engine
        self.systems = systems
        self._pretrained = engine.pretrained

    def stream(
        self, requests: Iterable[Request], skip: Container[int] = ()
    ) -> Iterator[tuple[int, Result]]:
        """Each request's number and result as it finishes, holding only two chunks in memory.

        The next chunk is tokenised while the device works on this one.
        """
        numbered, size = enumerate(requests), _BATCHES_PER_CHUNK * self.engine.batch_size
        chunks = iter(lambda: dict(islice(numbered, size)), {})
        wanted = (chunk for chunk in chunks if not all(number in skip for number in chunk))
        for prepared in one_ahead(self._prepare_all, wanted):
            yield from self._run(prepared, skip)

    def check(self, request: Request) -> None:
        """Raise now what `stream` would report later, without tokenising where that is possible."""
        text, orders = self._orders(request)
        if any(order.depends_on_tokens for order in orders):
            self._tokenise(request.document, text, orders)

    def _orders(self, request: Request) -> tuple[str, list[Order]]:
        document = request.document
        if not isinstance(document, EncodedDocument):
            text = checked_text(document, "document")
        elif document.encoder == self._pretrained.identity:
            text = document.text
        else:
            raise AttawareError("Another model or precision encoded this. Encode it again.")
        return text, [s.order(text, w) for s, w in zip(self.systems, request.wishes, strict=True)]

    def _prepare(self, request: Request) -> _Prepared:
        return self._tokenise(request.document, *self._orders(request))

    def _tokenise(self, document: Any, text: str, orders: list[Order]) -> _Prepared:
        states = None
        if isinstance(document, EncodedDocument):
            tokens, spans, states = document.source_tokens, document.source_spans, document.states
            spans = np.zeros((len(tokens), 2), np.int32) if spans is None else spans
            source = Source(tokens, document.tokens_cut, spans)
        else:
            source = self._pretrained.tokenizer.source(text, self._pretrained.positions)
        if source.cut and text and self.systems[0].options.windows:
            return _Prepared(text, source, orders, None)
        tasks = [s.task(text, source, order) for s, order in zip(self.systems, orders, strict=True)]
        return _Prepared(text, source, orders, Job(source.tokens, tasks, states))

    def _prepare_all(self, chunk: dict[int, Request]) -> dict[int, _Prepared | AttawareError]:
        return {number: _or_error(self._prepare, request) for number, request in chunk.items()}

    def _run(
        self, chunk: dict[int, _Prepared | AttawareError], skip: Container[int]
    ) -> Iterator[tuple[int, Result]]:
        usual = []
        for number, each in chunk.items():
            if isinstance(each, _Prepared) and each.job:
                usual.append((number, each, each.job))
            elif number not in skip:
                yield number, _or_error(self._whole, each) if isinstance(each, _Prepared) else each
        skipped = {index for index, (number, *_) in enumerate(usual) if number in skip}
        for index, outcomes in self.engine.run([job for *_, job in usual], skipped):
            number, prepared, job = usual[index]
            summaries = (
                assemble(
                    self._pretrained,
                    Asked(prepared.text, prepared.source, order.length, system.options.length_unit),
                    task,
                    outcome,
                )
                for system, order, task, outcome in zip(
                    self.systems, prepared.orders, job.tasks, outcomes, strict=True
                )
            )
            yield number, _or_error(list, summaries)

    def _whole(self, prepared: _Prepared) -> list[Summary]:
        return [
            summarize_in_windows(self.engine, system, prepared.text, order)
            for system, order in zip(self.systems, prepared.orders, strict=True)
        ]


def _or_error(function: Any, argument: Any) -> Any:
    """One document's fault is that document's result, and the others go on."""
    try:
        return function(argument)
    except AttawareError as error:
        return error
