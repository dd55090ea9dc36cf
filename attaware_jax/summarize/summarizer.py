"""Text in, `Summary` out."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, overload

import jax
import numpy as np

from attaware_jax.budgets.predictor import FIRST_DEFAULT, Predictor, Unnamed, default_for
from attaware_jax.data.encoded_document import EncodedDocument
from attaware_jax.data.input import InputOptions
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import finite
from attaware_jax.data.rows import Row, Rows, object_rows
from attaware_jax.display.page import Choice, Explanation
from attaware_jax.errors import AttawareError, blaming, quietly, warn
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.models.loading import load
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.prefetch import in_order
from attaware_jax.progress import progress_bar
from attaware_jax.summarize.citations import Citations, windows_of
from attaware_jax.summarize.config import needs_reference
from attaware_jax.summarize.decoding import states_of
from attaware_jax.summarize.keywords import Keywords, options_of, steering_for_each, with_keywords
from attaware_jax.summarize.pipeline import Pipeline, Steered
from attaware_jax.summarize.preparing import text_of
from attaware_jax.summarize.readings import Readings
from attaware_jax.summarize.sentences import MIN_SHARE, Sentence
from attaware_jax.summarize.steering import checked_budget
from attaware_jax.summarize.styles import AnyPredictor
from attaware_jax.summarize.summary import Hypothesis, Summary
from attaware_jax.summarize.trace import Trace, encode_alone, trace_summary, trace_tokens
from attaware_jax.text.sentences import listed_sentences
from attaware_jax.validation import Range, check_value, is_many, listed, truth

_PROGRESS_DELAY_SECONDS = 3
_BATCHES_PER_STREAMED_CHUNK = 4


class Summarizer:
    """A frozen model with its budget predictor. Use `from_pretrained`, or bring your own parts.

    Documents are split among the devices that hold the model.

    Attributes:
        model: The `Model`, for your own JAX code.
        tokenizer: Its `Tokenizer`.
        predictor: A `Predictor`, or any callable from `(model, source)` to budgets, or None.
        allow_other_model: Whether a predictor may be one for other weights of the same shapes.

    Example:
        >>> summarizer = aa.Summarizer(model, tokenizer, predictor)
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        predictor: AnyPredictor | None = None,
        *,
        allow_other_model: bool = False,
    ) -> None:
        are_parts = isinstance(model, Model) and isinstance(tokenizer, Tokenizer)
        if not are_parts or not (predictor is None or callable(predictor)):
            raise AttawareError(
                "Summarizer() takes what `load` and `Predictor.load` give. "
                "For names and folders, use Summarizer.from_pretrained."
            )
        self.predictor = chosen = default_for(model) if predictor is None else predictor
        heads = chosen.pooling if isinstance(chosen, Predictor) else model.pooling
        if model.pooling == model.default_pooling != heads:
            model = model.with_pooling(heads)
        if isinstance(predictor, Predictor):
            predictor.check_fits(model, allow_other_model)
        self.model, self.tokenizer = model, tokenizer
        self.allow_other_model = allow_other_model
        self._origin: dict[str, Any] | None = None

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path = DEFAULT_MODEL,
        *,
        predictor: str | Path | AnyPredictor | None = None,
        allow_other_model: bool = False,
        precision: Precision | None = None,
        params: Mapping[str, Any] | None = None,
        devices: Sequence[Any] | None = None,
        revision: str | None = None,
        instruction: str | None = None,
        window: int | None = None,
    ) -> "Summarizer":
        """Load a transformers checkpoint.

        Args:
            model: A hub name or a folder.
            predictor: A folder, a hub name, a shipped predictor's name, or a module. By default,
                the one that ships for these weights, if there is one.
            allow_other_model: Accept a predictor made for other weights of the same shapes.
            precision: By default float32 on a CPU, and half precision on an accelerator.
            params: The parameters of a Flax model from transformers 4, in place of the saved ones.
            devices: The JAX devices to split batches among; by default all of this process's.
            revision: The model's branch, tag or commit on the hub.
            instruction: What a chat model or T5 is told to do, unless a call has its own.
            window: The most tokens that a chat model reads, with its prompt. By default 2,048.

        Example:
            >>> summarizer = aa.Summarizer.from_pretrained("facebook/bart-large-cnn")
        """
        chosen = Predictor.load(predictor) if isinstance(predictor, str | PathLike) else predictor
        devices = (devices is not None and listed("devices", devices)) or jax.local_devices()
        reading: Any = {"params": params, "instruction": instruction, "window": window}
        parts = load(model, revision=revision, precision=precision, devices=devices, **reading)
        made = cls(*parts, chosen, allow_other_model=allow_other_model)
        made._origin = {
            "model": model,
            "predictor": predictor,
            "allow_other_model": allow_other_model,
            "precision": made.precision,
            "revision": made.model.revision,
            **reading,
        }
        return made

    @property
    def precision(self) -> Precision:
        """The precision in use."""
        return self.model.precision

    @overload
    def summarize(
        self,
        documents: str | EncodedDocument,
        *,
        reference: str | None = None,
        batch_size: int | None = None,
        progress: bool = True,
        **options: Unpack[Keywords],
    ) -> Summary: ...

    @overload
    def summarize(
        self,
        documents: Mapping[str, Any],
        *,
        reference: str | Iterable[str] | None = None,
        column: str | None = None,
        batch_size: int | None = None,
        progress: bool = True,
        **options: Unpack[Keywords],
    ) -> Any: ...

    @overload
    def summarize(
        self,
        documents: Iterable[Any],
        *,
        reference: Iterable[str] | None = None,
        column: str | None = None,
        batch_size: int | None = None,
        progress: bool = True,
        **options: Unpack[Keywords],
    ) -> list[Summary]: ...

    @with_keywords
    def summarize(
        self,
        documents: Any,
        *,
        reference: str | Iterable[str] | None = None,
        column: str | None = None,
        batch_size: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Any:
        """Summarise one document, or many; many give a list in the same order.

        With many documents, `length`, `about`, `focus`, `avoid`, `style` and `start_with` take one
        value for all, or a list with a value or None for each. A list of words in `ban` holds for
        all.

        Args:
            documents: A text or an `EncodedDocument`; or a list, iterator, pandas column or
                table, `datasets` object or `Dataset.map` batch of them.
            reference: The oracle's reference summary for each document. A table's own summary
                column serves by default.
            column: The column that holds the documents, if its name is not a usual one.
            batch_size: How many documents are searched at once; by default, what suits the device.
            progress: Show a progress bar once a list has taken a few seconds.

        Raises:
            AttawareError: Before any decoding, if a document or an option is unusable.

        Example:
            >>> summary = summarizer.summarize(text, ban=["diesel"], start_with="Fishermen")
            >>> summary.text.startswith("Fishermen")
            True
        """
        return self._run(documents, [options], reference, column, batch_size, progress)[0]

    def compare(
        self,
        documents: Any,
        systems: Mapping[Any, Keywords | Mapping[str, Any]],
        *,
        reference: str | Iterable[str] | None = None,
        column: str | None = None,
        batch_size: int | None = None,
        progress: bool = True,
    ) -> dict[Any, Any]:
        """What `summarize` gives for each of several settings, with all common work done once.

        A document is encoded once. Systems share their samples, and those that differ only in
        their minimum length or their final ranking share one search.

        Args:
            documents: As for `summarize`.
            systems: For each name, the options of `summarize`.
            reference: As for `summarize`.
            column: As for `summarize`.
            batch_size: As for `summarize`. Each kind of search holds a batch of its own.
            progress: As for `summarize`.

        Example:
            >>> list(summarizer.compare(texts, {"beam": {"method": "beam"}, "ours": {}}))
            ['beam', 'ours']
        """
        is_right = isinstance(systems, Mapping) and systems
        if not is_right or not all(isinstance(each, Mapping) for each in systems.values()):
            raise AttawareError("Give the systems as a dict, such as {'short': {'length': 30}}.")
        found = self._run(documents, [*systems.values()], reference, column, batch_size, progress)
        return dict(zip(systems, found, strict=True))

    def stream(
        self,
        documents: Any,
        *,
        reference: str | Iterable[str] | None = None,
        column: str | None = None,
        batch_size: int | None = None,
        **options: Unpack[Keywords],
    ) -> Iterator[Summary]:
        """`summarize` as an iterator, in order. It reads at most 8 · `batch_size` documents ahead.

        So the documents may be endless, and so may a value for each of them. A bad document raises
        `AttawareError` when its turn comes, after the summaries before it.

        Example:
            >>> summaries = summarizer.stream(itertools.cycle(texts), batch_size=2)
            >>> first = next(summaries)
        """
        table = _rows_of(documents, column, [options], reference)
        count = len(documents) if isinstance(documents, list | tuple) else None
        pipeline, steering = self._plan(table, count, [options], reference, batch_size)
        steered = zip(table, steering, strict=False)
        results = pipeline.run(steered, batches_per_chunk=_BATCHES_PER_STREAMED_CHUNK)

        def summaries() -> Iterator[Summary]:
            has_warned = False
            for number, result in enumerate(in_order(results)):
                [summary] = self._accepted(table, number, result)
                if summary.warnings and not has_warned:
                    warn(f"Number {number} is the first with `.warnings`: {summary.warnings[0]}")
                    has_warned = True
                yield summary

        return summaries()

    def warm_up(self, *, batch_size: int | None = None, **options: Unpack[Keywords]) -> None:
        """Compile what `summarize` needs with these options, before a server's first request.

        Other numbers and texts then compile nothing, unless they raise the length cap. It runs
        made-up documents of every shape, which on a CPU takes minutes: least with `batch_size=1`.

        Example:
            >>> summarizer.warm_up(batch_size=1, length=40)  # doctest: +SKIP
        """
        pipeline, steering = self._plan(
            object_rows("", InputOptions()), 1, [options], None, batch_size
        )
        pipeline.warm_up(next(steering))

    def encode(self, documents: Any, *, column: str | None = None) -> Any:
        """Run the encoder once, for as many calls of `summarize` as follow.

        Takes documents as `summarize` does, and gives an `EncodedDocument` or a list of them.

        Example:
            >>> encoded = summarizer.encode(text)
            >>> by_beta = [summarizer.summarize(encoded, beta=beta) for beta in (4, 12)]
        """
        table, texts, encoded = object_rows(finite(documents), InputOptions(column=column)), [], []
        for number, row in enumerate(table):
            with blaming(None if table.is_one_document else number):
                texts.append(text_of(row._replace(encoded=None), self.model))
        for text in texts:
            readings = Readings(self.tokenizer, text, None)
            (tokens, cut, spans), other = readings.as_written.source, readings.collapsed.source
            states = states_of(self.model, self.tokenizer, readings.as_written.source)
            is_same = np.array_equal(tokens, other.tokens)
            others = states if is_same else states_of(self.model, self.tokenizer, other)
            identity = self.model.identity
            encoded.append(EncodedDocument(cut, tokens, states, identity, text, spans, others))
        return encoded[0] if table.is_one_document else encoded

    def trace(
        self, document: str | EncodedDocument, summary: str | Hypothesis, *, budget: Any = None
    ) -> Trace:
        """Teacher-force any summary of a document: a person's, another system's, or ours.

        A `Summary` that this model wrote of the document is replayed with its own tokens, budget,
        steering and windows.

        Args:
            document: A text or an `EncodedDocument`.
            summary: A text or a `Summary`.
            budget: For A(t), a value for each source token. By default the predictor's, if there
                is one.

        Example:
            >>> trace = summarizer.trace(text, "The ferry will run on batteries.")
            >>> trace.attention.shape == (len(trace.tokens), len(trace.source_tokens))
            True
        """
        row, model, tokenizer = _only_row(document), self.model, self.tokenizer
        text = text_of(row, model)
        readings = Readings(tokenizer, text, row.encoded)
        if isinstance(summary, Summary) and budget is None and self._wrote(summary, text):
            return trace_summary(
                model, tokenizer, summary, readings.states_of(summary.source_tokens)
            )
        words = checked_text(
            summary.text if isinstance(summary, Hypothesis) else summary, "summary"
        )
        is_given = budget is not None
        source, states = readings.for_budget(budget, False) if is_given else readings.as_written
        if source.cut:
            warn(f"The document's last {source.cut:,} tokens were cut, and get no attention.")
        encoded, size = encode_alone(model, tokenizer, source, states), len(source.tokens)
        if budget is not None:
            budget = checked_budget(budget, size)
        elif self.predictor is not None:
            budget = np.array(self.predictor(model, encoded))[0, :size]
        targets, mask = tokenizer.targets(words)
        return trace_tokens(model, tokenizer, source, encoded, targets[mask > 0].tolist(), budget)

    def cite(
        self,
        document: str | EncodedDocument,
        summary: str | Hypothesis | Iterable[str],
        *,
        min_share: float = MIN_SHARE,
    ) -> tuple[Sentence, ...]:
        """Sources and support for each sentence of any summary: a person's, a chat model's, ours.

        All of a long document is read, window by window.

        Args:
            document: A text or an `EncodedDocument`.
            summary: A text, a list of its sentences, or a `Summary`.
            min_share: Leave out the sources with less, but never the best. 0 ranks every sentence.

        Example:
            >>> [sentence] = summarizer.cite(text, "The ferry will run on batteries.")
            >>> best = sentence.sources[0]
            >>> text[best.start : best.end] == best.text
            True
        """
        row, model, tokenizer = _only_row(document), self.model, self.tokenizer
        text = text_of(row, model)
        readings = Readings(tokenizer, text, row.encoded)
        min_share = check_value("min_share", min_share, float, Range(0, 1))
        citations = Citations(model, tokenizer, text)
        if isinstance(summary, Summary) and self._wrote(summary, text):
            is_split = summary._origin.is_split(len(summary.source_tokens))
            states = readings.states_of(summary.source_tokens)
            return citations.of_own(summary, [] if is_split else [states], min_share)
        windows = windows_of(model, tokenizer, text, row.encoded)
        return citations.of(_sentences_of(summary), windows, min_share)

    def explain(
        self,
        summary: Summary | str | EncodedDocument,
        *,
        reference: str | None = None,
        **options: Unpack[Keywords],
    ) -> Explanation[Summary]:
        """Show a summary with its sources, what each word attended to, and beam search's summary.

        Args:
            summary: A `Summary` from this model, or a document to summarise first.
            reference: For a document, as for `summarize`.
            **options: Likewise.

        Example:
            >>> summarizer.explain(text, length=30).save("explanation.html")
        """
        encoded = None
        if isinstance(summary, str | EncodedDocument):
            encoded = self.encode(summary) if isinstance(summary, str) else summary
            summary = self.summarize(encoded, reference=reference, **options)
        elif options or reference or not isinstance(summary, Summary):
            raise AttawareError("Give one Summary alone, or one document with its options.")
        if summary._origin.model != self.model.fingerprint:
            raise AttawareError("Another model wrote this summary. Explain it with that one.")
        is_split, baseline = summary._origin.is_split(len(summary.source_tokens)), None
        sentences = summary._origin.sentences or ()
        if summary.document:
            encoded = None if is_split else encoded or self.encode(summary.document)
            with quietly():
                document = encoded or summary.document
                baseline = self.summarize(document, method="beam", windows=is_split, safeguards=())
            sentences = sentences or self.cite(document, summary)
        states = Readings(self.tokenizer, summary.document, encoded).states_of(
            summary.source_tokens
        )
        trace = trace_summary(self.model, self.tokenizer, summary, states)
        scores = repeat(None) if trace.attention_scores is None else trace.attention_scores.tolist()
        steps = map(Choice, trace.pieces, trace.log_probabilities.tolist(), scores, trace.attention)
        return Explanation(summary, baseline, list(steps), sentences)

    def _wrote(self, summary: Summary, document: str) -> bool:
        return (summary.document, summary._origin.model) == (document, self.model.fingerprint)

    def _run(
        self,
        documents: Any,
        systems: Sequence[Mapping[str, Any]],
        reference: Any,
        column: str | None,
        batch_size: int | None,
        progress: bool,
    ) -> list[Any]:
        table, rows = _rows_of(finite(documents), column, systems, reference), list[Row]()
        for row in table:
            with blaming(None if table.is_one_document else len(rows)):
                text_of(row, self.model)
            rows.append(row)
        pipeline, steering = self._plan(table, len(rows), systems, reference, batch_size)
        steered: list[Steered] = list(zip(rows, steering, strict=False))
        for number, each in enumerate(steered):
            with blaming(None if table.is_one_document else number):
                pipeline.check(*each)

        results, quiet = {}, table.is_one_document or not truth("progress", progress) or None
        with progress_bar(
            total=len(rows), unit="doc", delay=_PROGRESS_DELAY_SECONDS, disable=quiet
        ) as bar:
            for number, result in pipeline.run(steered):
                results[number] = self._accepted(table, number, result)
                bar.update()
        lists = [[results[n][system] for n in sorted(results)] for system in range(len(systems))]
        _warn_about(max(lists, key=lambda each: sum(bool(summary.warnings) for summary in each)))
        return [each[0] if table.is_one_document else each for each in lists]

    def _plan(
        self,
        table: Rows,
        count: int | None,
        systems: Sequence[Mapping[str, Any]],
        reference: Any,
        batch_size: int | None,
    ) -> tuple[Pipeline, Iterator[Sequence[Mapping[str, Any]]]]:
        """The first document's steering stands for all in the warnings and the batch size."""
        each = (
            steering_for_each({**keywords, "reference": reference}, table.is_one_document, count)
            for keywords in systems
        )
        steering = zip(*each, strict=True)
        first = next(steering) if count != 0 else [{"style": None}] * len(systems)
        usual = [{**keywords, **own} for keywords, own in zip(systems, first, strict=True)]
        usual = [{k: v for k, v in each.items() if k != "reference"} for each in usual]
        parts = self.model, self.tokenizer, self.predictor
        return Pipeline(*parts, usual, batch_size, self.allow_other_model), chain([first], steering)

    def _accepted(
        self, table: Rows, number: int, result: list[Summary] | AttawareError
    ) -> list[Summary]:
        if isinstance(result, AttawareError):
            with blaming(None if table.is_one_document else number):
                raise result
        for summary in result:
            summary._origin.summarizer = weakref.ref(self)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a way to load it again. `Dataset.map` hashes this, not gigabytes of weights."""
        if self._origin is None:
            return object.__new__, (Summarizer,), vars(self)
        return _reload, (self._origin, identity_of(self))

    def __repr__(self) -> str:
        return f"Summarizer({self.model.name!r}, precision={self.precision!r})"


def identity_of(summarizer: Summarizer) -> tuple[str, str | None]:
    predictor = summarizer.predictor
    digest = predictor.digest() if isinstance(predictor, Predictor) else None
    return summarizer.model.identity, digest


def _reload(origin: dict[str, Any], identity: tuple[str, str | None]) -> Summarizer:
    summarizer = Summarizer.from_pretrained(**origin)
    if identity_of(summarizer) != identity and isinstance(summarizer.predictor, Unnamed):
        summarizer.predictor = Predictor.load(FIRST_DEFAULT)  # The default of release 0.1.
        summarizer._origin = origin | {"predictor": FIRST_DEFAULT}
    if identity_of(summarizer) != identity:
        raise AttawareError(
            f"{origin['model']} or its predictor has changed since this Summarizer was pickled. "
            "Load it with `from_pretrained`."
        )
    return summarizer


def _only_row(document: Any) -> Row:
    if is_many(document):
        raise AttawareError("Give one document and one summary. Take several in a loop.")
    [row] = object_rows(document, InputOptions())
    return row


def _sentences_of(summary: Any) -> list[str]:
    if is_many(summary):
        return [checked_text(each, "sentence") for each in listed("sentences", summary)]
    text = summary.text if isinstance(summary, Hypothesis) else summary
    return listed_sentences(checked_text(text, "summary"))


def _rows_of(
    documents: Any, column: str | None, systems: Sequence[Mapping[str, Any]], reference: Any
) -> Rows:
    is_needed = any(needs_reference(options_of(keywords)) for keywords in systems)
    if reference is not None and not is_needed:
        warn("The reference is ignored. Only budget='oracle' reads it.")
    return object_rows(documents, InputOptions(column=column), is_needed and reference is None)


def _warn_about(summaries: Sequence[Summary]) -> None:
    """One warning for the call, however many documents it had."""
    flagged = [(number, each.warnings) for number, each in enumerate(summaries) if each.warnings]
    if flagged:
        number, notes = flagged[0]
        count = f"{len(flagged)} of {len(summaries)} summaries have `.warnings`. Number {number}: "
        warn((count if len(summaries) > 1 else "") + " ".join(notes))
