"""Text in, `Summary` out."""

import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from attaware_jax.budgets.predictor import Predictor
from attaware_jax.budgets.styles import Styles
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import Documents
from attaware_jax.display.page import Explanation
from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.methods.engine import Engine
from attaware_jax.methods.schedule import default_batch_size
from attaware_jax.models.batching import encode_one
from attaware_jax.models.pretrained import Pretrained, load_pretrained
from attaware_jax.options import DEFAULT_MODEL, Options, Precision
from attaware_jax.pipeline.arguments import split_arguments
from attaware_jax.pipeline.retrace import retrace
from attaware_jax.pipeline.stream import Pipeline, Request
from attaware_jax.pipeline.system import System, Wishes
from attaware_jax.progress import progress_bar
from attaware_jax.summary import EncodedDocument, Summary
from attaware_jax.validation import check_value

_PROGRESS_DELAY_SECONDS = 3


class Summarizer:
    """A frozen encoder-decoder with its budget predictor. Make one with `from_pretrained`."""

    def __init__(
        self, pretrained: Pretrained, predictor: Predictor | None, origin: dict[str, Any]
    ) -> None:
        self._pretrained = pretrained
        self._predictor = predictor
        self._origin = origin
        self._styles = Styles(pretrained, predictor, origin["allow_other_model"])

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path = DEFAULT_MODEL,
        *,
        predictor: str | Path | None = None,
        allow_other_model: bool = False,
        precision: Precision | None = None,
        params: Mapping[str, Any] | None = None,
        devices: Sequence[Any] | None = None,
    ) -> "Summarizer":
        """Load a transformers checkpoint.

        Args:
            model: A hub name or a folder.
            predictor: A folder, a hub name or a shipped predictor's name. By default, the one
                that ships for these weights, if there is one.
            allow_other_model: Accept a predictor made for other weights of the same shapes.
            precision: By default float32 on a CPU, and half precision on an accelerator.
            params: The parameters of a Flax model from transformers 4, in place of the saved ones.
            devices: The JAX devices to split batches among; by default all of this process's.
        """
        chosen = None if predictor is None else Predictor.load(predictor)
        pretrained = load_pretrained(model, precision, params, devices)
        if chosen:
            chosen.check_fits(pretrained, allow_other_model)
        origin = {
            "model": model,
            "predictor": predictor,
            "allow_other_model": allow_other_model,
            "precision": pretrained.precision,
            "params": params,
        }
        return cls(pretrained, chosen or Predictor.default_for(pretrained), origin)

    @property
    def precision(self) -> Precision:
        """The precision in use."""
        return self._pretrained.precision

    @overload
    def summarize(self, documents: str | EncodedDocument, **options: Any) -> Summary: ...

    @overload
    def summarize(self, documents: Mapping[str, Any], **options: Any) -> Any: ...

    @overload
    def summarize(self, documents: Iterable[Any], **options: Any) -> list[Summary]: ...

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

        With many documents, `length`, `focus`, `avoid` and `style` take one value for all, or a
        list with a value or None for each.

        Args:
            documents: A text or an `EncodedDocument`; or a list, iterator, pandas column or
                table, `datasets` object or `Dataset.map` batch of them.
            reference: The oracle's reference summary for each document. A table's own summary
                column serves by default.
            column: The column that holds the documents, if its name is not a usual one.
            batch_size: How many documents are searched at once; by default, what suits the device.
            progress: Show a progress bar once a list has taken a few seconds.
            **options: Those below, and the manual's other decoding options.

        Keyword Args:
            method (str): "attention", "beam", "consensus", or one of the paper's baselines.
            budget (str | array): "predictor", "samples", "oracle", or your own array for each
                document, with one value for each source token.
            length (int): The length to aim for, in `length_unit`: "tokens" or "words".
            focus (str | tuple | list): What to bring in: a phrase, which stands for the sentences
                that hold it; a `(start, end)` span of characters; or a list of them.
            avoid (str | tuple | list): What to leave out, likewise.
            style (str | dict): A shipped predictor's name or a predictor's folder, or a dict of
                them with weights to blend by.
            windows (bool): Summarise all of a long document instead of cutting it.
            reward (Callable): `reward(T, Z)` on arrays, in place of the paper's length reward.
            scorer (Callable): Makes your own `attaware_jax.search.Scorer` from the budgets.

        Raises:
            AttawareError: Before any decoding, if a document or an option is unusable.
        """
        return self._run(documents, [options], reference, column, batch_size, progress)[0]

    def compare(
        self,
        documents: Any,
        systems: Mapping[Any, Mapping[str, Any]],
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
        """
        is_right = isinstance(systems, Mapping) and systems
        if not is_right or not all(isinstance(each, Mapping) for each in systems.values()):
            raise AttawareError("Give the systems as a dict, such as {'short': {'length': 30}}.")
        found = self._run(documents, [*systems.values()], reference, column, batch_size, progress)
        return dict(zip(systems, found, strict=True))

    def encode(self, documents: Any, *, column: str | None = None) -> Any:
        """Run the encoder once, for as many calls of `summarize` as follow.

        Takes documents as `summarize` does, and gives an `EncodedDocument` or a list of them.
        """
        pretrained, found = self._pretrained, Documents.of(documents, column)
        texts = found.checked(lambda text: checked_text(text, "document"), found.texts)
        encoded = []
        for text in texts:
            tokens, cut, spans = pretrained.tokenizer.source(text, pretrained.positions)
            states = encode_one(pretrained, tokens)
            encoded.append(EncodedDocument(cut, tokens, states, pretrained.identity, text, spans))
        return encoded[0] if found.is_single else encoded

    def explain(self, summary: Summary | str | EncodedDocument, **options: Any) -> Explanation:
        """Show what each word of a summary attended to, beside beam search's summary.

        Args:
            summary: A `Summary` from this model, or a document to summarise first.
            **options: For a document, those of `summarize`.
        """
        encoded = None
        if isinstance(summary, str | EncodedDocument):
            encoded = self.encode(summary) if isinstance(summary, str) else summary
            summary = self.summarize(encoded, **options)
        elif options or not isinstance(summary, Summary):
            raise AttawareError("Give one Summary alone, or one document with its options.")
        if summary._origin.model != self._pretrained.fingerprint:
            raise AttawareError("Another model wrote this summary. Explain it with that one.")
        is_split = summary._origin.passes[0].source != slice(0, len(summary.source_tokens))
        baseline = None
        if summary.document:
            encoded = None if is_split else encoded or self.encode(summary.document)
            with warnings.catch_warnings(action="ignore", category=AttawareWarning):
                document = encoded or summary.document
                baseline = self.summarize(document, method="beam", windows=is_split)
        return Explanation(summary, baseline, retrace(self._pretrained, summary, encoded))

    def _run(
        self,
        documents: Any,
        systems: Sequence[Mapping[str, Any]],
        reference: Any,
        column: str | None,
        batch_size: int | None,
        progress: bool,
    ) -> list[Any]:
        found, arguments = split_arguments(documents, column, reference, systems)
        made = []
        for options, wishes, plug_ins in arguments:
            made.append(self._system(options, wishes[0] if wishes else Wishes(), **plug_ins))
        pipeline = self._pipeline(made, batch_size)
        by_document = zip(*(wishes for _, wishes, _ in arguments), strict=True)
        requests = list(map(Request, found.texts, by_document))
        found.checked(pipeline.check, requests)

        results = {}
        quiet = found.is_single or not progress or None
        bar = progress_bar(
            total=len(requests), unit="doc", delay=_PROGRESS_DELAY_SECONDS, disable=quiet
        )
        with bar:
            for number, result in pipeline.stream(requests):
                if isinstance(result, AttawareError):
                    raise found.blame(number, result)
                for summary in result:
                    summary._origin.explain = weakref.WeakMethod(self.explain)
                results[number] = result
                bar.update()
        lists = [[results[n][system] for n in range(len(requests))] for system in range(len(made))]
        _warn_about(max(lists, key=lambda each: sum(bool(summary.warnings) for summary in each)))
        return [each[0] if found.is_single else each for each in lists]

    def _system(self, options: Options, usual: Wishes, **plug_ins: Any) -> System:
        return System(self._pretrained, self._styles, options, usual, **plug_ins)

    def _pipeline(self, systems: Sequence[System], batch_size: int | None) -> Pipeline:
        if batch_size is None:
            batch_size = default_batch_size(self._pretrained, [each.recipe for each in systems])
        batch_size = check_value("batch_size", batch_size, int, minimum=1)
        return Pipeline(Engine(self._pretrained, batch_size), systems)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a way to load it again. `Dataset.map` hashes this, not gigabytes of weights."""
        return _reload, (self._origin, self._identity())

    def _identity(self) -> tuple[str, str | None]:
        return self._pretrained.identity, self._predictor.digest() if self._predictor else None

    def __repr__(self) -> str:
        return f"Summarizer({self._pretrained.name!r}, precision={self.precision!r})"


def _reload(origin: dict[str, Any], identity: tuple[str, str | None]) -> Summarizer:
    summarizer = Summarizer.from_pretrained(**origin)
    if summarizer._identity() != identity:
        raise AttawareError(
            f"{origin['model']} or its predictor has changed since this Summarizer was pickled. "
            "Load it with `from_pretrained`."
        )
    return summarizer


def _warn_about(summaries: Sequence[Summary]) -> None:
    """One warning for the call, however many documents it had."""
    flagged = [(number, each.warnings) for number, each in enumerate(summaries) if each.warnings]
    if flagged:
        number, notes = flagged[0]
        count = f"{len(flagged)} of {len(summaries)} summaries have `.warnings`. Number {number}: "
        message = (count if len(summaries) > 1 else "") + " ".join(notes)
        warnings.warn(message, AttawareWarning, stacklevel=4)
