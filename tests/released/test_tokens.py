"""The tokens that release 0.1.0 gave, for every method and kind of steering."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import Summarizer
from attaware_jax.models.placement import Placement
from tests import texts

pytestmark = pytest.mark.filterwarnings("ignore::attaware_jax.AttawareWarning")

STORED = Path(__file__).parents[1] / "stored" / "version-1"
DOCUMENTS, REFERENCES = texts.DOCUMENTS[:9], texts.REFERENCES[:9]
LONG = " ".join(DOCUMENTS[:4])
FIRST, SECOND = (0, 20), (45, 60)
# The second predictor's budgets are so long that they raise the length cap.
MIXED = {
    "length": [None, 14, None, 22, None, None, None, None, 30],
    "focus": [None, None, SECOND, SECOND, None, FIRST, None, None, None],
    "avoid": [FIRST, None, None, FIRST, None, None, None, SECOND, None],
    "style": [*[None] * 4, STORED / "training", None, {STORED / "small": 3, STORED / "training": 1}]
    + [None] * 2,
}
GIVEN = [np.linspace(0, n / 10, len(text) + 2) for n, text in enumerate(DOCUMENTS, start=2)]
CASES = {
    "attention": {},
    "beam": {"method": "beam"},
    "consensus": {"method": "consensus", "samples": 4},
    "mbr": {"method": "mbr", "samples": 4, "seed": 3},
    "abbreviated": {"method": "abbreviated"},
    "length-reward": {"method": "length-reward", "weight": 30, "length_penalty": 0},
    "coverage": {"method": "coverage", "weight": 0.01},
    "ctrl": {"method": "ctrl"},
    "paper": {"preset": "paper", "max_length": 40},
    "oracle": {"budget": "oracle"},
    "sampled": {"budget": "samples", "samples": 4},
    "given": {"budget": GIVEN},
    "reward": {"reward": lambda t, z: -t / z},
    "words": {"length": 3, "length_unit": "words"},
    "weak": {"focus": SECOND, "focus_strength": 0.5, "avoid": FIRST, "avoid_strength": 0.5},
    "mixed": MIXED,
    "steered samples": {"method": "mbr", "samples": 4, "length": 12, "avoid": MIXED["avoid"]},
}
WINDOWS = {
    "windows": {},
    "windows with a length": {"length": 70, "focus": (250, 260), "avoid": FIRST},
}


UNCHANGED = ("beam", "length-reward", "coverage", "ctrl", "paper")


def options_of(name):
    return (CASES | WINDOWS)[name] | ({} if name in UNCHANGED else {"safeguards": ()})


def pin(summaries):
    """Each winner's tokens, and a checksum of its n-best list."""
    return [
        f"{' '.join(map(str, each.tokens))} / "
        f"{zlib.crc32(str([h.tokens for h in each.hypotheses]).encode()):08x}"
        for each in summaries
    ]


def decode(summarizer, name, batch_size):
    if name in WINDOWS:
        return [summarizer.summarize(LONG, windows=True, batch_size=batch_size, **options_of(name))]
    references = REFERENCES if name == "oracle" else None
    options = {"reference": references, "batch_size": batch_size} | options_of(name)
    return summarizer.summarize(DOCUMENTS, **options)


@pytest.fixture(scope="module")
def released(model):
    return Summarizer.from_pretrained(model, predictor=STORED / "small", precision="float32")


@pytest.fixture(scope="module")
def pinned():
    return json.loads((STORED / "tokens.json").read_text())


@pytest.mark.parametrize("name", CASES | WINDOWS)
def test_alone(released, pinned, name):
    assert pin(decode(released, name, batch_size=1)) == pinned[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES | WINDOWS)
def test_in_an_accelerators_groups(released, pinned, name, monkeypatch):
    monkeypatch.setattr(Placement, "is_cpu", False)
    assert pin(decode(released, name, batch_size=16)) == pinned[name]


@pytest.mark.slow
def test_side_by_side_in_groups_of_four_with_mixed_options(released, pinned, monkeypatch):
    monkeypatch.setattr(Placement, "is_cpu", False)
    systems = {name: options_of(name) for name in ("beam", "abbreviated", "given", "sampled")}
    systems["mixed"] = {"avoid": MIXED["avoid"], "style": MIXED["style"], "safeguards": ()}
    found = released.compare(DOCUMENTS, systems, batch_size=16)
    mixed = pin(found.pop("mixed"))
    assert {name: pin(each) for name, each in found.items()} == {n: pinned[n] for n in found}
    assert [mixed[row] for row in (0, 4, 6, 7)] == [pinned["mixed"][row] for row in (0, 4, 6, 7)]
