"""Rows in, summaries out: preparing requests before the scheduler, and assembling after it."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeVar

from attaware_jax.citing.citations import Citations
from attaware_jax.data.rows import Row
from attaware_jax.errors import AttawareError
from attaware_jax.models.padding import fine_bucket
from attaware_jax.prefetch import chunked, prefetch
from attaware_jax.ranking import Supported, rank, weighted
from attaware_jax.scheduler.batching import kind_of
from attaware_jax.scheduler.encoding import encode
from attaware_jax.scheduler.plan import default_batch_size, every_plan
from attaware_jax.scheduler.scheduler import Scheduler
from attaware_jax.selection import About
from attaware_jax.steering.conclusion import REPORT, with_its_conclusion
from attaware_jax.steering.loops import usual_loops
from attaware_jax.steering.reading import parts_of
from attaware_jax.steering.repair import repair, without_names
from attaware_jax.steering.request import Request
from attaware_jax.steering.wishes import start_with
from attaware_jax.summarize.assembly import assemble
from attaware_jax.summarize.decoding import Outcome, decode
from attaware_jax.summarize.preparing import System
from attaware_jax.summarize.summary import Summary
from attaware_jax.validation import Count, Range, check_value

Result = TypeVar("Result")
Steered = tuple[Row, Sequence[Mapping[str, Any]]]  # With each system's steering for it.
Part = tuple[int, int]  # A system, and which part of its summary.

_FIRST_CHUNK = 256  # A large batch's first chunks are smaller, so that the device starts at once.
_MOST_TO_WARM_UP = 16_384
_TOKENISING_THREADS = min(os.cpu_count() or 1, 8)


class Pipeline:
    def __init__(self, systems: Sequence[System], batch_size: int | None) -> None:
        self._systems, model = systems, systems[0].usual.model
        if batch_size is None:
            # A method with no budget has a length to stop at only once it is steered.
            usual = (each.usual for each in systems)
            aimed = (replace(each, target=(1, "tokens")) for each in usual)
            loops = {kind_of(loop): loop for each in aimed for loop in usual_loops(each)}
            batch_size = default_batch_size(model, loops.values())
        self.scheduler = Scheduler(
            model, check_value("batch_size", batch_size, Count), systems[0].decoder
        )

    def run(
        self, documents: Iterable[Steered], skip: Container[int] = (), batches_per_chunk: int = 32
    ) -> Iterator[tuple[int, list[Summary] | AttawareError]]:
        """Each document's number and result as it finishes, holding only two chunks in memory.

        The next chunk is tokenised while the device works on this one.
        """
        size = batches_per_chunk * self.scheduler.batch_size
        chunks = map(dict, chunked(enumerate(documents), min(size, _FIRST_CHUNK), size))
        wanted = (chunk for chunk in chunks if not all(number in skip for number in chunk))
        for prepared in prefetch(self._prepare_all, wanted):
            for number in [n for n, each in prepared.items() if isinstance(each, AttawareError)]:
                error = prepared.pop(number)
                if number not in skip:
                    yield number, error
            for number, outcomes in self._repaired(decode(self.scheduler, prepared, skip)):
                yield number, _or_error(_summaries, outcomes)

    def check(self, row: Row, steering: Sequence[Mapping[str, Any]]) -> None:
        """Raise now what `run` would report later, without tokenising where that is possible."""
        for system, own in zip(self._systems, steering, strict=True):
            system.check(row, own)
            if own.get("about") is not None:  # Its passages would cost the judge's work twice.
                About(own["about"])
        if any(own.keys() - {"reference"} and own.get("about") is None for own in steering):
            self._prepare(row, steering)

    def warm_up(self, steering: Sequence[Mapping[str, Any]]) -> None:
        """Run made-up documents of every shape that the scheduler can choose."""
        usual, scheduler = self._systems[0].usual, self.scheduler
        model, tokenizer = usual.model, usual.tokenizer
        check_value("batch_size", scheduler.batch_size, int, Range(1, _MOST_TO_WARM_UP))
        positions, text = model.config.positions, "It rains. " * model.config.positions
        sizes = range(len(tokenizer.tokenize("It").tokens), positions + 1)
        lengths = {fine_bucket(size, positions) for size in sizes}
        sources = {length: tokenizer.tokenize(text, length) for length in sorted(lengths)}
        for plan in every_plan(scheduler.batch_size, sizes, scheduler.placement):
            made_up = text[: sources[plan.source_length].spans.max()]
            [request] = self._prepare(Row("", None, made_up, "It rains.", {}), steering).values()
            # With a budget so short that it cannot raise the length cap.
            request = replace(request, target_tokens=request.target_tokens or 8)
            kinds = [request, *[without_names(request, ["Snow"])] * request.method.repairs]
            if request.method.concludes and request.size >= REPORT:
                kinds.append(start_with(request, "It"))
            for each in kinds:
                list(decode(scheduler, {number: {(0, 0): each} for number in range(plan.slots)}))
            for length in (each for each in lengths if each <= plan.source_length):
                rows = [sources[length]] * plan.rows
                source = encode(model, tokenizer, scheduler.placement, rows, [None])
                source.padded(plan.source_length)
        for count in (1, 32) if usual.options.cite else ():
            every = [(each, None) for each in sources.values()]
            Citations(model, tokenizer, text, None).of(["It rains."] * count, every)
        terms = weighted((1, usual.method.ranker)).terms
        if usual.options.cite or any(isinstance(term, Supported) for _, term in terms):
            for size in range(0, 100, 8):
                usual.verifier(["It rains. " * size] * 5, ["It is wet."] * 5)

    def _prepare(self, row: Row, steering: Sequence[Mapping[str, Any]]) -> dict[Part, Request]:
        return {
            (number, place): with_its_conclusion(part)
            for number, (system, own) in enumerate(zip(self._systems, steering, strict=True))
            for place, part in enumerate(parts_of(system.request(row, own), own))
        }

    def _prepare_all(self, chunk: dict[int, Steered]) -> dict[int, Any]:
        with ThreadPoolExecutor(_TOKENISING_THREADS) as threads:
            prepared = threads.map(lambda each: _or_error(self._prepare, *each), chunk.values())
            return dict(zip(chunk, prepared, strict=True))

    def _repaired(
        self, decoded: Iterable[tuple[int, dict[Part, Outcome]]]
    ) -> Iterator[tuple[int, dict[Part, Outcome]]]:
        """Documents that need a repair wait for the others, and are then searched together."""
        waiting, repairs = {}, {}
        for number, outcomes in decoded:
            each_part = (
                (part, repair(o.request, o.hypotheses, o.context)) for part, o in outcomes.items()
            )
            if again := {part: request for part, request in each_part if request}:
                waiting[number], repairs[number] = outcomes, again
            else:
                yield number, outcomes
        for number, found in decode(self.scheduler, repairs):
            outcomes = waiting.pop(number)
            for part, second in found.items():
                request, context, first, _ = outcomes[part]
                both = {each.tokens: each for each in (*second.hypotheses, *first)}
                ranked = rank(request.method.ranker, [*both.values()], context)
                outcomes[part] = outcomes[part]._replace(hypotheses=ranked)
            yield number, outcomes


def _summaries(outcomes: Mapping[Part, Outcome]) -> list[Summary]:
    by_system = groupby(outcomes, lambda part: part[0])
    return [assemble([outcomes[part] for part in parts]) for _, parts in by_system]


def _or_error(function: Callable[..., Result], *arguments: Any) -> Result | AttawareError:
    """One document's fault is that document's result, and the others go on."""
    try:
        return function(*arguments)
    except AttawareError as error:
        return error
