"""Rows in, summaries out: preparing requests before the scheduler, and assembling after it."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice, product, repeat
from typing import Any, TypeVar

from attaware_jax.data.rows import Row
from attaware_jax.errors import AttawareError
from attaware_jax.models.model import Model
from attaware_jax.models.padding import fine_bucket
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.prefetch import prefetch
from attaware_jax.scheduler.batching import kind_of
from attaware_jax.scheduler.plan import default_batch_size, every_plan
from attaware_jax.scheduler.scheduler import Scheduler
from attaware_jax.summarize import preparing, windows
from attaware_jax.summarize.assembly import assemble
from attaware_jax.summarize.citations import Citations, with_citations
from attaware_jax.summarize.decoding import Documents, Outcome, decode, encode, usual_loops
from attaware_jax.summarize.keywords import options_of
from attaware_jax.summarize.readings import Reading, Readings
from attaware_jax.summarize.request import Request
from attaware_jax.summarize.retries import RETRIES, retry, soundest
from attaware_jax.summarize.steering import ban, steer
from attaware_jax.summarize.styles import AnyPredictor, Blend, blend, default_blend
from attaware_jax.summarize.summary import Summary
from attaware_jax.validation import Count, Range, check_value

Result = TypeVar("Result")
Steered = tuple[Row, Sequence[Mapping[str, Any]]]  # With each system's steering for it.

_FIRST_CHUNK = 256
_MOST_TO_WARM_UP = 16_384
_TOKENISING_THREADS = min(os.cpu_count() or 1, 8)


class Pipeline:
    """`systems` hold the keywords of `summarize`, with a typical document's steering."""

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        predictor: AnyPredictor | None,
        systems: Sequence[Mapping[str, Any]],
        batch_size: int | None,
        allow_other_model: bool,
    ) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._defaults = [default_blend(predictor, options_of(each)) for each in systems]
        self._allow_other_model = allow_other_model
        self.blanks = [
            preparing.blank_request(model, tokenizer, keywords, self._styles(keywords, default))
            for keywords, default in zip(systems, self._defaults, strict=True)
        ]
        if len({blank.options.windows for blank in self.blanks}) > 1:
            raise AttawareError("Only some systems have windows=True. Compare them in two calls.")
        if batch_size is None:
            loops = {kind_of(loop): loop for blank in self.blanks for loop in usual_loops(blank)}
            batch_size = default_batch_size(model, loops.values())
        self.scheduler = Scheduler(model, check_value("batch_size", batch_size, Count))

    def run(
        self, documents: Iterable[Steered], skip: Container[int] = (), batches_per_chunk: int = 32
    ) -> Iterator[tuple[int, list[Summary] | AttawareError]]:
        """Each document's number and result as it finishes, holding only two chunks in memory.

        The next chunk is tokenised while the device works on this one.
        """
        numbered, size = enumerate(documents), batches_per_chunk * self.scheduler.batch_size
        # A large batch's first chunks are smaller, so that the device starts at once.
        sizes = accumulate(
            repeat(size), lambda last, most: min(2 * last, most), initial=min(size, _FIRST_CHUNK)
        )
        chunks = iter(lambda: dict(islice(numbered, next(sizes))), {})
        wanted = (chunk for chunk in chunks if not all(number in skip for number in chunk))
        for chunk, prepared in prefetch(self._prepare_all, wanted):
            usual = {}
            for number, requests in prepared.items():
                if isinstance(requests, list) and not any(map(windows.are_needed, requests)):
                    usual[number] = requests
                elif number not in skip:
                    yield number, _or_error(self._in_windows, requests, chunk[number][1])
            yield from self._summaries(usual, chunk, skip)

    def check(self, row: Row, steering: Sequence[Mapping[str, Any]]) -> None:
        """Raise now what `run` would report later, without tokenising where that is possible."""
        for blank, own in zip(self.blanks, steering, strict=True):
            preparing.reference_of(blank, row, own)
            preparing.check_has_words(blank, row.document or "")
        if any(own.keys() - {"reference"} for own in steering):
            for request, own in zip(self._prepare(row, steering), steering, strict=True):
                if windows.are_needed(request):
                    windows.steered(request, own)

    def warm_up(self, steering: Sequence[Mapping[str, Any]]) -> None:
        """Run made-up documents of every shape that the scheduler can choose."""
        model, tokenizer, scheduler = self._model, self.blanks[0].tokenizer, self.scheduler
        check_value("batch_size", scheduler.batch_size, int, Range(1, _MOST_TO_WARM_UP))
        positions, text = model.config.positions, "It rains. " * model.config.positions
        sizes = range(len(tokenizer.tokenize("It").tokens), positions + 1)
        lengths = {fine_bucket(size, positions) for size in sizes}
        sources = {length: tokenizer.tokenize(text, length) for length in sorted(lengths)}
        for plan in every_plan(scheduler.batch_size, sizes, scheduler.placement):
            made_up = text[: sources[plan.source_length].spans.max()]
            row = Row("", None, made_up, "It rains.", {})
            # With a budget so short that it cannot raise the length cap.
            requests = [replace(r, length=r.length or 8) for r in self._prepare(row, steering)]
            retried = [[ban(each, "snow")] for each in requests if each.has("names")]
            for systems in (requests, *retried):
                list(decode(scheduler, dict.fromkeys(range(plan.slots), systems)))
            for length in (each for each in lengths if each <= plan.source_length):
                rows = [sources[length]] * plan.rows
                source = encode(model, tokenizer, scheduler.placement, rows, [None])
                source.padded(plan.source_length)
        if any(blank.options.cite for blank in self.blanks):
            every = [Reading(each) for each in sources.values()]
            for count in (1, 32):
                Citations(model, tokenizer, text).of(["It rains."] * count, every)

    def _prepare(self, row: Row, steering: Sequence[Mapping[str, Any]]) -> list[Request]:
        text = preparing.text_of(row, self._model)
        readings, requests = {self._tokenizer: Readings(self._tokenizer, text, row.encoded)}, []
        for blank, own, default in zip(self.blanks, steering, self._defaults, strict=True):
            # Under another instruction, an encoded document is read again.
            read = readings.setdefault(blank.tokenizer, Readings(blank.tokenizer, text, None))
            request = preparing.for_document(blank, row, read, self._styles(own, default), own)
            is_split = windows.are_needed(request) and own.get("about") is None
            requests.append(request if is_split else steer(request, own))
        return requests

    def _prepare_all(self, chunk: dict[int, Steered]) -> tuple[dict[int, Steered], dict[int, Any]]:
        with ThreadPoolExecutor(_TOKENISING_THREADS) as threads:
            prepared = threads.map(lambda each: _or_error(self._prepare, *each), chunk.values())
            return chunk, dict(zip(chunk, prepared, strict=True))

    def _summaries(
        self, documents: Documents, chunk: Mapping[int, Steered], skip: Container[int]
    ) -> Iterator[tuple[int, list[Summary] | AttawareError]]:
        def next_try(number: int, system: int) -> Request | None:
            return retry(documents[number][system], chunk[number][1][system], tries[number][system])

        systems, tries = range(len(self.blanks)), dict[int, list[list[Summary]]]()
        for number, outcomes in decode(self.scheduler, documents, skip):
            if isinstance(found := _or_error(_assembled, documents[number], outcomes), list):
                tries[number] = [[summary] for summary in found]
                if any(next_try(number, system) for system in systems):
                    continue
                del tries[number]
            yield number, found
        for system, _ in product(systems, range(RETRIES)):
            again = {number: [new] for number in tries if (new := next_try(number, system))}
            for number, outcomes in decode(self.scheduler, again):
                with suppress(AttawareError):  # Then an earlier try stands.
                    tries[number][system] += _assembled(again[number], outcomes)
        yield from ((number, list(map(soundest, own))) for number, own in tries.items())

    def _in_windows(
        self, requests: list[Request], steering: Sequence[Mapping[str, Any]]
    ) -> list[Summary]:
        def alone(request: Request, own: Mapping[str, Any]) -> Summary:
            if windows.are_needed(request):
                return windows.summarize(self.scheduler, request, own)
            [(_, outcomes)] = decode(self.scheduler, {0: [request]})
            return _assembled([request], outcomes)[0]

        return list(map(alone, requests, steering))

    def _styles(self, steering: Mapping[str, Any], default: Blend) -> Blend:
        if steering.get("style") is not None:
            return blend(steering["style"], self._model, self._allow_other_model)
        return default


def _assembled(requests: Sequence[Request], outcomes: list[Outcome]) -> list[Summary]:
    summaries = []
    for request, outcome in zip(requests, outcomes, strict=True):
        summary = assemble(request, outcome)
        if request.options.cite:
            summary = with_citations(request.model, request.tokenizer, summary, [outcome.states])
        summaries.append(summary)
    return summaries


def _or_error(function: Callable[..., Result], first: Any, *rest: Any) -> Result | AttawareError:
    """One document's fault is that document's result, and the others go on."""
    try:
        return first if isinstance(first, AttawareError) else function(first, *rest)
    except AttawareError as error:
        return error
