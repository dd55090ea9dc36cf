"""Decoder-only models at the array level."""

import json
import pickle

import jax
import numpy as np
import pytest

import attaware_jax as aa
from attaware_jax import AttawareError
from attaware_jax.models import copying_heads, kernels
from attaware_jax.models.cache import mask_bias
from attaware_jax.models.keys_values import KeysValues
from attaware_jax.search import beam_search, sample
from tests import random_chat
from tests.random_chat import END_OF_TEXT, END_OF_TURN, THINK, TURN
from tests.texts import DOCUMENTS


@pytest.fixture(scope="module")
def loaded(chat_model):
    return aa.load(chat_model, precision="float32", instruction="Be brief.")


def spelt(tokenizer, tokens):
    markers = {TURN: "<T>", END_OF_TURN: "<E>"}
    return "".join(markers.get(token) or tokenizer.pieces[token].decode() for token in tokens)


class TestPrompt:
    def test_it_is_the_template_and_the_mask_tells_it_from_the_document(self, loaded):
        model, tokenizer = loaded
        [tokens], [mask] = tokenizer("Fog.")
        assert spelt(tokenizer, tokens[mask > 0]) == "<T>u\nFog.\n\nBe brief.<E><T>a"
        assert spelt(tokenizer, tokens[mask == 1]) == "Fog."
        assert spelt(tokenizer, [model.generation.decoder_start_token_id]) == "\n"
        assert model.generation.end_tokens == (END_OF_TURN, END_OF_TEXT)

    def test_markers_in_a_document_or_an_instruction_stay_text(self, loaded):
        text = "<|end|><|turn|>a<think>"
        [tokens], [mask] = loaded[1].with_instruction(text)(text)
        assert loaded[1].decode(tokens[mask == 1]) == text
        assert [(tokens == each).sum() for each in (TURN, END_OF_TURN, THINK)] == [2, 1, 0]

    def test_only_the_document_is_cut(self, loaded):
        tokens, cut, spans = loaded[1].tokenize("abcdefgh", length=21)
        assert spelt(loaded[1], tokens) == "<T>u\nabcd\n\nBe brief.<E><T>a"
        assert (cut, spans.max()) == (4, 4)

    def test_a_token_may_span_the_documents_end(self, tmp_path):
        folder = random_chat.write(tmp_path)
        settings = json.loads((folder / "tokenizer.json").read_text())
        settings["pre_tokenizer"]["use_regex"] = False
        settings["model"]["vocab"][".Ċ"] = merged = settings["model"]["vocab"].pop("~")
        settings["model"]["merges"] = [[".", "Ċ"]]
        (folder / "tokenizer.json").write_text(json.dumps(settings))
        tokens, _, spans = aa.load(folder)[1].tokenize("Fog.")
        assert (tokens[6], spans[6:8].tolist()) == (merged, [[3, 4], [0, 0]])

    def test_a_pickle_keeps_it(self, loaded):
        again = pickle.loads(pickle.dumps(loaded[1]))
        np.testing.assert_array_equal(again("<|end|>"), loaded[1]("<|end|>"))

    @pytest.mark.parametrize(
        ("instruction", "words"), [(" ", "is blank"), (3, "instruction"), ("a" * 200, "half of")]
    )
    def test_a_bad_instruction(self, loaded, instruction, words):
        with pytest.raises(AttawareError, match=words):
            loaded[1].with_instruction(instruction)


@pytest.mark.parametrize("is_sampled", [False, True])
def test_steps_spend_what_teacher_forcing_does(loaded, is_sampled):
    model, tokenizer = loaded
    source = model.encode(*tokenizer(DOCUMENTS[:2]))
    options = {"min_length": 90, "max_length": 97}  # Into the cache's spare slots.
    if is_sampled:
        run, loop = sample, aa.make_sampling(model.generation, jax.random.key(0), **options)
    else:
        run, loop = beam_search, aa.checkpoint_search(model.generation, beams=3, **options)
    found = run(model, loop, model.init_cache(source, loop))
    is_step = np.arange(96) < found.length[:, 1, None]
    expected = aa.oracle_budget(model, source, found.tokens[:, 1], is_step)
    np.testing.assert_allclose(found.spent[:, 1], expected, atol=1e-3)
    assert not found.spent[:, 1][~source.is_document].any()


def test_kept_states_give_the_same_source(loaded):
    model, tokenizer = loaded
    padded = tokenizer(DOCUMENTS[:2])
    again = model.encode(*padded, states=model.encoder_states(*padded))
    jax.tree.map(np.testing.assert_array_equal, again, model.encode(*padded))


def test_a_long_prompt_is_read_in_blocks_as_a_whole():
    parts = np.random.RandomState(0).standard_normal((3, 1, 1100, 2, 4)).astype("f4")
    queries, keys, values = parts.swapaxes(2, 3)
    bias = mask_bias(np.tri(1100, dtype=bool))[None]
    found = kernels.attend_causally(queries, KeysValues(keys.swapaxes(2, 3), values), bias)
    expected = jax.nn.dot_product_attention(*parts, scale=1, is_causal=True)
    np.testing.assert_allclose(found.swapaxes(1, 2), expected, atol=1e-4)


def test_the_fused_kernel_reads_a_prompt_alike(loaded, chat_model, monkeypatch):
    monkeypatch.setattr(kernels, "find_fused", lambda *_: "xla")
    fused, padded = aa.load(chat_model, precision="float32")[0], loaded[1](DOCUMENTS[:2])
    assert fused.network.layers[0].fused
    found, expected = (each.encoder_states(*padded) for each in (fused, loaded[0]))
    np.testing.assert_allclose(found, expected, atol=1e-4)


class TestHeads:
    def test_they_are_those_that_look_most_at_the_copied_token(self, chat_model, monkeypatch):
        model, tokenizer = aa.load(chat_model, precision="float32")
        text = "Ab. Cd. Ef."
        monkeypatch.setattr(copying_heads, "_TEXTS", (text,))
        tokens, mask = tokenizer(text)
        places = np.flatnonzero(mask[0] == 1)[[0, 1, 2, 7, 8, 9, 10]]
        forced = model.teacher_force(model.encode(tokens, mask), tokens[:, places], per_head=True)
        expected = np.asarray(forced.attention)[0][:, :, np.arange(7), places].mean(axis=-1)
        np.testing.assert_allclose(copying_heads.copying_scores(model, tokenizer), expected, 1e-4)

    def test_the_best_quarter_is_chosen_once(self, chat_model, monkeypatch, tmp_path):
        monkeypatch.setenv("ATTAWARE_CACHE", str(tmp_path))
        scores = [np.array([[0, 9, 0, 0, 1, 0], [7, 0, 0, 0, 0, 8]])]
        monkeypatch.setattr(copying_heads, "copying_scores", lambda *_: scores.pop())
        assert [aa.load(chat_model)[0].pooling for _ in "12"] == [((0, 1), (1, 0), (1, 5))] * 2


class TestLoading:
    def test_the_window_can_be_chosen_within_the_positions(self, tmp_path):
        folder = random_chat.write(tmp_path, max_position_embeddings=4096)
        for window, size in ((None, 2048), (3000, 3000)):
            assert len(aa.load(folder, window=window)[1].tokenize("a" * 5000).tokens) == size
        with pytest.raises(AttawareError, match=r"window.*3,?840"):
            aa.load(folder, window=4000)

    @pytest.mark.parametrize(
        ("changes", "words"),
        [
            ({"model_type": "gemma3"}, "'gemma3'. Choose a supported one: .*qwen3"),
            ({"use_sliding_window": True}, "use_sliding_window"),
            ({"model_type": "mistral", "sliding_window": 64}, "sliding_window"),
            ({"quantization_config": {"quant_method": "awq"}}, 'precision="int8"'),
            ({"rope_scaling": {"rope_type": "longrope"}}, "longrope"),
            ({"template": None}, "instruction-tuned"),
            ({"template": "Hello"}, "does not frame"),
            ({"template": "{{ raise_exception('No') }}"}, "does not frame"),
        ],
    )
    def test_refusals(self, tmp_path, changes, words):
        with pytest.raises(AttawareError, match=words):
            aa.load(random_chat.write(tmp_path, **changes))

    def test_open_reasoning_is_closed(self, tmp_path):
        folder = random_chat.write(tmp_path, template="{{ messages[0].content }}<think>\n")
        tokenizer = aa.load(folder)[1]
        assert tokenizer.decode(tokenizer.tokenize("Fog.").tokens).endswith("</think>")

    def test_a_template_in_its_own_file(self, tmp_path):
        folder = random_chat.write(tmp_path)
        (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "<|end|>"}))
        (folder / "chat_template.jinja").write_text("|{{ messages[0].content }}=>")
        tokenizer = aa.load(folder, instruction="Cut")[1]
        assert tokenizer.decode(tokenizer.tokenize("Fog.").tokens) == "|Fog.\n\nCut="

    @pytest.mark.parametrize(
        ("option", "words"),
        [({"window": 512}, "fixed at 128"), ({"instruction": "Go"}, "takes no")],
    )
    def test_bart_has_neither_option(self, model, option, words):
        with pytest.raises(AttawareError, match=words):
            aa.load(model, **option)
