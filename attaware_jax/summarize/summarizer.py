"""Text in, `Summary` out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, overload

import jax
import numpy as np

from attaware_jax import forks
from attaware_jax.budgets.predictor import Predictor, default_for
from attaware_jax.checking.sentence import MIN_SHARE, Sentence, doubts
from attaware_jax.checking.verifier import Verifier, verifier_for
from attaware_jax.citing.trace import Trace
from attaware_jax.data.documents import document_at
from attaware_jax.data.encoded_document import EncodedDocument
from attaware_jax.data.input import InputOptions
from attaware_jax.data.objects import finite
from attaware_jax.data.rows import object_rows
from attaware_jax.display.page import Explanation
from attaware_jax.errors import AttawareError, blaming, quietly, warn
from attaware_jax.models.choices import DEFAULT_MODEL, DEFAULT_VERIFIER, Precision
from attaware_jax.models.loading import load
from attaware_jax.models.model import Model
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.ranking.hypothesis import Hypothesis
from attaware_jax.scheduler.encoding import states_of
from attaware_jax.scheduler.scheduler import Wrap
from attaware_jax.selection import read
from attaware_jax.steering.styles import AnyPredictor
from attaware_jax.summarize import calls
from attaware_jax.summarize.explaining import Reader
from attaware_jax.summarize.keywords import Keywords, with_keywords
from attaware_jax.summarize.preparing import text_of
from attaware_jax.summarize.summary import Summary
from attaware_jax.validation import Range, check_type, check_value, listed


class Summarizer:
    """A frozen model with its budget predictor. Use `from_pretrained`, or bring your own parts.

    Documents are split among the devices that hold the model.

    Attributes:
        model: The `Model`, for your own JAX code.
        tokenizer: Its `Tokenizer`.
        predictor: A `Predictor`, or any callable from `(model, source)` to budgets, or None.
        verifier: What checks sentences for `cite`. It is given as for `from_pretrained`.
        decoder: `decoder(model)` gives your own decoder, which then takes every step of every
            search. It has `init_cache` and `step`, as a `Model` does.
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
        verifier: str | Path | Verifier | None = DEFAULT_VERIFIER,
        decoder: Wrap | None = None,
        allow_other_model: bool = False,
    ) -> None:
        check_type("decoder", decoder, Callable | None, "a function of the model")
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
        self.model, self.tokenizer, self.decoder = model, tokenizer, decoder
        self.verifier, self.allow_other_model = verifier_for(verifier), allow_other_model
        self._origin: tuple[dict[str, Any], tuple[Any, ...]] | None = None

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path | Model = DEFAULT_MODEL,
        *,
        predictor: str | Path | AnyPredictor | None = None,
        verifier: str | Path | Verifier | None = DEFAULT_VERIFIER,
        decoder: Wrap | None = None,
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
            model: A hub name, a folder, or a `Model`.
            predictor: A folder, a hub name, a shipped predictor's name, or a module. By default,
                the one that ships for these weights, if there is one.
            verifier: What checks a sentence's support: a T5's name, which is downloaded on first
                use (1 GB by default); a function of passages and sentences; or None, for word
                overlap.
            decoder: As for `Summarizer`.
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
        forks.claim_jax()
        verifier = verifier_for(verifier)
        chosen = Predictor.load(predictor) if isinstance(predictor, str | PathLike) else predictor
        devices = (devices is not None and listed("devices", devices)) or jax.local_devices()
        reading: Any = {"params": params, "instruction": instruction, "window": window}
        parts = load(model, revision=revision, precision=precision, devices=devices, **reading)
        made = cls(
            *parts, chosen, verifier=verifier, decoder=decoder, allow_other_model=allow_other_model
        )
        arguments = {
            "model": model,
            "predictor": predictor,
            "precision": made.precision,
            "revision": made.model.revision,
            **reading,
        }
        made._origin = None if isinstance(model, Model) else (arguments, _parts_of(made))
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
        value for all, or a list with a value or None for each. A list of words in `ban` or
        `force_words` holds for all.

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
        call = calls.Call(self, documents, [options], reference, column)
        return call.run(batch_size, progress)[0]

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
        call = calls.Call(self, documents, [*systems.values()], reference, column)
        found = call.run(batch_size, progress)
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
        return calls.Call(self, documents, [options], reference, column).stream(batch_size)

    def warm_up(self, *, batch_size: int | None = None, **options: Unpack[Keywords]) -> None:
        """Compile what `summarize` needs with these options, before a server's first request.

        Other numbers and texts then compile nothing, unless they raise the length cap. It runs
        made-up documents of every shape, which on a CPU takes minutes: least with `batch_size=1`.

        Example:
            >>> summarizer.warm_up(batch_size=1, length=40)  # doctest: +SKIP
        """
        calls.Call(self, "", [options], None, None).warm_up(batch_size)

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
            tokens, cut, spans = source = read(self.tokenizer, text)
            states = states_of(self.model, self.tokenizer, source)
            encoded.append(EncodedDocument(cut, tokens, states, self.model.identity, text, spans))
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
        return Reader(self.model, self.tokenizer, document).trace(summary, budget, self.predictor)

    def cite(
        self,
        document: str | EncodedDocument,
        summary: str | Hypothesis | Iterable[str],
        *,
        min_share: float = MIN_SHARE,
    ) -> tuple[Sentence, ...]:
        """Sources and support for each sentence of any summary: a person's, a chat model's, ours.

        All of a long document is read, window by window. Doubts are also warnings.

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
        min_share = check_value("min_share", min_share, float, Range(0, 1))
        found = Reader(self.model, self.tokenizer, document).cite(summary, min_share, self.verifier)
        for message in doubts(found):
            warn(message)
        return found

    def explain(
        self,
        summary: Summary | str | Path | EncodedDocument,
        *,
        reference: str | None = None,
        baseline: bool = True,
        check: bool = True,
        title: str | None = None,
        **options: Unpack[Keywords],
    ) -> Explanation[Summary]:
        """A page with a summary, its sources and its weak sentences, and then how it was written.

        Args:
            summary: A `Summary` from this model, or a document to summarise first.
            reference: For a document, as for `summarize`.
            baseline: Whether to run beam search too.
            check: Whether to run the verifier, if it has not run yet.
            title: The document's name on the page. By default a file's own, or its first words.
            **options: For a document, as for `summarize`.

        Example:
            >>> summarizer.explain(text, length=30).save("explanation.html")
        """
        encoded, title = None, check_value("title", title, str | None)
        if isinstance(summary, Path):
            title, summary = title or summary.name, document_at(summary)
        if isinstance(summary, str | EncodedDocument):
            encoded = self.encode(summary) if isinstance(summary, str) else summary
            summary = self.summarize(encoded, reference=reference, **options)
        elif options or reference or not isinstance(summary, Summary):
            raise AttawareError("Give one Summary alone, or one document with its options.")
        if summary._origin.model != self.model.fingerprint:
            raise AttawareError("Another model wrote this summary. Explain it with that one.")
        document = encoded or summary.document
        reader, beam = Reader(self.model, self.tokenizer, document), None
        if check_value("baseline", baseline, bool):
            with quietly():
                beam = self.summarize(document, method="beam", windows=summary.settings["windows"])
        verifier = self.verifier if check_value("check", check, bool) else None
        sentences = summary._origin.sentences or reader.cite(summary, MIN_SHARE, verifier)
        return Explanation(summary, beam, list(reader.steps(summary)), sentences, title=title)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a way to load it again. `Dataset.map` hashes this, not gigabytes of weights."""
        own = {name: vars(self)[name] for name in ("verifier", "decoder", "allow_other_model")}
        if self._origin and self._origin[1] == _parts_of(self):
            return _reload, (self._origin[0] | own, identity_of(self))
        return _restore, (jax.device_get((self.model, self.predictor)), self.tokenizer, own)

    def __repr__(self) -> str:
        return f"Summarizer({self.model.name!r}, precision={self.precision!r})"


def identity_of(summarizer: Summarizer) -> tuple[str, str | None]:
    predictor = summarizer.predictor
    digest = predictor.digest() if isinstance(predictor, Predictor) else None
    return summarizer.model.identity, digest


def _parts_of(summarizer: Summarizer) -> tuple[Any, ...]:
    """It differs once a part is swapped or trained in place."""
    return (
        summarizer.model.generation,
        summarizer.model.pooling,
        summarizer.tokenizer,
        id(summarizer.predictor),
        *identity_of(summarizer),
    )


def _restore(weights: tuple[Model, Any], tokenizer: Tokenizer, own: dict[str, Any]) -> Any:
    if forks.in_a_fork.is_set():
        return forks.Unusable()
    forks.claim_jax()
    placement = Placement(jax.local_devices())
    model, predictor = jax.tree.map(
        lambda leaf: placement.replicate(leaf) if isinstance(leaf, np.ndarray) else leaf, weights
    )
    restored = object.__new__(Summarizer)
    vars(restored).update(own, model=model, tokenizer=tokenizer, predictor=predictor, _origin=None)
    return restored


def _reload(origin: dict[str, Any], identity: tuple[str, str | None]) -> Any:
    if forks.in_a_fork.is_set():
        return forks.Unusable()
    summarizer = Summarizer.from_pretrained(**origin)
    if identity_of(summarizer) != identity:
        raise AttawareError(
            f"{origin['model']} or its predictor has changed since this Summarizer was pickled. "
            "Load it with `from_pretrained`."
        )
    return summarizer
