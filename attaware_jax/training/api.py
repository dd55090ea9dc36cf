"""`train`: pairs in, a predictor's folder out."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import jax
from flax import nnx

from attaware_jax.budgets.predictor import Predictor, architecture_for
from attaware_jax.cluster import Cluster
from attaware_jax.data.input import reading_options
from attaware_jax.errors import AttawareError, is_out_of_memory
from attaware_jax.files import cache_folder
from attaware_jax.models.placement import Placement
from attaware_jax.models.pretrained import Pretrained, load_pretrained
from attaware_jax.options import DEFAULT_MODEL, Precision
from attaware_jax.training.batches import Batches
from attaware_jax.training.loop import fit
from attaware_jax.training.options import TrainingOptions
from attaware_jax.training.pairs import digest, hold_out, read_pairs
from attaware_jax.training.plan import Plan
from attaware_jax.training.run_folder import RunFolder, earlier_settings
from attaware_jax.training.targets import TargetCache
from attaware_jax.validation import from_keywords


@dataclass(frozen=True)
class TrainingResult:
    """The predictor that did best on validation.

    Attributes:
        folder: Pass it to `Summarizer.from_pretrained` as `predictor`.
        step: The step at which it was saved.
        overlap: Its mean Σ min(Ô/Ẑ, O/Z) on validation.
        length_miss: Its mean |Ẑ − Z| there, in tokens.
        bad_rows: How many rows were reported and left out.
    """

    folder: Path
    step: int
    overlap: float
    length_miss: float
    bad_rows: int


def train(
    data: Any,
    output: str | Path,
    *,
    validation: Any = None,
    validation_split: str | None = None,
    model: str | Path = DEFAULT_MODEL,
    precision: Precision | None = None,
    init: str | Path | None = None,
    allow_other_model: bool = False,
    cache: str | Path | None = None,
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
        model: A hub name or a folder.
        precision: That of the frozen model. The predictor always trains in float32.
        init: A predictor to adapt, in place of starting from random weights.
        allow_other_model: Accept an `init` made for other weights of the same shapes.
        cache: Where encoder states and targets are kept; `~/.cache/attaware/targets` by default.
        **options: `preset`, `targets`, `epochs`, `steps`, `batch_size`, `accumulate`,
            `learning_rate`, `checkpoint_every`, `stream` and `seed`; and for reading, `column`,
            `reference_column`, `format`, `encoding`, `config`, `split` and `limit`.
    """
    reading, chosen = reading_options(options), from_keywords(TrainingOptions, options)
    folder = Path(output).expanduser()
    precision = precision or earlier_settings(folder).get("precision")
    earlier = None if init is None else Predictor.load(init)
    pretrained = load_pretrained(model, precision)
    start = _starting_point(pretrained, earlier, chosen, allow_other_model)

    read = partial(read_pairs, pretrained=pretrained, needs_reference=chosen.targets != "samples")
    training, bad_rows = read(data, reading)
    if validation is None and validation_split is None:
        training, held_out = hold_out(training, chosen.seed)
    else:
        reading = replace(reading, split=validation_split, limit=None)
        held_out, more = read(data if validation is None else validation, reading)
        bad_rows += more

    plan = Plan.resolve(chosen, start.architecture.kind, len(training), earlier is not None)
    settings = asdict(plan) | {
        "model": pretrained.fingerprint,
        "precision": pretrained.precision,
        "init": earlier.digest() if earlier else None,
        "training data": digest(training),
        "validation data": digest(held_out),
    }
    root = cache_folder() / "targets" if cache is None else Path(cache).expanduser()
    targets = None if chosen.stream else TargetCache(root, pretrained)
    batches = Batches(pretrained, targets, Placement(jax.devices()))
    with RunFolder(folder, settings, Cluster.current()) as run:
        try:
            batches.fill_cache(held_out + training)
            best = fit(start, plan, training, held_out, batches, run, chosen.accumulate)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise AttawareError(
                f"Not enough memory to train. Go on with --accumulate {2 * chosen.accumulate}."
            ) from error
    return TrainingResult(folder, best["step"], best["overlap"], best["length_miss"], bad_rows)


def _starting_point(
    pretrained: Pretrained,
    earlier: Predictor | None,
    options: TrainingOptions,
    allow_other_model: bool,
) -> Predictor:
    if earlier is None:
        architecture = architecture_for(pretrained, options.preset or "small")
        network = architecture.build(nnx.Rngs(options.seed))
    else:
        earlier.check_fits(pretrained, allow_other_model)
        architecture, network = earlier.architecture, earlier.network
        if options.preset not in (None, architecture.kind):
            raise AttawareError(
                f"The predictor to adapt has the preset {architecture.kind!r}. Leave --preset out."
            )
    return Predictor(architecture, network, pretrained.name, pretrained.fingerprint)
