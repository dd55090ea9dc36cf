"""`train`: pairs in, a predictor's folder out."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import nnx

from attaware_jax import migrations
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.cluster import Cluster
from attaware_jax.data.input import reading_options
from attaware_jax.errors import AttawareError, is_out_of_memory
from attaware_jax.files import cache_folder
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.models.loading import load
from attaware_jax.models.model import Model
from attaware_jax.models.placement import Placement
from attaware_jax.training.batches import Batches
from attaware_jax.training.loop import fit
from attaware_jax.training.options import TrainingOptions
from attaware_jax.training.pairs import digest, hold_out, read_pairs
from attaware_jax.training.plan import Plan
from attaware_jax.training.run_folder import RunFolder, earlier_settings
from attaware_jax.training.targets import TargetCache
from attaware_jax.validation import check_type, check_value, from_keywords

_OTHER = "Give other pairs with --validation, or leave --validation-split out."


@dataclass(frozen=True)
class TrainingResult:
    """The predictor that did best on validation.

    Attributes:
        folder: Pass it to `Summarizer.from_pretrained` as `predictor`.
        step: The step at which it was saved.
        overlap: Its mean Σ min(Ô/Ẑ, O/Z) on validation.
        length_miss: Its mean |Ẑ − Z| there, in tokens.
        bad_rows: How many rows were reported and left out.
        predictor: The module itself, which serves as `predictor` too.
    """

    folder: Path
    step: int
    overlap: float
    length_miss: float
    bad_rows: int
    predictor: Predictor | None = field(default=None, repr=False, compare=False)


def train(
    data: Any,
    output: str | Path,
    *,
    validation: Any = None,
    validation_split: str | None = None,
    model: str | Path | Model = DEFAULT_MODEL,
    precision: Precision | None = None,
    init: str | Path | Predictor | None = None,
    allow_other_model: bool = False,
    cache: str | Path | None = None,
    revision: str | None = None,
    instruction: str | None = None,
    window: int | None = None,
    network: nnx.Module | None = None,
    optimizer: optax.GradientTransformation | None = None,
    pooling: Iterable[Any] | None = None,
    callback: Callable[[dict[str, Any]], Any] | None = None,
    **options: Any,
) -> TrainingResult:
    """Train a budget predictor for a frozen model. The same call resumes an interrupted run.

    Args:
        data: Documents with their summaries: whatever the command line reads, a pandas table,
            a `datasets` object, or an iterable of dicts or of `(document, summary)` pairs.
            With `targets="samples"`, documents alone.
        output: The folder for the predictor, its metrics and its checkpoints.
        validation: Pairs like `data`, which choose the best step. By default a tenth of `data`,
            and at most 500 pairs, are held out.
        validation_split: The split of `validation`, or else of `data`, to validate on.
        model: A hub name, a folder, or a `Model`.
        precision: That of the frozen model. The predictor always trains in float32.
        init: A predictor to adapt, in place of starting from random weights.
        allow_other_model: Accept an `init` made for other weights of the same shapes.
        cache: Where encoder states and targets are kept; `~/.cache/attaware/targets` by default.
        revision: The model's branch, tag or commit on the hub.
        instruction: As for `load`.
        window: As for `load`.
        network: Your own module from `Features` to budgets, in place of the preset's. A copy is
            trained, on the preset's loss.
        optimizer: Your own optax optimiser, in place of the preset's and its schedule.
        pooling: The heads whose attention makes a budget, as `Model.with_pooling` takes them.
        callback: Is given each line of `metrics.jsonl`, as a dict, when it is written.
        **options: `preset`, `targets`, `epochs`, `steps`, `batch_size`, `accumulate`,
            `learning_rate`, `checkpoint_every`, `stream` and `seed`; and those of `rows`.

    Example:
        >>> result = aa.train(pairs, "trained", optimizer=optax.adamw(1e-3), steps=2)
        >>> summarizer = aa.Summarizer.from_pretrained(predictor=result.folder)
    """
    reading, chosen = reading_options(options), from_keywords(TrainingOptions, options)
    if optimizer is not None and chosen.learning_rate is not None:
        raise AttawareError("Your optimizer has its own learning rate. Leave learning_rate out.")
    folder, cache = check_value("output", output, Path), check_value("cache", cache, Path | None)
    check_value("network", network, nnx.Module | None)
    check_value("optimizer", optimizer, optax.GradientTransformation | None)
    check_type("callback", callback, Callable | None, "a function")
    check_type("init", init, str | PathLike | Predictor | None, "a predictor, or its folder")
    if check_value("validation_split", validation_split, str | None) and validation is None:
        _check_splits(data, reading.split, validation_split)
    precision = check_value("precision", precision, Precision | None)
    recorded = earlier_settings(folder)
    precision, chosen = precision or recorded.get("precision"), _resumed(chosen, recorded)
    earlier = Predictor.load(init, network=network) if isinstance(init, str | PathLike) else init
    loading: Any = {
        "revision": revision,
        "instruction": instruction,
        "window": recorded.get("window") if window is None else window,
    }
    frozen, tokenizer = load(model, precision=precision, devices=jax.local_devices(), **loading)
    if (
        instruction is None
        and (told := migrations.training_instruction(recorded, frozen)) is not None
    ):
        tokenizer = tokenizer.with_instruction(told)
    if pooling is not None or earlier:
        frozen = frozen.with_pooling(earlier.pooling if earlier and pooling is None else pooling)
    elif frozen.default_pooling:  # Another machine's rounding may have chosen other heads.
        frozen = frozen.with_pooling(recorded.get("pooling") or frozen.pooling)
    start = _starting_point(frozen, earlier, network, chosen, allow_other_model)
    is_custom = start.architecture.kind == "custom"

    needs_reference = chosen.targets != "samples"
    if (start.ranks and not needs_reference) or (is_custom and chosen.preset == "ranking"):
        raise AttawareError(
            "The preset 'ranking' needs reference summaries and its own network. Choose 'small'."
        )
    read = partial(read_pairs, model=frozen, tokenizer=tokenizer, needs_reference=needs_reference)
    # The paper's preset decodes a text as it is written, and so learns from that.
    normalises = recorded.get("normalises", start.architecture.kind != "paper")
    read = partial(read, with_mentions=start.ranks, normalises=normalises)
    training, bad_rows = read(data, reading)
    if validation is None and validation_split is None:
        training, held_out = hold_out(training, chosen.seed)
    else:
        reading = replace(reading, split=validation_split, limit=None)
        held_out, more = read(data if validation is None else validation, reading)
        bad_rows += more
        if validation is None and digest(held_out[: len(training)]) == digest(training):
            raise AttawareError(f"The split {validation_split!r} is the training data. {_OTHER}")

    preset: Any = (chosen.preset or "small") if is_custom else start.architecture.kind
    plan = Plan.resolve(chosen, preset, len(training), earlier is not None)
    settings = asdict(plan) | {
        "model": frozen.fingerprint,
        "precision": frozen.precision,
        "instruction": tokenizer.instruction,
        "window": frozen.config.positions,
        "pooling": frozen.pooling,
        "network": start.digest() if is_custom else None,
        "optimizer": optimizer and _behaviour(optimizer, nnx.state(start.network, nnx.Param)),
        "normalises": normalises,
        "init": earlier.digest() if earlier else None,
        "training data": digest(training),
        "validation data": digest(held_out),
    }
    settings = migrations.training_settings(recorded, settings, frozen)
    root = cache_folder() / "targets" if cache is None else Path(cache)
    targets = None if chosen.stream else TargetCache(root, frozen)
    batches = Batches(frozen, targets, Placement(jax.devices()))
    with RunFolder(folder, settings, Cluster.current()) as run:
        try:
            batches.fill_cache(held_out + training)
            pairs = training, held_out
            best = fit(start, plan, optimizer, *pairs, batches, run, chosen.accumulate, callback)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise AttawareError(
                "Not enough memory to train. Go on with more parts to a batch, "
                f"such as --accumulate {2 * (chosen.accumulate or 2)}."
            ) from error
    Cluster.current().wait("saved")
    saved = Predictor.load(folder, network=start.network)
    scores = best["step"], best["overlap"], best["length_miss"]
    return TrainingResult(folder, *scores, bad_rows, saved)


def _resumed(options: TrainingOptions, recorded: dict[str, Any]) -> TrainingOptions:
    """What the call does not name is as the record has it, whatever today's default is."""
    names = ["preset", "batch_size", "learning_rate", "checkpoint_every"]
    names += ["steps"] * (options.epochs is None)
    unnamed: Any = {name: recorded.get(name) for name in names if getattr(options, name) is None}
    return replace(options, **unnamed)


def _check_splits(data: Any, split: str | None, validation_split: str | None) -> None:
    """Before the slow loading. Validating on the training data would choose the last step."""
    if not isinstance(data, str | PathLike) or os.path.isfile(data) or data == "-":
        raise AttawareError(f"The input is no data set, so it has no splits. {_OTHER}")
    if split == validation_split:
        raise AttawareError(f"The split {split!r} is the training data. {_OTHER}")


def _starting_point(
    model: Model,
    earlier: Predictor | None,
    network: nnx.Module | None,
    options: TrainingOptions,
    allow_other_model: bool,
) -> Predictor:
    """With weights of its own, so that the caller's stay as they are."""
    if earlier is None:
        chosen = (
            network or options.preset or ("small" if options.targets == "samples" else "ranking")
        )
        start = Predictor.new(model, chosen, rngs=nnx.Rngs(options.seed))
    else:
        earlier.check_fits(model, allow_other_model)
        kind = earlier.architecture.kind
        if kind != "custom" and options.preset not in (None, kind):
            raise AttawareError(
                f"The predictor to adapt has the preset {kind!r}. Leave --preset out."
            )
        start = Predictor.new(model, earlier.network).noted(
            architecture=asdict(earlier.architecture)
        )
    if jax.tree.leaves(nnx.state(start.network, nnx.Any(nnx.RngState, nnx.BatchStat))):
        raise AttawareError(
            "The network has dropout or batch statistics, which `train` does not update. "
            "Leave them out, or train it in a loop of your own with `budget_loss`."
        )
    return jax.tree.map(lambda leaf: leaf, start)


def _behaviour(optimizer: optax.GradientTransformation, params: nnx.State) -> str:
    """A function cannot be recorded, so a resumed run compares the size of its first updates."""
    weights = nnx.to_pure_dict(params)

    def step(state: optax.OptState, gradient: jax.Array) -> tuple[optax.OptState, jax.Array]:
        gradients = jax.tree.map(lambda weight: jnp.full_like(weight, gradient), weights)
        updates, state = optimizer.update(gradients, state, weights)
        return state, optax.tree.norm(updates)

    _, sizes = jax.lax.scan(step, optimizer.init(weights), jnp.array([1.0, -2.0, 4.0]))
    return " ".join(f"{size:.3g}" for size in sizes.tolist())
