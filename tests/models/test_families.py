"""What can be checked of the other families without torch. See also tests/peers."""

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from attaware_jax import Summarizer, load
from attaware_jax.models.generation import GenerationConfig
from tests import random_families
from tests.models.test_bart import cache_for, teacher_force


@pytest.mark.parametrize(
    ("family", "apart"), [("pegasus", False), ("flan-t5", False), ("flan-t5", True)]
)
@pytest.mark.slow
def test_cached_steps_in_reused_slots_equal_teacher_forcing(tmp_path, family, apart):
    model, _ = load(random_families.write(tmp_path, family), precision="float32")
    random, prefixes = np.random.RandomState(0), np.zeros((2, 3, 0), np.int32)
    cache = cache_for(model, 3, 24, reorders_beams=not apart)
    step = jax.jit(type(model).step)
    for position in range(24):
        if not apart:
            parents = np.array([random.randint(0, 3, 3), random.permutation(3)])
            cache = model.reorder(cache, parents)
            prefixes = np.take_along_axis(prefixes, parents[..., None], 1)
        start = np.full((2, 3), model.generation.decoder_start_token_id)
        tokens = random.randint(4, 260, (2, 3)) if position else start
        prefixes = np.dstack([prefixes, tokens])
        logits, _, cache = step(model, cache, tokens, np.int32([position] * 2))
    expected = model.teacher_force(teacher_force(model)[2], np.roll(prefixes[:, 2], -1, 1))[0][
        :, -1
    ]
    np.testing.assert_allclose(logits[:, 2], expected, atol=1e-4)


def test_activations_beyond_float16_do_not_overflow(tmp_path):
    path = random_families.write(tmp_path, "t5") / "model.safetensors"
    save_file({k: v * 4e4 if ".wi" in k else v for k, v in load_file(path).items()}, path)
    half, full = (
        Summarizer.from_pretrained(tmp_path, precision=precision).encode("A test.").states
        for precision in ("float16", "float32")
    )
    np.testing.assert_allclose(half, full, atol=0.02)


def test_the_tasks_prefix_is_read_but_is_no_part_of_the_document(tmp_path):
    _, tokenizer = load(random_families.write(tmp_path, "t5"))
    tokens, _, spans = tokenizer.tokenize("ab")
    assert tokenizer.decode(tokens.tolist()) == "tl: ab"
    assert spans.tolist() == [[0, 0]] * 4 + [[0, 1], [1, 2], [0, 0]]
    assert tokenizer("ab", length=8).mask.tolist() == [[2, 2, 2, 2, 1, 1, 1, 0]]


@pytest.mark.parametrize(("prefix", "expected"), [("sum: ", (4, 9)), (None, (1, 9))])
def test_a_prefixed_task_fills_in_what_the_generation_settings_lack(prefix, expected):
    task = {"prefix": prefix, "num_beams": 4, "max_length": 200}
    saved = {"decoder_start_token_id": 0, "eos_token_id": 1, "max_length": 9}
    found = GenerationConfig.parse({"task_specific_params": {"summarization": task}}, saved)
    assert (found.num_beams, found.max_length) == expected
