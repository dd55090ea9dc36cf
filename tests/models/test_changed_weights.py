import dataclasses
import pickle
import shutil

import jax
import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import load_file

from attaware_jax import AttawareError, Summarizer, load, train, tune
from tests import random_bart, random_chat, random_families, texts
from tests.tuned import fine_tuned

TEXT, PAIRS = "The ferry is late.", [("The ferry is late.", "Late.")]


def nudged(model):
    return jax.tree.map(lambda leaf: leaf * 1.01, model)


def logits_of(model, tokenizer):
    return model.teacher_force(model.encode(*tokenizer(TEXT)), tokenizer.targets("Late")[0]).logits


@pytest.mark.parametrize("family", ["bart", "pegasus", "t5", "flan-t5", "smollm2", "qwen2"])
def test_the_checkpoints_own_tensors_are_trainable_and_saved(tmp_path, family):
    write = random_chat.write if family in random_chat.ARCHITECTURES else random_families.write
    write(folder := tmp_path / "base", family)
    stored = {k: v for path in folder.glob("*.safetensors") for k, v in load_file(path).items()}
    model, _ = load(folder)
    trainable = jax.tree.leaves(nnx.state(model.network, nnx.Param))
    expected = (each.shape for name, each in stored.items() if name != "final_logits_bias")
    assert sorted(each.shape for each in trainable) == sorted(expected)

    shutil.rmtree(folder)
    (changed := nudged(model)).save(tmp_path / "saved")
    saved = load_file(tmp_path / "saved" / "model.safetensors")
    assert saved.keys() == stored.keys()
    assert all(np.array_equal(saved[name], stored[name] * np.float32(1.01)) for name in stored)
    assert load(tmp_path / "saved")[0].fingerprint == changed.fingerprint != model.fingerprint


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_a_copy_keeps_its_fingerprint_and_one_changed_number_does_not(model, bart, precision):
    copy = jax.tree.map(lambda leaf: leaf.copy(), load(model, precision=precision)[0])
    assert copy.fingerprint == bart.fingerprint
    weight = copy.network.table.weight
    weight[...] = weight[...].at[0, 1].add(1)
    assert copy.fingerprint != bart.fingerprint


def test_what_was_made_for_the_old_weights_is_refused(model, predictor):
    summarizer = Summarizer.from_pretrained(model, predictor=predictor)
    encoded = summarizer.encode(TEXT)
    summarizer.model.network.table.weight[...] *= 1.01
    with pytest.raises(AttawareError, match="changed since they were loaded"):
        summarizer.summarize(TEXT)
    summarizer.allow_other_model = True
    with pytest.raises(AttawareError, match="Encode it again"):
        summarizer.summarize(encoded)
    again = pickle.loads(pickle.dumps(summarizer))
    assert np.array_equal(again.model.network.table.weight, summarizer.model.network.table.weight)
    assert again.model.fingerprint == summarizer.model.fingerprint


def test_lora_trains_alone_and_merges(loaded, tmp_path):
    base, tokenizer = loaded
    before = base.fingerprint
    model = fine_tuned(base.with_lora(2), tokenizer, PAIRS, nnx.LoRAParam)
    assert np.array_equal(model.network.table.weight, base.network.table.weight)
    model.save(tmp_path)
    expected = logits_of(model, tokenizer)
    assert not np.allclose(logits_of(base, tokenizer), expected, atol=1e-2)
    for merged in (model.merge_lora(), load(tmp_path)[0]):
        np.testing.assert_allclose(logits_of(merged, tokenizer), expected, atol=1e-3)
        assert merged.fingerprint == model.fingerprint != before
    assert base.fingerprint == before
    with pytest.raises(AttawareError, match="Choose from expand, key"):
        base.with_lora(2, ["q_proj"])


def test_changed_settings_are_saved(tmp_path):
    random_families.write(tmp_path / "t5", "t5")
    model, _ = load(tmp_path / "t5", instruction="shorten:")
    model.replace(generation=dataclasses.replace(model.generation, num_beams=2)).save(
        tmp_path / "a"
    )
    model, tokenizer = load(tmp_path / "a")
    assert (model.generation.num_beams, tokenizer.instruction) == (2, "shorten:")


def test_what_cannot_be_saved(model, bart, tmp_path):
    with pytest.raises(AttawareError, match="int8"):
        load(model, precision="int8")[0].save(tmp_path)
    with pytest.raises(AttawareError, match="holds another model"):
        bart.save(random_chat.write(tmp_path / "chat"))
    grown = jax.tree.map(lambda leaf: leaf, bart)
    grown.network.extra = nnx.Linear(1, 1, rngs=nnx.Rngs(0))
    assert grown.fingerprint != bart.fingerprint
    with pytest.raises(AttawareError, match="differ in extra"):
        grown.save(tmp_path / "grown")


@pytest.mark.slow
def test_a_predictor_that_is_trained_and_tuned_in_memory_fits_the_saved_model(bart, tmp_path):
    model, folder = nudged(bart), tmp_path / "predictor"
    train(texts.pairs(4), folder, model=model, steps=1)
    tune(texts.pairs(2), model=model, predictor=folder, betas=[4], gammas=[1])
    model.save(tmp_path / "saved")
    summarizer = Summarizer.from_pretrained(tmp_path / "saved", predictor=folder)
    assert summarizer.predictor.decoding["beta"] == 4
    with pytest.raises(AttawareError, match="Leave them out"):
        train(texts.pairs(4), tmp_path / "other", model=model, precision="int8")


def test_a_model_that_outgrows_the_memory_is_refused_before_its_weights_are_read(tmp_path):
    config = random_bart.write(tmp_path) / "config.json"
    config.write_text(config.read_text().replace('"vocab_size": ', '"vocab_size": 999999999'))
    with pytest.raises(AttawareError, match=r"needs about \d+ GiB in float32"):
        load(tmp_path)
