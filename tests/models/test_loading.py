import json
import shutil
from types import SimpleNamespace

import huggingface_hub
import jax
import numpy as np
import pytest
from flax import serialization, traverse_util
from safetensors.numpy import load_file, save_file

from attaware_jax import AttawareError, AttawareWarning, Summarizer, load
from attaware_jax.models.precision import key_value_dtype, resolve_precision
from tests.texts import DOCUMENTS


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


@pytest.mark.parametrize("stack", ["encoder", "decoder"])
def test_the_embedding_may_be_stored_under_one_stack(folder, bart, stack):
    tensors = take_weights(folder)
    tensors[f"model.{stack}.embed_tokens.weight"] = tensors.pop("model.shared.weight")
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


def test_only_a_pytorch_bin_says_how_to_convert_it(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(AttawareError, match="To convert a pytorch_model"):
        load(folder)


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


def test_a_generation_setting_that_we_lack_warns(folder):
    edit(folder / "generation_config.json", bad_words_ids=[[7]])
    with pytest.warns(AttawareWarning, match="bad_words_ids"):
        load(folder)


def test_the_hub_is_asked_only_for_named_files(model, predictor, summarizer, monkeypatch):
    served = {"team/model": model, "team/predictor": predictor}

    def download(name, filename, revision=None):
        if name not in served or not (served[name] / filename).exists():
            raise huggingface_hub.errors.LocalEntryNotFoundError(filename)
        return str(served[name] / filename)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    loaded = Summarizer.from_pretrained(
        "team/model", predictor="team/predictor", precision="float32"
    )
    assert loaded.summarize(DOCUMENTS[0]).tokens == summarizer.summarize(DOCUMENTS[0]).tokens
    with pytest.raises(AttawareError, match=r"No model 'team/typo'.*name and the network"):
        Summarizer.from_pretrained("team/typo")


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
