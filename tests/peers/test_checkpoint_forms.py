"""Each way of storing a model gives transformers' tokens."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from attaware_jax import AttawareError, Summarizer, load
from tests import warned
from tests.peers.test_transformers import generate, their_model
from tests.texts import DOCUMENTS

pytestmark = [pytest.mark.peers, warned.of_the_cap]


@pytest.fixture
def folder(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def tokens_of(folder):
    summary = Summarizer.from_pretrained(folder).summarize(DOCUMENTS[0], method="beam")
    expected = generate(their_model(folder), summary.source_tokens)[0, 1:].tolist()
    assert list(summary.hypotheses[0].tokens) == expected
    return expected


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_pytorch_bin(folder, bart, is_zip):
    import torch

    weights = their_model(folder).state_dict()
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=is_zip)
    del weights
    (folder / "model.safetensors").unlink()
    assert load(folder)[0].fingerprint == bart.fingerprint
    assert tokens_of(folder)


def test_no_code_in_a_pytorch_bin_is_run(folder):
    import torch

    class Trap:
        def __reduce__(self):
            return shutil.copy, (str(folder / "config.json"), str(folder / "sprung"))

    (folder / "model.safetensors").unlink()
    torch.save({"shared.weight": Trap()}, folder / "pytorch_model.bin")
    with pytest.raises(AttawareError, match="holds code"):
        load(folder)
    assert not (folder / "sprung").exists()


@pytest.mark.parametrize("name", ["lm_head", "model.decoder.embed_tokens"])
def test_a_tied_table_that_was_trained_apart(folder, model, name):
    tensors = load_file(folder / "model.safetensors")
    tensors[f"{name}.weight"] = np.roll(tensors["model.shared.weight"], 1, axis=0)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    assert tokens_of(folder) != tokens_of(model)
