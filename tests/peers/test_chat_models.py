"""Decoder-only models against transformers."""

import json
import string

import numpy as np
import pytest

from attaware_jax import Summarizer, load
from attaware_jax.models.copying_heads import copying_scores
from attaware_jax.models.rotary import Rotary
from tests import random_chat, texts, warned
from tests.peers.test_transformers import NOTICE, generate

pytestmark = [pytest.mark.peers, warned.of_the_cap, warned.of("decoded to nothing")]


@pytest.fixture(scope="module", params=random_chat.ARCHITECTURES)
def folder(request, tmp_path_factory):
    return random_chat.write(tmp_path_factory.mktemp(request.param), request.param)


def their_model(name):
    from transformers import AutoModelForCausalLM

    options = {"dtype": "float32", "attn_implementation": "eager"}
    return AutoModelForCausalLM.from_pretrained(name, **options).eval()


def their_prompt(name, instruction, text):
    from transformers import PreTrainedTokenizerFast

    messages = [{"role": "user", "content": f"{text}\n\n{instruction}"}]
    return PreTrainedTokenizerFast.from_pretrained(name).apply_chat_template(
        messages, add_generation_prompt=True, enable_thinking=False, return_dict=False
    )


def assert_same_tokens(name, documents, steps):
    ours, theirs = Summarizer.from_pretrained(name, precision="float32"), their_model(name)
    options = {"method": "beam", "max_length": steps + 1}
    found = ours.compare(documents, {beams: options | {"beams": beams} for beams in (1, 4)})
    for beams, summaries in found.items():
        for text, summary in zip(documents, summaries, strict=True):
            prompt = their_prompt(name, ours.tokenizer.instruction, text)
            assert summary.source_tokens.tolist() == prompt[:-1]
            settings = {"num_beams": beams, "max_new_tokens": steps, "do_sample": False}
            expected = generate(theirs, prompt, **settings)[0, len(prompt) :].tolist()
            # A blank never wins here.
            assert list(summary.tokens) == expected or not ours.tokenizer.decode(expected)
    return ours, found


def test_greedy_and_beam_search(folder):
    _, found = assert_same_tokens(folder, texts.DOCUMENTS[:6], steps=40)
    assert len({len(summary.tokens) for summary in found[4]}) > 1


def test_logits_and_attention_beside_padding(folder):
    import torch

    model, tokenizer = load(folder, precision="float32")
    tokens, mask = tokenizer(texts.DOCUMENTS[:1])
    size, targets = (mask > 0).sum(), np.arange(60, 80)[None]
    source = model.encode(tokens, mask)
    logits, per_head = model.teacher_force(source, targets, per_head=True)
    whole = [*tokens[0, :size], model.generation.decoder_start_token_id, *targets[0, :-1]]
    with torch.no_grad():
        expected = their_model(folder)(torch.tensor([whole]), output_attentions=True)
    attention = torch.cat(expected.attentions).numpy()[:, :, size:, :size]
    np.testing.assert_allclose(logits[0], expected.logits[0, size:], atol=1e-3)
    np.testing.assert_allclose(per_head[0, ..., :size], attention, atol=1e-4)
    pooled = sum(attention[pair] for pair in model.pooling) * (mask[0, :size] == 1)
    found = model.attention(source, targets)[0, :, :size]
    np.testing.assert_allclose(found, pooled / pooled.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize(
    "rope",
    [
        {"rope_type": "linear", "factor": 2.0},
        {"rope_type": "dynamic", "factor": 2.0},
        {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768},
        random_chat.LLAMA3 | {"factor": 8.0, "original_max_position_embeddings": 8192},
    ],
)
def test_rotary_frequencies_at_full_size(rope):
    from transformers import LlamaConfig
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    config = LlamaConfig(rope_parameters=rope | {"rope_theta": 5e5}, max_position_embeddings=131072)
    frequencies, amplitude = ROPE_INIT_FUNCTIONS[rope["rope_type"]](config, "cpu")
    found = Rotary.parse(config.to_dict(), 128)
    np.testing.assert_allclose(found.frequencies, frequencies, rtol=1e-5)
    assert found.amplitude == pytest.approx(amplitude)


@pytest.mark.real_weights
def test_real_smollm2():
    ours, _ = assert_same_tokens("HuggingFaceTB/SmolLM2-135M-Instruct", [NOTICE], steps=40)
    scores = copying_scores(ours.model, ours.tokenizer)
    assert min(scores[pair] for pair in ours.model.pooling) > 5 * scores.mean()
    [sentence] = ours.cite(NOTICE, "No fines are charged on books that are out on loan.")
    assert sentence.sources[0].text.startswith("Books that")


SAID = "<|turn|>{{ messages[0].content }}"


@pytest.mark.parametrize(
    ("template", "in_a_file"),
    [
        (SAID + "{% generation %}!{% endgeneration %}>", None),
        ([{"name": "tools", "template": "No"}, {"name": "default", "template": SAID + ">"}], None),
        ("{{ strftime_now('%Y') }}" + SAID + ">", None),
        ("{% if tools is not none %}Tools{% endif %}" + SAID + ">", None),
        ("{% if documents is not none %}Texts{% endif %}" + SAID + ">", None),
        ("{{ pad_token }}" + SAID + "{{ eos_token }}>", None),
        ("{% if bos_token is defined %}Start{% endif %}" + SAID + ">", None),
        ("{{ {'é': '<'} | tojson }}" + SAID + ">", None),
        ("{% for m in messages %}{{ m.content | trim }}{% break %}{% endfor %}>", None),
        ("  {% if true %}\n" + SAID + "\n  {% endif %}\n>", None),
        (SAID + "Old>", SAID + "New>"),
    ],
)
def test_each_form_of_template_gives_transformers_prompt(tmp_path, template, in_a_file):
    folder = random_chat.write(tmp_path, template=template)
    settings = folder / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"pad_token": "<|text|>"}))
    if in_a_file:
        (folder / "chat_template.jinja").write_text(in_a_file)
    tokenizer = load(folder)[1]
    expected = their_prompt(folder, tokenizer.instruction, "Fog.")
    assert tokenizer.tokenize("Fog.").tokens.tolist() == expected[:-1]


@pytest.mark.parametrize("scheme", ["first", "always", "legacy"])
@pytest.mark.parametrize(
    "frame", ["<|turn|>[I] %s [/I]", "<|turn|>u\n%s<|end|>\n>", "<|turn|>%s[/I]"]
)
def test_a_sentencepiece_tokenizer_gives_transformers_prompt(tmp_path, frame, scheme):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    folder = random_chat.write(tmp_path, template=frame % "{{ messages[0].content }}")
    pieces = ["▁", "▁T", "▁F", *string.printable]
    merges = [("▁", "T"), ("▁", "F")]
    backend = Tokenizer(models.BPE({each: i for i, each in enumerate(pieces)}, merges))
    if scheme == "legacy":
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        backend.normalizer = normalizers.Sequence(steps)
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme, split=False)
    backend.add_special_tokens(["<|turn|>", "<|end|>"])
    backend.save(str(folder / "tokenizer.json"))
    tokenizer = load(folder)[1]
    whole = their_prompt(folder, tokenizer.instruction, "Fog fell")[:-1]
    assert tokenizer.tokenize("Fog fell").tokens.tolist() == whole
    assert tokenizer.tokenize("Fog fell at dawn", len(whole)).tokens.tolist() == whole


def test_mistral(tmp_path):
    folder = random_chat.write(tmp_path, "smollm2", model_type="mistral", sliding_window=None)
    assert_same_tokens(folder, ["The ferry is late."], 8)
