import pytest

from attaware_jax import AttawareError
from attaware_jax.models.tokenizer import Tokenizer
from tests.random_bart import BOS, EOS, byte_tokenizer


@pytest.mark.parametrize("text", ["a <mask> b", "a </s><s> b", "<pad>", "汉字 é\r\u2028\x85."])
def test_special_tokens_in_a_text_are_plain_characters(pretrained, text):
    tokens, cut, _ = pretrained.tokenizer.source(text, 128)
    assert (tokens[0], tokens[-1], cut) == (BOS, EOS, 0)
    assert len(tokens) == 2 + len(text.encode())
    assert pretrained.tokenizer.decode(tokens.tolist()) == text


def test_a_long_text_is_cut_and_counted_across_its_pieces(pretrained):
    tokens, cut, _ = pretrained.tokenizer.source("word " * 40_000 + "x" * 150_000, 128)
    assert (len(tokens), tokens[-1], cut) == (128, EOS, 350_000 - 126)


def test_half_a_surrogate_pair_is_replaced(pretrained):
    tokens, *_ = pretrained.tokenizer.source("a\ud83db", 128)
    assert pretrained.tokenizer.decode(tokens.tolist()) == "a\ufffdb"


def test_a_token_without_an_embedding_is_refused():
    backend = byte_tokenizer(260)
    backend.add_tokens(["[speaker]"])
    with pytest.raises(AttawareError, match=r"no embedding for the token '\[speaker\]'"):
        Tokenizer(backend, 260).source("[speaker] Hello", 128)
