import json
import shutil
import warnings

import jax
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from attaware_jax import AttawareError, AttawareWarning, Summarizer, train
from attaware_jax.budgets import losses
from attaware_jax.training import batches
from attaware_jax.training.options import TrainingOptions
from attaware_jax.training.plan import Plan
from attaware_jax.training.step import Stepper
from tests import texts
from tests.plain import PLAIN

PAIRS = texts.pairs(24, seed=1)


@pytest.fixture(scope="module")
def fit(model):
    usual = {"model": model, "precision": "float32", "validation": texts.PAIRS, "epochs": 4}
    return lambda output, data=PAIRS, **options: train(data, output, **usual | options)


@pytest.fixture(scope="module")
def heard():
    return []


@pytest.fixture(scope="module")
def unbroken(fit, heard, tmp_path_factory):
    return fit(tmp_path_factory.mktemp("unbroken"), callback=heard.append)


def metrics(folder, split):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if line["split"] == split]


def assert_same_weights(found, expected, tolerance):
    found, expected = (
        load_file(each.folder / "predictor.safetensors") for each in (found, expected)
    )
    for name, weights in expected.items():
        np.testing.assert_allclose(found[name], weights, atol=tolerance, rtol=0, err_msg=name)


def test_the_best_step_is_kept_and_decoding_sees_the_budgets_that_training_scored(model, unbroken):
    lines = metrics(unbroken.folder, "validation")
    assert unbroken.step == min(lines, key=lambda line: line["loss"])["step"]
    assert unbroken.overlap > lines[0]["overlap"] + 0.02
    assert (unbroken.folder / "loss.png").read_bytes().startswith(b"\x89PNG")

    summarizer = Summarizer.from_pretrained(model, predictor=unbroken.folder, precision="float32")
    predicted = summarizer.summarize(texts.DOCUMENTS)
    oracle = summarizer.summarize(texts.DOCUMENTS, budget="oracle", reference=texts.REFERENCES)
    pairs = [(a.budget, b.budget) for a, b in zip(predicted, oracle, strict=True)]
    overlap = np.mean([np.minimum(a / a.sum(), b / b.sum()).sum() for a, b in pairs])
    miss = np.mean([abs(a.sum() - b.sum()) for a, b in pairs])
    assert (overlap, miss) == pytest.approx((unbroken.overlap, unbroken.length_miss), rel=1e-3)


def test_the_callback_hears_every_line(unbroken, heard):
    lines = [line for line in heard if line["split"] == "train"]
    assert lines == metrics(unbroken.folder, "train")
    assert lines[0]["learning_rate"] > lines[-1]["learning_rate"] > 0 < lines[0]["gradient_norm"]


def test_a_killed_run_at_a_relative_path_ends_as_an_unbroken_one(
    fit, unbroken, tmp_path, monkeypatch
):
    update, updates = Stepper.update, []

    def counted(*arguments):
        updates.append(1)
        if len(updates) == 8:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(Stepper, "update", counted)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        fit("run")
    resumed = fit("run")
    assert len(updates) == 8 + 6  # From the checkpoint at step 6 to step 12.
    assert_same_weights(resumed, unbroken, 0)
    for split in ("train", "validation"):
        assert metrics(resumed.folder, split) == metrics(unbroken.folder, split)


@pytest.mark.slow
def test_streaming_caches_nothing_and_learns_the_same(fit, unbroken, tmp_path):
    data = pd.DataFrame(PAIRS, columns=["Article", "Highlights"])
    streamed = fit(tmp_path / "run", data, stream=True, cache=tmp_path / "targets")
    assert not (tmp_path / "targets").exists()
    assert_same_weights(streamed, unbroken, 1e-5)


@pytest.mark.slow
def test_accumulating_uneven_parts_learns_the_same(fit, unbroken, tmp_path):
    assert_same_weights(fit(tmp_path, accumulate=3), unbroken, 2e-4)


@pytest.mark.slow
def test_the_papers_preset_trains_and_decodes(fit, model, tmp_path):
    result = fit(tmp_path, preset="paper", epochs=None, steps=20, batch_size=8, learning_rate=0.02)
    first, last = metrics(tmp_path, "validation")
    assert last["loss"] < 0.9 * first["loss"]
    summarizer = Summarizer.from_pretrained(model, predictor=result.folder, precision="float32")
    predicted = summarizer.summarize(texts.DOCUMENTS)
    oracle = summarizer.summarize(texts.DOCUMENTS, budget="oracle", reference=texts.REFERENCES)
    assert np.isfinite([each.score for each in predicted]).all()
    loss_of_no_budget = np.mean([np.linalg.norm(each.budget) for each in oracle])
    assert first["loss"] < loss_of_no_budget


def test_adapting_starts_from_the_predictor_and_learns_a_new_length(fit, unbroken, tmp_path):
    terse = [(document, "News.") for document, _ in PAIRS]
    adapted = fit(tmp_path, terse[:16], validation=terse[16:], init=unbroken.folder, epochs=1)
    assert (
        metrics(tmp_path, "validation")[0]["overlap"]
        > metrics(unbroken.folder, "validation")[0]["overlap"]
    )
    assert adapted.length_miss < 1


def test_another_run_is_refused_and_nothing_is_lost(fit, unbroken, other_model, tmp_path):
    saved = (unbroken.folder / "predictor.safetensors").read_bytes()
    for change in ({"seed": 1}, {"data": PAIRS[::-1]}, {"model": other_model}):
        with pytest.raises(AttawareError, match="belongs to another training run"):
            fit(unbroken.folder, **change)
    assert (unbroken.folder / "predictor.safetensors").read_bytes() == saved
    shutil.copy(unbroken.folder / "predictor.json", tmp_path)
    with pytest.raises(AttawareError, match="would replace"):
        fit(tmp_path)


@pytest.mark.slow
def test_the_cache_serves_only_its_own_model_and_pairs(fit, other_model, tmp_path, monkeypatch):
    compute, computed = batches.compute_examples, []

    def counted(model, pairs):
        computed.extend(pairs)
        return compute(model, pairs)

    def only_read(start, plan, optimizer, training, validation, source, run, *_):
        source.examples(training)
        start.save(run.folder)
        return {"step": 0, "overlap": 0, "length_miss": 0}

    monkeypatch.setattr(batches, "compute_examples", counted)
    monkeypatch.setattr("attaware_jax.training.api.fit", only_read)

    def newly_computed(name, **options):
        computed.clear()
        fit(tmp_path / name, cache=tmp_path / "targets", **options)
        return len(computed)

    assert newly_computed("first") == len(set(PAIRS + texts.PAIRS))
    assert newly_computed("again") == 0
    assert newly_computed("reference", data=[(PAIRS[0][0], "Other words."), *PAIRS[1:]]) == 1
    for path in (tmp_path / "targets").rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-1])
    assert newly_computed("damaged") == len(PAIRS)
    assert newly_computed("model", model=other_model) == len(set(PAIRS + texts.PAIRS))
    assert newly_computed("precision", precision="int8") == len(set(PAIRS + texts.PAIRS))


@pytest.mark.slow
def test_bad_pairs_are_reported_and_left_out(fit, unbroken, tmp_path):
    with pytest.warns(AttawareWarning, match="Pair 0: The reference is missing"):
        result = fit(tmp_path, [("A document.", None), *PAIRS])
    assert result.bad_rows == 1
    assert_same_weights(result, unbroken, 0)


@pytest.mark.parametrize("loss", losses.LOSSES.values())
def test_gradients_are_finite_where_the_prediction_is_exact(loss):
    oracle = np.float32([[1, 2, 0]])
    assert np.isfinite(jax.grad(lambda budget: loss(budget, oracle).sum())(oracle)).all()


def test_hand_worked_measures():
    predicted, oracle = np.float32([[4, 4]]), np.float32([[1, 0]])
    measures = (losses.euclidean, losses.overlap, losses.length_miss)
    assert [measure(predicted, oracle).item() for measure in measures] == [5, 0.5, 7]


def test_the_papers_schedule():
    plan = Plan.resolve(TrainingOptions(), "paper", 287_000, is_adapting=False)
    rates = [plan.schedule()(step) for step in (9_999, 10_000, 20_000, 39_999, 40_000)]
    assert rates == pytest.approx([5e-4, 5e-5, 2e-5, 2e-5, 2e-6])
    assert (plan.steps, plan.batch_size, plan.checkpoint_every) == (50_000, 36, 10_000)


def test_each_epoch_takes_each_pair_once_in_a_new_order():
    plan = Plan.resolve(TrainingOptions(batch_size=4), "small", 10, is_adapting=False)
    first, second = (
        np.concatenate([plan.batch(s) for s in steps]) for steps in ([0, 1, 2], [3, 4, 5])
    )
    assert sorted(first) == sorted(second) == list(range(10))
    assert list(first) != list(second)


@pytest.mark.slow
def test_documents_alone_teach_the_budgets_of_the_models_own_samples(model, summarizer, tmp_path):
    options = {"model": model, "targets": "samples", "cache": tmp_path / "cache", "steps": 2}
    train(texts.DOCUMENTS[:3], tmp_path / "out", **options)
    cached = [load_file(path)["budget"] for path in tmp_path.glob("cache/*/*/*.safetensors")]
    summaries = summarizer.summarize(texts.DOCUMENTS[:3], budget="samples", **PLAIN)
    expected = [each.budget for each in summaries]
    found, expected = (np.hstack(sorted(each, key=np.sum)) for each in (cached, expected))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.slow
def test_a_batch_that_does_not_fit_is_split_and_learns_the_same(
    fit, unbroken, tmp_path, monkeypatch
):
    update, parts = Stepper.update, []

    def counted(stepper, state, given):
        parts.append(list(given))
        return update(stepper, state, parts[-1])

    monkeypatch.setattr(Stepper, "update", counted)
    monkeypatch.setattr(batches.Batches, "spare_memory", 8_000_000)
    assert_same_weights(fit(tmp_path), unbroken, 2e-4)
    assert {len(each) for each in parts} in ({2}, {4})


@pytest.mark.parametrize("size", [None, 100])
def test_a_predictor_that_was_deleted_or_cut_is_written_again(fit, unbroken, tmp_path, size):
    folder = shutil.copytree(unbroken.folder, tmp_path / "copy")
    weights = folder / "predictor.safetensors"
    weights.write_bytes(weights.read_bytes()[:size]) if size else weights.unlink()
    with warnings.catch_warnings(action="ignore", category=AttawareWarning):
        assert_same_weights(fit(folder), unbroken, 0)


def test_if_the_best_step_was_not_the_last_it_is_trained_again(fit, tmp_path):
    options = {"epochs": 1, "learning_rate": 0}
    assert fit(tmp_path, **options).step == 0
    (tmp_path / "predictor.json").unlink()
    with pytest.warns(AttawareWarning, match="training starts again"):
        assert fit(tmp_path, **options).step == 0
    assert [line["step"] for line in metrics(tmp_path, "validation")] == [0, 3]


def test_a_cut_checkpoint_names_the_cure(fit, unbroken, tmp_path):
    folder = shutil.copytree(unbroken.folder, tmp_path / "copy")
    for path in folder.glob("checkpoints/*/state/**/d/*"):
        path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(AttawareError, match=r"damaged or incomplete.*delete"):
        fit(folder)


def test_a_file_has_no_split_to_validate_on(tmp_path):
    (tmp_path / "pairs.csv").write_text("text,summary\nIt rained.,Rain.\n")
    with pytest.raises(AttawareError, match="has no splits"):
        train(tmp_path / "pairs.csv", tmp_path / "out", validation_split="validation")
