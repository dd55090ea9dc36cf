"""Token for token against transformers' `generate`."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

from attaware_jax import Predictor, Summarizer, checkpoint_search
from attaware_jax.search import beam_search
from tests import random_bart, warned
from tests.plain import PLAIN
from tests.test_array_level import decode
from tests.texts import DOCUMENTS, REFERENCES

pytestmark = warned.of_the_cap

ARTICLE = (Path(__file__).parents[2] / "examples" / "article.txt").read_text().strip()
NOTICE = (
    "The town library will close for six weeks from 3 March while its roof is replaced. Books that "
    "are on loan may be kept until it opens again, and no fines will be charged. A van with about "
    "two thousand titles will stop in the market square on Tuesdays and Saturdays, and the "
    "children's story hour moves to the Methodist hall. The head librarian, Priya Anand, said that "
    "rain had already ruined a shelf of local maps and that the work could not wait for summer."
)


def their_model(name, **options):
    from transformers import AutoModelForSeq2SeqLM

    return AutoModelForSeq2SeqLM.from_pretrained(name, **options).eval()


def generate(model, source, **settings):
    import torch

    source = torch.tensor(np.array([source]), dtype=torch.long)
    return model.generate(source, attention_mask=torch.ones_like(source), **settings)


def checkpoint_tokens(summarizer, text):
    @jax.jit
    def decode(model, tokens, mask):
        search = checkpoint_search(model.generation)
        return beam_search(model, search, model.init_cache(model.encode(tokens, mask), search))

    found = decode(summarizer.model, *summarizer.tokenizer(text))
    return found.tokens[0, 0, : found.length[0, 0]].tolist()


@pytest.mark.peers
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_beams": 1, "early_stopping": False, "length_penalty": 1.0},
        {"num_beams": 2, "no_repeat_ngram_size": 1, "decoder_start_token_id": random_bart.PAD},
        {"num_beams": 6, "no_repeat_ngram_size": 2, "min_length": 0},
        {"no_repeat_ngram_size": 0, "length_penalty": 0.6},
        {"early_stopping": False},
        {"early_stopping": False, "length_penalty": 1.0},
        {"early_stopping": "never", "length_penalty": 1.0},
        {"early_stopping": "never", "length_penalty": -0.5},
        {"forced_bos_token_id": None, "min_length": 3},
        {"forced_eos_token_id": None, "max_length": 12},
        {"max_length": 12},
        {"no_repeat_ngram_size": 1},  # The start token then bans the end token.
        {"min_length": 25},
        {"repetition_penalty": 1.7},
        {"eos_token_id": [random_bart.EOS, 78]},
    ],
    ids=str,
)
@warned.of("Not in the source")
def test_beam_search_on_tiny_models(tmp_path, settings):
    lengths = set()
    for seed in (0, 1):
        folder = random_bart.write(tmp_path / str(seed), seed, generation=settings)
        ours, theirs = Summarizer.from_pretrained(folder, precision="float32"), their_model(folder)
        for summary in ours.summarize(DOCUMENTS[:8], method="beam"):
            assert summary.hypotheses[0].tokens == tuple(
                generate(theirs, summary.source_tokens)[0, 1:].tolist()
            )
            lengths.add(len(summary.hypotheses[0].tokens))
        if seed == 0 and settings.keys() & {"early_stopping", "repetition_penalty"}:
            assert checkpoint_tokens(ours, DOCUMENTS[7]) == list(summary.hypotheses[0].tokens)
    assert len(lengths) > 1 or settings == {"no_repeat_ngram_size": 1}


@pytest.mark.peers
def test_n_best_lists_and_their_scores(model, summarizer):
    theirs = their_model(model)
    for summary in summarizer.summarize(DOCUMENTS, method="beam"):
        asked = {"num_return_sequences": 4, "output_scores": True, "return_dict_in_generate": True}
        expected = generate(theirs, summary.source_tokens, **asked)
        best = summary.hypotheses[:4]
        assert [each.score for each in best] == pytest.approx(expected.sequences_scores, rel=1e-4)
        for each, tokens in zip(best, expected.sequences.tolist(), strict=True):
            assert list(each.tokens) == tokens[1 : 1 + len(each.tokens)]


@pytest.mark.peers
def test_the_oracle_equals_their_pooled_cross_attention(model, summarizer, tokenizer):
    import torch

    summary = summarizer.summarize(DOCUMENTS[0], budget="oracle", reference=REFERENCES[0])
    source, labels = (
        torch.tensor(tokenizer.tokenize(text).tokens[None], dtype=torch.long)
        for text in (DOCUMENTS[0], REFERENCES[0])
    )
    output = their_model(model, attn_implementation="eager")(
        source, labels=labels, output_attentions=True
    )
    expected = torch.cat(output.cross_attentions).mean(dim=(0, 1)).sum(dim=0)
    np.testing.assert_allclose(summary.budget, expected.detach().numpy(), atol=1e-5)


@pytest.fixture(scope="module")
def real():
    return Summarizer.from_pretrained("facebook/bart-large-cnn", precision="float32")


@pytest.mark.peers
@pytest.mark.real_weights
def test_beam_search_with_real_weights(real):
    from transformers import AutoTokenizer

    name = "facebook/bart-large-cnn"
    tokenizer, theirs = AutoTokenizer.from_pretrained(name), their_model(name)
    for text in (ARTICLE, NOTICE):
        summary, expected = (
            real.summarize(text, method="beam"),
            generate(theirs, tokenizer(text).input_ids)[0],
        )
        assert list(summary.tokens) == expected[1:].tolist()
        assert summary.text == tokenizer.decode(expected, skip_special_tokens=True).strip()


@pytest.mark.real_weights
def test_the_shipped_predictor_steers_real_weights(real):
    summary = real.summarize(ARTICLE, style="news", gamma=1, **PLAIN | {"max_length": 142})
    assert "ferry" in summary.text.lower()
    assert "batteries" in summary.text
    assert summary.text.endswith(".")
    assert abs(len(summary.tokens) / summary.budget.sum() - 1) < 0.35
    found = decode(real.model, Predictor.load("news"), *real.tokenizer([ARTICLE]), 12.0)
    assert tuple(found.tokens[0, 0, : found.length[0, 0]].tolist()) == summary.tokens


@pytest.mark.real_weights
def test_banning_and_starting_real_weights(real):
    summary = real.summarize(ARTICLE, ban=["ferry", "Skerrow"], start_with="Fishermen")
    assert summary.text.startswith("Fishermen ")
    assert not re.search(r"\b(ferry|skerrow)\b", summary.text, re.IGNORECASE)


@pytest.mark.real_weights
def test_steering_real_weights(real):
    summary = real.summarize(ARTICLE, length=45, focus="maritime museum", avoid="140 passengers")
    assert "museum" in summary.text
    assert "140" not in summary.text
    assert summary.text.endswith(".")
    assert summary.length_reached == pytest.approx(45, rel=0.2)


@pytest.mark.real_weights
def test_a_repetitive_chat_log_does_not_loop(real):
    summary = real.summarize("Ana: are you there?\nBo: yes <mask>\nAna: ok ok ok\n" * 12)
    words = summary.text.split()
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    assert max(map(trigrams.count, trigrams)) <= 2  # A word of several tokens may come again.
    assert not summary.hit_cap
