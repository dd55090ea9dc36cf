"""Text in, `Summary` out."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
from tqdm.auto import tqdm

from attaware_jax.budgets.predictor import Predictor
from attaware_jax.data.limits import checked_text
from attaware_jax.data.objects import Documents, one_for_each
from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.methods.engine import Engine
from attaware_jax.methods.recipe import Recipe
from attaware_jax.models.batching import encode
from attaware_jax.models.pretrained import Pretrained, load_pretrained
from attaware_jax.options import DEFAULT_MODEL, Options, Precision
from attaware_jax.pipeline import Pipeline, Request
from attaware_jax.summary import EncodedDocument, Summary
from attaware_jax.validation import check_value, from_keywords

_PROGRESS_DELAY_SECONDS = 3


class Summarizer:
    """A frozen encoder-decoder with its budget predictor. Make one with `from_pretrained`."""

    def __init__(
        self, pretrained: Pretrained, predictor: Predictor | None, origin: dict[str, Any]
    ) -> None:
        self._pretrained = pretrained
        self._predictor = predictor
        self._origin = origin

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
            params: The parameters of a FlaxBart from transformers 4, in place of the saved ones.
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
        budget: Any = "predictor",
        reference: str | Iterable[str] | None = None,
        column: str | None = None,
        batch_size: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Any:
        """Summarise one document, or many; many give a list in the same order.

        Args:
            documents: A text or an `EncodedDocument`; or a list, iterator, pandas column or
                table, `datasets` object or `Dataset.map` batch of them.
            budget: "predictor", "oracle", or your own array for each document, with one value
                for each source token.
            reference: The oracle's reference summary for each document. A table's own summary
                column serves by default.
            column: The column that holds the documents, if its name is not a usual one.
            batch_size: How many documents are searched at once; by default, what suits the device.
            progress: Show a progress bar once a list has taken a few seconds.
            **options: `method`, `preset`, `beams`, `beta`, `gamma`, `min_length`, `max_length`,
                `length_penalty`, `no_repeat_ngram_size`, `ban_bos` and `stopping`.

        Raises:
            AttawareError: Before any decoding, if a document or an option is unusable.
        """
        is_named = isinstance(budget, str)
        settings = from_keywords(Options, options | ({"budget": budget} if is_named else {}))
        pipeline = self._pipeline(settings, batch_size, budget_is_given=not is_named)
        needs_reference = pipeline.engine.recipe.budget == "oracle"
        if reference is not None and not needs_reference:
            message = "The reference is ignored. Only budget='oracle' reads it."
            warnings.warn(message, AttawareWarning, stacklevel=2)
        found = Documents.of(documents, column, reference, needs_reference)
        budgets = one_for_each(None if is_named else budget, found, "budget")
        requests = list(map(Request, found.texts, found.references, budgets))
        found.checked(pipeline.check, requests)

        results = {}
        quiet = found.is_single or not progress or None
        bar = tqdm(total=len(requests), unit="doc", delay=_PROGRESS_DELAY_SECONDS, disable=quiet)
        with bar:
            for number, result in pipeline.stream(requests):
                if isinstance(result, AttawareError):
                    raise found.blame(number, result)
                results[number] = result
                bar.update()
        summaries = [results[number] for number in range(len(requests))]
        _warn_about(summaries)
        return summaries[0] if found.is_single else summaries

    def encode(self, documents: Any, *, column: str | None = None) -> Any:
        """Run the encoder once, for as many calls of `summarize` as follow.

        Takes documents as `summarize` does, and gives an `EncodedDocument` or a list of them.
        """
        pretrained, found = self._pretrained, Documents.of(documents, column)
        texts = found.checked(lambda text: checked_text(text, "document"), found.texts)
        encoded = []
        for text in texts:
            tokens, cut = pretrained.tokenizer.source(text, pretrained.positions)
            states = np.array(encode(pretrained, pretrained.placement.fill([tokens]))[0])
            encoded.append(EncodedDocument(cut, tokens, states[: len(tokens)], pretrained.identity))
        return encoded[0] if found.is_single else encoded

    def _pipeline(
        self, options: Options, batch_size: int | None, budget_is_given: bool = False
    ) -> Pipeline:
        if batch_size is not None:
            batch_size = check_value("batch_size", batch_size, int, minimum=1)
        pretrained = self._pretrained
        recipe = Recipe.resolve(
            options, pretrained.generation, pretrained.positions, budget_is_given
        )
        return Pipeline(Engine(pretrained, recipe, self._predictor, batch_size))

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


def _warn_about(summaries: list[Summary]) -> None:
    """One warning for the call, however many documents it had."""
    flagged = [(number, each.warnings) for number, each in enumerate(summaries) if each.warnings]
    if flagged:
        number, notes = flagged[0]
        count = f"{len(flagged)} of {len(summaries)} summaries have `.warnings`. Number {number}: "
        message = (count if len(summaries) > 1 else "") + " ".join(notes)
        warnings.warn(message, AttawareWarning, stacklevel=3)
