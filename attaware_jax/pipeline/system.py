"""One way to decode, which checks what is asked for each document and turns it into a task."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from attaware_jax.budgets.edits import Emphasis, content, covered
from attaware_jax.budgets.given import checked_budget
from attaware_jax.budgets.oracle import decoder_inputs
from attaware_jax.budgets.styles import Blend, Styles
from attaware_jax.data.limits import checked_text
from attaware_jax.errors import AttawareError, AttawareWarning
from attaware_jax.methods.group import Task
from attaware_jax.methods.recipe import Recipe
from attaware_jax.methods.sentences import cues_for
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.tokenizer import Source
from attaware_jax.options import Options
from attaware_jax.text.phrases import find_spans
from attaware_jax.text.sentences import Span
from attaware_jax.validation import check_value

ALL_AVOIDED = "All of the document is avoided. Avoid a shorter span."
NO_FOCUS_LEFT = "The focus is avoided too, or is blank. Change one of them."


class Wishes(NamedTuple):
    """What may differ from one document to the next, as the user gave it."""

    reference: Any = None
    budget: Any = None
    length: Any = None
    focus: Any = None
    avoid: Any = None
    style: Any = None


class Order(NamedTuple):
    """Wishes that have been checked against their text."""

    reference: str | None
    budget: Any
    length: int | None
    focus: list[Span]
    avoid: list[Span]
    styles: Blend

    @property
    def depends_on_tokens(self) -> bool:
        return self.budget is not None or bool(self.length or self.focus or self.avoid)


class System:
    """`usual` are a typical document's wishes, which decide the warnings and the batch size."""

    def __init__(
        self,
        pretrained: Pretrained,
        styles: Styles,
        options: Options,
        usual: Wishes,
        **plug_ins: Callable[..., Any] | None,
    ) -> None:
        for name, plug_in in plug_ins.items():
            if plug_in is not None and not callable(plug_in):
                raise AttawareError(f"{name} is of type {type(plug_in).__name__}. Give a function.")
        self.options = options
        self._pretrained = pretrained
        self._styles = styles
        self._plug_ins: dict[str, Any] = plug_ins
        self._usual_styles = styles.blend(usual.style)
        self.recipe = recipe = self._recipe(self._usual_styles, usual.budget is not None, False)
        unused = recipe.ignored(options)
        unused += ["style"] * (usual.style is not None and recipe.budget != "predictor")
        unused += ["budget"] * (usual.budget is not None and recipe.budget is None)
        unused += ["reward"] * (recipe.reward is not None and recipe.budget is None)
        unused += ["scorer"] * (recipe.scorer is not None and not recipe.searches)
        if unused:
            _warn(f"With these settings, {options.method!r} ignores {', '.join(unused)}.")
        if recipe.budget == "samples" and options.budget is None:
            _warn(
                f"No predictor ships for {pretrained.name}, so budgets come from its own samples, "
                "which is slower. Train one with `attaware train`, or choose the budget 'samples'."
            )

    def settings(self) -> dict[str, Any]:
        """Everything that decides the results, besides the documents and their wishes."""
        generation, options = self._pretrained.generation, asdict(self.options)
        steering = ("length_unit", "focus_strength", "avoid_strength", "windows")
        styles = self._usual_styles if self.recipe.budget == "predictor" else ()
        by_document = ("length", "has_focus", "reward", "scorer")
        recipe = {k: v for k, v in asdict(self.recipe).items() if k not in by_document}
        return (recipe | {name: options[name] for name in steering}) | {
            "model": self._pretrained.fingerprint,
            "precision": self._pretrained.precision,
            "forced_tokens": [generation.forced_bos_token_id, generation.forced_eos_token_id],
            "prefix": generation.prefix,
            "predictor": " ".join(predictor.digest() for predictor, _ in styles) or None,
        }

    def order(self, text: str, wishes: Wishes) -> Order:
        reads_reference = self.options.needs_reference and wishes.budget is None
        has_length = wishes.length is not None
        focus = find_spans(text, wishes.focus, "focus")
        avoid = find_spans(text, wishes.avoid, "avoid")
        return Order(
            reference=checked_text(wishes.reference, "reference") if reads_reference else None,
            budget=wishes.budget,
            length=check_value("length", wishes.length, int, minimum=1) if has_length else None,
            focus=focus if self.options.focus_strength else [],
            avoid=avoid if self.options.avoid_strength else [],
            styles=self._styles.blend(wishes.style),
        )

    def task(self, text: str, source: Source, order: Order) -> Task:
        """For the tokens of `source`, which are the whole document or its first window."""
        task = self.window_task(text, source, order)
        if task.emphasis and task.emphasis.hides_all:
            raise AttawareError(ALL_AVOIDED)
        if order.focus and task.emphasis and not task.emphasis.focus.any():
            if source.cut and min(order.focus)[0] >= source.spans.max():
                raise AttawareError(
                    "The focus lies in the part of the document that is cut. "
                    "Pass windows=True (--windows) to read all of it."
                )
            raise AttawareError(NO_FOCUS_LEFT)
        if order.length is None:
            return task
        return self.aimed(task, self.tokens_asked(text, source.spans, order.length))

    def window_task(self, text: str, source: Source, order: Order) -> Task:
        emphasis = cues = budget = reference = None
        if order.focus or order.avoid:
            avoid = covered(source.spans, order.avoid)
            focus = covered(source.spans, order.focus) & ~avoid
            strengths = self.options.focus_strength, self.options.avoid_strength
            emphasis = Emphasis(focus, avoid, content(text, source.spans), *strengths)
        if order.budget is not None:
            budget = checked_budget(order.budget, len(source.tokens))
        if order.reference is not None:
            reference = decoder_inputs(self._pretrained, order.reference)
        if emphasis and emphasis.focus.any():
            cues = cues_for(self._pretrained.tokenizer, text, source, emphasis)
        recipe = self._recipe(order.styles, budget is not None, has_focus=cues is not None)
        return Task(recipe, order.styles, reference, budget, emphasis, cues)

    def tokens_asked(self, text: str, spans: Int[np.ndarray, "source 2"], length: int) -> float:
        """Words are converted at the document's own rate, and then the special tokens added."""
        if self.options.length_unit == "tokens":
            return length
        words = max(len(text[: spans.max()].split()), 1)
        rate = (spans[:, 1] > 0).sum() / words
        return float(length * rate) + len(self._pretrained.generation.forced_inputs)

    def aimed(self, task: Task, tokens: float) -> Task:
        lowest, cap = self.options.min_length or 0, task.recipe.longest_cap
        if not lowest <= tokens < cap:
            raise AttawareError(
                f"length asks for {tokens:.0f} tokens, but min_length, max_length and the model "
                f"allow {lowest} to {cap - 1}. Change one of them."
            )
        return task._replace(recipe=task.recipe.aimed_at(tokens, lowest))

    def _recipe(self, styles: Blend, budget_is_given: bool, has_focus: bool) -> Recipe:
        budget = self.options.budget or ("predictor" if styles else "samples")
        recipe = Recipe.resolve(
            self.options,
            self._pretrained,
            budget="given" if budget_is_given else budget,
            tuned=styles[0][0].decoding if styles else None,
            has_focus=has_focus,
        )
        if recipe.budget == "predictor" and not styles:
            raise AttawareError(
                f"No predictor ships for {self._pretrained.name}. Train one with `attaware train` "
                "and pass it as the predictor, or choose the budget 'samples'."
            )
        return replace(recipe, **self._plug_ins)


def _warn(message: str) -> None:
    warnings.warn(message, AttawareWarning, stacklevel=6)
