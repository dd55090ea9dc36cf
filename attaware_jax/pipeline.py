"""A stream of requests in, summaries out: tokenising before the engine, decoding after it."""

from collections.abc import Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from attaware_jax.budgets.given import checked_budget
from attaware_jax.budgets.oracle import decoder_inputs
from attaware_jax.data.limits import checked_text
from attaware_jax.errors import AttawareError
from attaware_jax.methods.engine import Engine, Job, Outcome
from attaware_jax.summary import EncodedDocument, Hypothesis, Summary

_BATCHES_PER_WINDOW = 32


class Request(NamedTuple):
    """As the user gave it, unchecked. `document` may be the error that reading it ended in."""

    document: Any
    reference: Any = None
    budget: Any = None


class Prepared(NamedTuple):
    job: Job
    tokens_cut: int


class Pipeline:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._pretrained = engine.pretrained

    def stream(
        self, requests: Iterable[Request], skip: Container[int] = ()
    ) -> Iterator[tuple[int, Summary | AttawareError]]:
        """Each request's number and result as it finishes, holding only two windows in memory.

        The next window is tokenised while the device works on this one.
        """
        numbered, size = enumerate(requests), _BATCHES_PER_WINDOW * self.engine.batch_size
        windows = iter(lambda: dict(islice(numbered, size)), {})
        with ThreadPoolExecutor(1) as tokenising:
            ready = None
            for window in windows:
                if all(number in skip for number in window):
                    continue
                upcoming = tokenising.submit(self._prepare_window, window)
                if ready:
                    yield from self._run(ready.result(), skip)
                ready = upcoming
            if ready:
                yield from self._run(ready.result(), skip)

    def _run(
        self, window: dict[int, Prepared | AttawareError], skip: Container[int]
    ) -> Iterator[tuple[int, Summary | AttawareError]]:
        good = []
        for number, prepared in window.items():
            if isinstance(prepared, Prepared):
                good.append((number, prepared))
            elif number not in skip:
                yield number, prepared
        skipped = {job for job, (number, _) in enumerate(good) if number in skip}
        for outcome in self.engine.run([prepared.job for _, prepared in good], skipped):
            number, prepared = good[outcome.job]
            yield number, self._summary(prepared, outcome)

    def check(self, request: Request) -> None:
        """Raise now what `stream` would report later, without tokenising where that is possible."""
        budget = self.engine.recipe.budget
        if budget == "given" or isinstance(request.document, EncodedDocument):
            self._prepare(request)
            return
        checked_text(request.document, "document")
        if budget == "oracle":
            checked_text(request.reference, "reference")

    def _prepare(self, request: Request) -> Prepared:
        pretrained, document = self._pretrained, request.document
        if isinstance(document, EncodedDocument):
            if document.encoder != pretrained.identity:
                raise AttawareError("Another model or precision encoded this. Encode it again.")
            job, cut = Job(document.source_tokens, document.states), document.tokens_cut
        else:
            text = checked_text(document, "document")
            tokens, cut = pretrained.tokenizer.source(text, pretrained.positions)
            job = Job(tokens)
        if self.engine.recipe.budget == "oracle":
            reference = checked_text(request.reference, "reference")
            job = job._replace(reference=decoder_inputs(pretrained, reference))
        if self.engine.recipe.budget == "given":
            job = job._replace(budget=checked_budget(request.budget, len(job.tokens)))
        return Prepared(job, cut)

    def _prepare_window(self, window: dict[int, Request]) -> dict[int, Prepared | AttawareError]:
        prepared: dict[int, Prepared | AttawareError] = {}
        for number, request in window.items():
            try:
                prepared[number] = self._prepare(request)
            except AttawareError as error:
                prepared[number] = error
        return prepared

    def _summary(self, prepared: Prepared, outcome: Outcome) -> Summary | AttawareError:
        size = len(prepared.job.tokens)
        hypotheses = []
        for tokens, length, score, spent, hit_cap in zip(*outcome.hypotheses, strict=True):
            if np.isfinite(score):
                ids = tuple(tokens[:length].tolist())
                text = self._pretrained.tokenizer.decode(ids)
                hypotheses.append(
                    Hypothesis(text, float(score), bool(hit_cap), ids, spent[:size].copy())
                )
        if not hypotheses:
            return AttawareError(
                "No hypothesis finished: the constraints ban every token, or the model gave NaN. "
                "Relax the constraints, or choose the precision float32."
            )
        winner = next((each for each in hypotheses if each.text), hypotheses[0])
        budget = None if outcome.budget is None else outcome.budget[:size].copy()
        return Summary(
            **vars(winner),
            tokens_cut=prepared.tokens_cut,
            warnings=tuple(self._warnings(prepared, winner, budget)),
            source_tokens=prepared.job.tokens,
            budget=budget,
            hypotheses=tuple(hypotheses),
        )

    def _warnings(
        self, prepared: Prepared, winner: Hypothesis, budget: np.ndarray | None
    ) -> Iterator[str]:
        recipe, size, cut = self.engine.recipe, len(prepared.job.tokens), prepared.tokens_cut
        if cut:
            yield (
                f"The last {cut:,} of the document's {size + cut:,} tokens were cut, "
                f"as the model reads {size:,}."
            )
        if size < recipe.min_length:
            yield (
                f"The document has {size} tokens, fewer than min_length ({recipe.min_length}), "
                "so the summary may invent facts. Lower min_length."
            )
        if budget is not None and round(float(budget.sum())) >= recipe.longest_cap:
            cap = recipe.longest_cap
            yield f"The budget asks for {budget.sum():.0f} tokens, but the cap is {cap}."
        if winner.hit_cap:
            yield "The summary hit the length cap, and may end in mid-sentence. Raise max_length."
        if not winner.text:
            yield "Every hypothesis decoded to nothing. The model may not know this language."
