"""The training loop: update, validate, keep the best, checkpoint."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from flax import nnx

from attaware_jax.budgets.networks import Features, SmallNetwork, calibrate
from attaware_jax.budgets.predictor import Predictor
from attaware_jax.cluster import Cluster
from attaware_jax.errors import AttawareError, warn
from attaware_jax.models.padding import length_mask, pad_stack
from attaware_jax.progress import progress_bar
from attaware_jax.training.batches import Batches
from attaware_jax.training.plan import Plan, shuffled
from attaware_jax.training.run_folder import RunFolder
from attaware_jax.training.step import Stepper, Totals, TrainState, add_up, means
from attaware_jax.training.targets import Example, TokenPair

_STEPS_PER_LOG_LINE = 50
_PAIRS_FOR_STATISTICS = 128


def fit(
    start: Predictor,
    plan: Plan,
    optimizer: optax.GradientTransformation | None,
    training: Sequence[TokenPair],
    validation: Sequence[TokenPair],
    batches: Batches,
    run: RunFolder,
    accumulate: int | None,
    callback: Callable[[dict[str, Any]], Any] | None,
) -> dict[str, Any]:
    """Train from `start`, or from the run's last checkpoint. Gives the best validation line."""
    if isinstance(start.network, SmallNetwork) or not plan.is_adapting:
        sample = shuffled(len(training), plan.seed, 0)[:_PAIRS_FOR_STATISTICS]
        _calibrate(start.network, batches.examples([training[i] for i in sample]), plan.is_adapting)
    stepper = Stepper(start.network, plan, optimizer or plan.optimizer())
    is_leader, shown = Cluster.current().is_leader, dict[str, str]()
    first = batches.placement.replicate(jax.tree.map(np.array, stepper.first))
    done, state = run.restore(first)

    def save(state: TrainState) -> None:
        if is_leader:
            weights = jax.tree.map(np.array, (state.params, state.statistics))
            best = start.noted(training=asdict(plan) | {"best": _best(run)})
            best.network = stepper.network(*weights)
            best.save(run.folder)

    if done and not _is_saved(start, run):
        if (step := _best(run)["step"]) == done:
            save(state)
        else:
            warn(f"The predictor of the best step, {step}, is lost, so training starts again.")
            run.start_again()
            done, state = 0, first
    part_size = math.ceil(plan.batch_size / (accumulate or 1))
    if accumulate is None and (memory := batches.spare_memory):
        longest = max(training, key=lambda pair: len(pair.source))
        part_size = stepper.largest_part(
            state, partial(batches.split, [longest]), part_size, memory
        )
    elif accumulate is None and plan.preset == "paper" and batches.placement.is_cpu:
        part_size = 1  # The fastest there, and a whole batch of articles needs some 15 GiB.

    def log(line: dict[str, Any], *names: str) -> None:
        run.log(line)
        shown.update({name: f"{line[name]:.3g}" for name in names})
        bar.set_postfix(shown)
        if callback and is_leader:
            callback(dict(line))

    def validate(step: int, state: TrainState) -> None:
        line = _line(
            step, "validation", stepper.evaluate(state, batches.split(validation, part_size))
        )
        log(line, "overlap", "length_miss")
        if _best(run) is line:
            save(state)

    with progress_bar(
        total=plan.steps, initial=done, desc="Training", unit="step", disable=not is_leader
    ) as bar:
        if done == 0:
            validate(0, state)  # So that adapting can never end worse than it began.
        recent: list[Totals] = []
        for step in range(done + 1, plan.steps + 1):
            pairs = [training[index] for index in plan.batch(step - 1)]
            state, totals = stepper.update(state, batches.split(pairs, part_size))
            recent.append(totals)
            is_checkpoint = step % plan.checkpoint_every == 0 or step == plan.steps
            if is_checkpoint or step % _STEPS_PER_LOG_LINE == 0:
                rate = {} if optimizer else {"learning_rate": float(plan.schedule()(step - 1))}
                log(_line(step, "train", means(add_up(recent)) | rate), "loss")
                recent.clear()
            if is_checkpoint:
                validate(step, state)
                run.checkpoint(step, state)
            bar.update()
    return _best(run)


def _is_saved(like: Predictor, run: RunFolder) -> bool:
    try:
        return Predictor.load(run.folder, network=like.network) is not None
    except AttawareError:
        return False
    finally:
        Cluster.current().wait("looked")  # Before the leader writes it again.


def _line(step: int, split: str, measures: dict[str, float]) -> dict[str, Any]:
    if not math.isfinite(measures["loss"]):
        raise AttawareError(
            f"The {split} loss is {measures['loss']} at step {step}. "
            "Lower the learning rate, or choose the precision float32."
        )
    return {"step": step, "split": split, **measures}


def _best(run: RunFolder) -> dict[str, Any]:
    validations = [line for line in run.metrics if line["split"] == "validation"]
    return min(validations, key=lambda line: line["loss"])


def _calibrate(network: nnx.Module, examples: list[Example], is_adapting: bool) -> None:
    sizes = [len(example.budget) for example in examples]
    states, opening, oracle = (pad_stack(each, max(sizes)) for each in zip(*examples, strict=True))
    arrays: Any = states, opening, length_mask(sizes, max(sizes))
    calibrate(network, Features(*arrays), oracle, is_adapting)
