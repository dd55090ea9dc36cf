"""From a row and the user's keywords to a request, with every check on the way."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from attaware_jax.budgets.predictor import Predictor
from attaware_jax.data.limits import checked_text
from attaware_jax.data.rows import Row
from attaware_jax.errors import AttawareError, warn
from attaware_jax.forks import claim_jax
from attaware_jax.methods.table import Method, resolve
from attaware_jax.models.model import Model
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.steering.request import Request
from attaware_jax.steering.styles import AnyPredictor, Blend, blend
from attaware_jax.summarize.keywords import options_of
from attaware_jax.text.prose import Prose
from attaware_jax.text.words import has_word
from attaware_jax.validation import check_type, check_value

_STRONGEST_FOCUS = 2

# A tokenizer's table of token kinds takes a second to make.
_instructed = lru_cache(maxsize=4)(Tokenizer.with_instruction)


class System:
    """What one set of keywords asks of every document. It warns of what will have no effect.

    `usual` is its request for a typical document, with no text yet.
    """

    def __init__(
        self, summarizer: Any, keywords: Mapping[str, Any], steering: Mapping[str, Any]
    ) -> None:
        claim_jax()
        self._model: Model = summarizer.model
        self._fingerprint, self.decoder = self._model.fingerprint, summarizer.decoder
        tokenizer, predictor = summarizer.tokenizer, summarizer.predictor
        self._allow_other_model, self._verifier = summarizer.allow_other_model, summarizer.verifier
        if isinstance(predictor, Predictor):  # The weights may have changed since they met.
            predictor.check_fits(self._model, self._allow_other_model)
        self._default: Blend = () if predictor is None else ((predictor, 1.0),)
        self._method, self._options = options_of(keywords)
        given = {k: v for k, v in keywords.items() if v is not None and k not in steering}
        for name in given.keys() & {"selector", "ranker", "reward", "scorer", "constraints"}:
            kinds = (Callable, list, tuple) if name == "constraints" else Callable
            check_type(name, given[name], kinds, "a function")
        own = {name: value for name, value in self._method.named().items() if name != "budget"}
        self._named = own | given | self._options.named()
        if check_value("instruction", given.get("instruction"), str | None) is not None:
            tokenizer = _instructed(tokenizer, given["instruction"])
        self._tokenizer = tokenizer
        self._nothing = tokenizer.prose(""), tokenizer.tokenize("")
        self.usual = self._request(steering)
        self._is_unsteered = all(each is None for each in steering.values())
        self._warn(self.usual)

    def check(self, row: Row, steering: Mapping[str, Any]) -> str | None:
        """Raises what can be known without tokenising. Gives the reference, if one is needed."""
        if not has_word(text_of(row, self._model)):
            raise AttawareError("The document has no letter or digit. Fill it in or leave it out.")
        if self.usual.method.budget != "oracle" or steering.get("budget") is not None:
            return None
        if "reference" not in steering and row.error:
            raise row.error
        return checked_text(steering.get("reference", row.reference), "reference")

    def request(self, row: Row, steering: Mapping[str, Any]) -> Request:
        """For one document, not yet steered."""
        if (reference := self.check(row, steering)) is not None:
            # Here, so that a token without an embedding is this row's fault.
            self._tokenizer.targets(reference)
        is_usual = self._is_unsteered and all(each is None for each in steering.values())
        request = self.usual if is_usual else self._request(steering)
        tokenizer, prose = self._tokenizer, self._tokenizer.prose(row.document or "")
        if request.method.normalises:
            source = tokenizer.read(prose)
        else:
            written = Prose.as_written(prose.original)
            source = tokenizer.tokenize(written.text)
            source = source._replace(spans=written.to_original(source.spans))
        return replace(
            request, prose=prose, source=source, encoded=row.encoded, reference=reference
        )

    def _request(self, steering: Mapping[str, Any]) -> Request:
        named = self._named | {k: v for k, v in steering.items() if v is not None}
        styles = self._default
        if "style" in named:
            styles = blend(named["style"], self._model, self._allow_other_model)
        method = self._resolved(named, styles[0][0] if styles else None)
        parts = self._model, self._fingerprint, self._tokenizer, self._verifier, self._options
        return Request(*parts, named, method, styles, *self._nothing)

    def _resolved(self, named: Mapping[str, Any], predictor: AnyPredictor | None) -> Method:
        is_given = not isinstance(named.get("budget", ""), str)
        named = {**named, "budget": "predictor"} if is_given else named
        method = resolve(
            self._method, named, self._model, predictor, self._options.preset == "paper"
        )
        if method.budget == "predictor" and predictor is None and not is_given:
            raise AttawareError(
                f"No predictor ships for {self._model.name}. Train one with `attaware train` "
                "and pass it as the predictor, or choose the budget 'samples'."
            )
        return method

    def _warn(self, request: Request) -> None:
        options, method, named = request.options, request.method, request.named
        is_used = {name: getattr(method, name) is not None for name in options.named()}
        is_used |= dict.fromkeys(("style", "reward"), method.budget is not None)
        is_used["budget"] = method.budget is not None or options.budget == "predictor"
        is_used["scorer"] = method.scorer is not None
        is_used["preset"] = options.preset == "default" or not method.from_checkpoint
        if unused := [name for name, used in is_used.items() if name in named and not used]:
            warn(f"With these settings, the method ignores {', '.join(unused)}.")
        if options.avoid_strength > 1:
            warn("avoid_strength has its whole effect at 1, and more does nothing.")
        if options.focus_strength > _STRONGEST_FOCUS:
            warn(f"A focus_strength above {_STRONGEST_FOCUS} garbles the text.")
        if method.budget == "samples" != (options.budget or self._method.budget):
            warn(
                f"No predictor ships for {self._model.name}, so budgets come from its own samples, "
                "which is slower. Train one with `attaware train`, or choose the budget 'samples'."
            )


def text_of(row: Row, model: Model) -> str:
    if row.document is None:
        raise row.error or AttawareError("The document is missing. Fill it in or leave it out.")
    if row.encoded and row.encoded.encoder != model.identity:
        raise AttawareError("Another model or precision encoded this. Encode it again.")
    return row.document
