"""A model that is tuned and saved here writes the same tokens in transformers."""

import pytest

from attaware_jax import Summarizer, load
from tests import random_chat, random_families
from tests.tuned import fine_tuned

pytestmark = pytest.mark.peers

TEXT = "The ferry will run on batteries, not diesel. Fishermen object to the new pier."


def assert_same_after_tuning(base, folder, rate):
    import torch
    import transformers

    model, tokenizer = load(base)
    tuned = fine_tuned(model, tokenizer, [(TEXT, "A quiet boat is coming.")], steps=4, rate=rate)
    tuned.save(folder)
    options = {"num_beams": 1, "max_length": 16, "min_length": 0, "no_repeat_ngram_size": 0}
    before, after, saved = (
        Summarizer.from_pretrained(each).summarize(TEXT, method="beam", **options)
        for each in (model, tuned, folder)
    )
    assert before.tokens != after.tokens == saved.tokens

    is_chat = model.config.is_decoder_only
    kind = transformers.AutoModelForCausalLM if is_chat else transformers.AutoModelForSeq2SeqLM
    theirs, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not report["unexpected_keys"]
    assert all("embed_positions" in name for name in report["missing_keys"])
    prompt = [*saved.source_tokens, *[model.generation.decoder_start_token_id] * is_chat]
    options |= {"do_sample": False, "max_length": 15 + (len(prompt) if is_chat else 1)}
    written = theirs.generate(torch.tensor([prompt]), **options)[0, len(prompt) if is_chat else 1 :]
    assert tuple(written.tolist()) == saved.tokens
    return saved


@pytest.mark.filterwarnings("ignore::attaware_jax.AttawareWarning")
@pytest.mark.parametrize("family", ["bart", "pegasus", "flan-t5", "smollm2"])
def test_tiny_models(tmp_path, family):
    write = random_chat.write if family == "smollm2" else random_families.write
    write(tmp_path / "base", family)
    assert_same_after_tuning(tmp_path / "base", tmp_path / "saved", 3e-2)


@pytest.mark.real_weights
@pytest.mark.filterwarnings("ignore::attaware_jax.AttawareWarning")
def test_t5_small(tmp_path):
    from transformers import AutoTokenizer

    saved = assert_same_after_tuning("google-t5/t5-small", tmp_path, 1e-3)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer(f"summarize: {TEXT}").input_ids == saved.source_tokens.tolist()
    assert tokenizer.decode(saved.tokens, skip_special_tokens=True) == saved.text
