"""Options, with a method's row and a model's settings, as a `DecodeConfig`."""

import math
from collections.abc import Mapping
from typing import Any, get_args

from attaware_jax.errors import AttawareError
from attaware_jax.methods import METHODS, DecodeConfig, own_settings
from attaware_jax.models.model import Model
from attaware_jax.summarize.options import Options, Safeguard

HEADROOM = 1.2  # A cap that we choose lies this far above the length to reach.
_SAMPLES_FOR_A_BUDGET = 8
_ORACLE = {"beta": 100.0, "gamma": 1.0}
_PAPER = {"no_repeat_ngram_size": 0, "max_length": 152}
_OPTIONAL = ("budget", "beta", "gamma", "weight", "samples")


def resolve(
    options: Options, model: Model, budget: str = "predictor", tuned: Mapping[str, Any] = {}
) -> DecodeConfig:
    """The caller's values win over tuned ones, then the method's, then the checkpoint's."""
    method, positions = METHODS[options.method], model.config.positions
    values = method.base(model.generation) | method.defaults
    if method.uses_budget and budget == "samples":
        values.setdefault("samples", _SAMPLES_FOR_A_BUDGET)
    special = dict(_ORACLE if budget == "oracle" else tuned if options.preset != "paper" else {})
    special |= _PAPER if options.preset == "paper" else {}
    for changes in (special if method.base is own_settings else {}, vars(options)):
        values |= {k: v for k, v in changes.items() if k in values and v is not None}

    for name in ("min_length", "max_length"):
        if (getattr(options, name) or 0) > positions:
            raise AttawareError(
                f"{name} is {values[name]}, but the model has {positions} positions. Lower it."
            )
    if options.max_length is None:
        needed = math.ceil(HEADROOM * (options.min_length or 0))
        values["max_length"] = min(max(values["max_length"], needed), positions)
    values["min_length"] = min(values["min_length"], values["max_length"])
    if values["beams"] == 1:
        values["stopping"] = "finished"  # One beam means greedy search.
    return DecodeConfig(
        **values,
        method=options.method,
        seed=options.seed,
        budget=budget if method.uses_budget else None,
        longest_cap=options.max_length or positions,
        safeguards=safeguards_of(options),
    )


def safeguards_of(options: Options) -> tuple[str, ...]:
    chosen: Any = options.safeguards
    if chosen is None:
        is_ours = METHODS[options.method].base is own_settings and options.preset == "default"
        chosen = set(get_args(Safeguard) if is_ours else ["checks"])
        if options.no_repeat_ngram_size is not None:  # Whoever sets it counts in tokens.
            chosen.discard("spelling")
    return tuple(name for name in get_args(Safeguard) if name in chosen)


def ignored(options: Options, config: DecodeConfig) -> list[str]:
    """The options that the caller set and the method has no use for."""
    unused = [name for name in _OPTIONAL if getattr(options, name) and not getattr(config, name)]
    has_presets = METHODS[options.method].base is own_settings
    unused += ["preset"] * (options.preset != "default" and not has_presets)
    return [name for name in unused if getattr(options, name) != "predictor"]


def needs_reference(options: Options) -> bool:
    return options.budget == "oracle" and METHODS[options.method].uses_budget
