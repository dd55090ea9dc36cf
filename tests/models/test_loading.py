import json
import re
import shutil
import sys
import warnings
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from flax import serialization, traverse_util
from safetensors.numpy import load_file, save_file

from attaware_jax import AttawareError, AttawareWarning, Predictor, Summarizer, load
from attaware_jax.methods.table import METHODS, resolve
from attaware_jax.models.generation import GenerationConfig as Generation
from attaware_jax.models.precision import key_value_dtype, resolve_precision


@pytest.fixture
def folder(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def take_weights(folder):
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    return tensors


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def as_flax(tensors):
    tree = {}
    for name, tensor in tensors.items():
        *path, leaf = name.replace("layers.", "layers/").split(".")
        if leaf == "weight":
            is_table = path[-1] in ("shared", "embed_positions")
            leaf = "embedding" if is_table else "scale" if tensor.ndim == 1 else "kernel"
        tree["/".join([*path, leaf])] = tensor.T if leaf == "kernel" else tensor
    return traverse_util.unflatten_dict(tree, sep="/")


def assert_same_model(found, expected):
    assert found[0].fingerprint == expected.fingerprint
    for a, b in zip(jax.tree.leaves(found[0]), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(
    "name", ["model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head"]
)
def test_the_embedding_may_be_stored_under_any_tied_name(folder, bart, name):
    tensors = take_weights(folder)
    tensors[f"{name}.weight"] = tensors.pop("model.shared.weight")
    save_file(tensors, folder / "model.safetensors")
    assert_same_model(load(folder, precision="float32"), bart)


def test_sharded_safetensors(folder, bart):
    tensors = take_weights(folder)
    shards = {name: f"part-{index % 3}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({k: v for k, v in tensors.items() if shards[k] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert_same_model(load(folder, precision="float32"), bart)


def test_flax_weights_from_a_tree_and_from_msgpack(folder, bart):
    tree = as_flax(take_weights(folder))
    assert_same_model(load(folder, precision="float32", params=tree), bart)
    (folder / "flax_model.msgpack").write_bytes(serialization.msgpack_serialize(tree))
    assert_same_model(load(folder, precision="float32"), bart)


@pytest.mark.parametrize("dtype", [np.float16, jax.numpy.bfloat16])
def test_weights_saved_in_half_precision(folder, dtype):
    tensors = {name: tensor.astype(dtype) for name, tensor in take_weights(folder).items()}
    save_file(tensors, folder / "model.safetensors")
    table = load(folder, precision="float32")[0].network.table.weight[...]
    np.testing.assert_array_equal(table, tensors["model.shared.weight"].astype(np.float32))


@pytest.mark.parametrize("offset", [0, 8])
def test_a_model_outlives_its_file_being_overwritten(folder, bart, offset):
    path = folder / "model.safetensors"
    content = path.read_bytes()
    size = int.from_bytes(content[:8], "little")
    padding = (offset - 8 - size) % 64  # XLA would share an aligned tensor's memory.
    header = (size + padding).to_bytes(8, "little") + content[8 : 8 + size] + b" " * padding
    path.write_bytes(header + content[8 + size :])
    found = load(folder)
    with path.open("r+b") as file:
        file.write(bytes(len(content)))
    assert_same_model(found, bart)


def test_a_pytorch_bin_without_torch_names_the_cure(folder, monkeypatch):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(AttawareError, match="pip install torch"):
        load(folder)


def test_sharded_flax_weights(folder, bart):
    tensors = take_weights(folder)
    shards = {name: f"part-{index % 2}.msgpack" for index, name in enumerate(tensors)}
    for shard in set(shards.values()):
        tree = as_flax({k: v for k, v in tensors.items() if shards[k] == shard})
        (folder / shard).write_bytes(serialization.msgpack_serialize(tree))
    (folder / "flax_model.msgpack.index.json").write_text(json.dumps({"weight_map": shards}))
    assert_same_model(load(folder, precision="float32"), bart)


def test_a_copy_of_the_embedding_as_the_head_is_the_same_model(folder, bart):
    tensors = take_weights(folder)
    tensors["lm_head.weight"] = tensors["model.shared.weight"].copy()
    save_file(tensors, folder / "model.safetensors")
    assert_same_model(load(folder, precision="float32"), bart)


def test_an_adapters_folder_says_how_to_merge_it(tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(AttawareError, match=r"adapter.*merge_and_unload"):
        load(tmp_path)


def test_a_truncated_download(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(AttawareError, match="damaged or incomplete"):
        load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "model type 'gpt2'.*bart"),
        ({"d_model": 32}, "config.json implies"),
        ({"decoder_layers": 3}, "no tensor decoder.layers.2"),
        ({"activation_function": "mish"}, "activation 'mish'"),
        ({"tie_word_embeddings": False}, "untied"),
    ],
)
def test_a_configuration_that_cannot_be_run(folder, change, message):
    edit(folder / "config.json", **change)
    with pytest.raises(AttawareError, match=message):
        load(folder)


def test_older_checkpoints_keep_generation_settings_in_their_config(folder, bart):
    path = folder / "generation_config.json"
    edit(folder / "config.json", **json.loads(path.read_text()))
    path.unlink()
    assert load(folder)[0].generation == bart.generation


def test_a_blank_prefix_is_no_prefix(folder):
    edit(folder / "config.json", prefix=" ")
    assert len(load(folder)[1].tokenize("ab").tokens) == 4


@pytest.mark.parametrize(
    "name",
    ["bad_words_ids", "stop_strings", "force_words_ids", "guidance_scale", "penalty_alpha"],
)
def test_a_generation_setting_that_we_lack_warns(folder, name):
    edit(folder / "generation_config.json", **{name: 2})
    with pytest.warns(AttawareWarning, match=name):
        load(folder)


# These change no token of greedy or beam search, or act only beside one that gets a warning.
INERT = re.compile(
    r"_.*|transformers_version|output_.*|return_dict_in_generate|num_return_sequences|pad_token_id"
    r"|use_cache|cache_.*|max_cache_len|.*compile.*|continuous_batching_config|low_memory"
    r"|prefill_chunk_size|.*assistant.*|prompt_lookup_num_tokens|max_matching_ngram_size"
    r"|target_lookbehind|speculation_type|use_mtp"
    r"|temperature|top_[kph]|min_p|typical_p|(epsilon|eta)_cutoff|diversity_penalty"
)


@pytest.mark.slow
def test_every_setting_of_transformers_is_honoured_or_warned_of():
    from transformers import GenerationConfig

    tokens = {"decoder_start_token_id": 0, "eos_token_id": 2, "num_beams": 2}
    names = [name for name in GenerationConfig().to_dict() if not INERT.fullmatch(name)]
    assert len(names) > 25
    for name in names:
        with warnings.catch_warnings(record=True, action="always") as seen:
            parsed = Generation.parse({}, tokens | {name: 7})
        is_named = any(name in str(each.message) for each in seen)
        assert is_named or parsed != Generation.parse({}, tokens), name


def test_an_old_config_forces_its_first_token_by_a_switch(folder):
    changes = {"forced_bos_token_id": None, "force_bos_token_to_be_generated": True}
    edit(folder / "generation_config.json", **changes)
    assert load(folder)[0].generation.forced_bos_token_id == 0


@pytest.mark.parametrize("max_length", [None, 20])
def test_a_checkpoint_that_chose_no_length_leaves_our_methods_room(folder, max_length):
    edit(folder / "generation_config.json", max_length=max_length)
    model, _ = load(folder)
    assert resolve(METHODS["attention"], {}, model, None).max_length == model.config.positions
    assert resolve(METHODS["beam"], {}, model, None).max_length == (max_length or 21)


def test_a_predictor_for_another_model_names_that_one(other_model, predictor):
    made_for = json.loads((predictor / "predictor.json").read_text())["base_model"]["name"]
    with pytest.raises(AttawareError, match=re.escape(f"--model {made_for}")):
        Summarizer.from_pretrained(other_model, predictor=predictor)


def test_a_predictor_with_nan_is_refused(predictor, tmp_path):
    copy = shutil.copytree(predictor, tmp_path / "copy")
    tensors = load_file(copy / "predictor.safetensors")
    save_file(
        {k: np.full_like(v, np.nan) for k, v in tensors.items()}, copy / "predictor.safetensors"
    )
    with pytest.raises(AttawareError, match="NaN or infinite weights"):
        Predictor.load(copy)


def test_the_fingerprint_tells_weights_apart_and_never_changes(bart, other_model):
    assert load(other_model)[0].fingerprint != bart.fingerprint
    assert bart.fingerprint == "bc0a57499cfb3a4b11614aab2bcd6bf7"


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ({"platform": "cpu"}, "float32"),
        ({"platform": "gpu", "compute_capability": "7.5"}, "float16"),
        ({"platform": "gpu", "compute_capability": "8.0"}, "bfloat16"),
        ({"platform": "gpu", "compute_capability": "12.0"}, "bfloat16"),
        ({"platform": "tpu"}, "bfloat16"),
    ],
)
def test_the_default_precision_suits_the_device(device, expected):
    assert resolve_precision(None, SimpleNamespace(**device)) == expected
    assert key_value_dtype("int8", SimpleNamespace(**device)) == expected
