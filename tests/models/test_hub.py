import shutil

import pytest

from attaware_jax import AttawareError, Predictor, load


@pytest.fixture
def served(hub, model, tmp_path):
    hub.folders["team/model"] = shutil.copytree(model, tmp_path / "served")
    return hub.folders["team/model"]


def test_a_model_and_a_predictor_load_by_name(hub, served, predictor, bart):
    hub.folders["team/predictor"] = predictor
    found, _ = load("team/model", precision="float32")
    assert (found.fingerprint, found.generation) == (bart.fingerprint, bart.generation)
    assert Predictor.load("team/predictor", found).digest() == Predictor.load(predictor).digest()


@pytest.mark.parametrize("filename", ["generation_config.json", "tokenizer.json", "config.json"])
@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_hiccup_is_never_taken_for_an_absent_file(hub, served, filename, status):
    hub.faults[filename] = (status,)
    with pytest.raises(AttawareError, match=f"{filename}.*status {status}"):
        load("team/model")


@pytest.mark.parametrize("is_mirror", [False, True])
def test_what_is_known_to_be_absent_stays_so_while_the_hub_is_down(hub, served, is_mirror):
    hub.is_mirror = is_mirror
    settings = (served / "config.json").read_text().rstrip("}")
    (served / "config.json").write_text(
        settings + ", " + (served / "generation_config.json").read_text().lstrip("{")
    )
    (served / "generation_config.json").unlink()
    assert load("team/model")[0].generation.num_beams == 4
    hub.faults = dict.fromkeys(["config.json", "generation_config.json"], (503,))
    assert load("team/model")[0].generation.num_beams == 4


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"config.json": (403, "GatedRepo")}, "gated.*hf auth login"),
        ({"model.safetensors": (401, "GatedRepo")}, "gated.*hf auth login"),
        ({"model.safetensors": "cut"}, "model.safetensors.*was cut.*try again"),
    ],
)
def test_a_fault_names_its_cause(hub, served, faults, message):
    hub.faults = faults
    with pytest.raises(AttawareError, match=message):
        load("team/model")


def test_a_wrong_name_or_revision_or_an_adapter(hub, served):
    with pytest.raises(AttawareError, match="no such model"):
        load("team/typo")
    with pytest.raises(AttawareError, match="no revision 'v9'"):
        load("team/model", revision="v9")
    (served / "config.json").rename(served / "adapter_config.json")
    with pytest.raises(AttawareError, match="adapter"):
        load("team/model")
