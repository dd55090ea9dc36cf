import json
import pickle
import shutil

import pytest
import tokenizers

from attaware_jax import AttawareError, AttawareWarning, load
from attaware_jax.models.tokenizer import Tokenizer
from tests import random_bart
from tests.random_bart import BOS, EOS, PAD, byte_tokenizer


@pytest.mark.parametrize("text", ["a <mask> b", "a </s><s> b", "<pad>", "汉字 é\r\u2028\x85."])
def test_special_tokens_in_a_text_are_plain_characters(tokenizer, text):
    tokens, cut, _ = tokenizer.tokenize(text)
    assert (tokens[0], tokens[-1], cut) == (BOS, EOS, 0)
    assert len(tokens) == 2 + len(text.encode())
    assert tokenizer.decode(tokens.tolist()) == text


def test_a_long_text_is_cut_and_counted_across_its_pieces(tokenizer):
    tokens, cut, _ = tokenizer.tokenize("word " * 40_000 + "x" * 150_000)
    assert (len(tokens), tokens[-1], cut) == (128, EOS, 350_000 - 126)


def test_half_a_surrogate_pair_is_replaced(tokenizer):
    tokens, *_ = tokenizer.tokenize("a\ud83db")
    assert tokenizer.decode(tokens.tolist()) == "a\ufffdb"


def test_a_token_without_an_embedding_is_refused(bart):
    backend = byte_tokenizer(260)
    backend.add_tokens(["[speaker]"])
    with pytest.raises(AttawareError, match=r"no embedding for the token '\[speaker\]'"):
        Tokenizer(backend, 260, 128, bart.generation).tokenize("[speaker] Hello")


def test_a_batch_is_padded_to_a_power_of_two_or_cut_with_a_warning(tokenizer):
    tokens, mask = tokenizer(["ab", "c" * 70])
    assert (tokens.shape, mask.sum(axis=1).tolist()) == ((2, 128), [4, 72])
    assert tokens[0, 3:5].tolist() == [EOS, PAD]
    with pytest.warns(AttawareWarning, match="1 of 2 documents were cut to 8"):
        tokens, mask = tokenizer(["ab", "c" * 70], length=8)
    assert (tokens.shape, tokens[1, -1]) == ((2, 8), EOS)


def test_targets_are_what_generation_would_give(tokenizer):
    tokens, mask = tokenizer.targets(["It cost $3.5m .\nThe .22 rifle  was sold .", "long " * 99])
    assert tokenizer.decode(tokens[0]) == "It cost $3.5m. The .22 rifle was sold."
    assert mask.sum(axis=1).tolist() == [40, 127]
    assert [row[real > 0][[0, -1]].tolist() for row, real in zip(tokens, mask, strict=True)] == [
        [BOS, EOS]
    ] * 2


@pytest.mark.parametrize("texts", [[], [None], b"bytes", 7])
def test_only_texts_are_taken(tokenizer, texts):
    with pytest.raises(AttawareError, match="takes a text"):
        tokenizer(texts)


def test_the_pieces_spell_the_text_byte_by_byte(tokenizer):
    text = "Łódź, 汉字\n\xadand\x7f"
    assert b"".join(tokenizer.pieces[id] for id in tokenizer.tokenize(text).tokens) == text.encode()


def test_a_pickled_tokenizer_still_reads_special_tokens_as_text(tokenizer):
    assert len(pickle.loads(pickle.dumps(tokenizer)).tokenize("</s>").tokens) == 6


def test_a_fine_tunes_own_special_token_is_one_token_and_is_not_written(bart):
    backend = random_bart.byte_tokenizer(260)
    backend.add_special_tokens(["<turn>"])
    tokenizer = Tokenizer(backend, 270, 128, bart.generation)
    for each in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        tokens = each.tokenize("a<turn>b").tokens
        assert tokens[2:-2].tolist() == [backend.token_to_id("<turn>")]
        assert each.decode(tokens) == "ab"
        assert len(each.tokenize("</s><pad><mask>").tokens) == 2 + len("</s><pad><mask>")


def sentence_pieces(tmp_path, model, **settings):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<n>", "▁", ".", "▁spring", "Next", "a"]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(p, -1.0) for p in pieces], 3))
    backend.decoder = tokenizers.decoders.Metaspace()
    folder = shutil.copytree(model, tmp_path / "copy")
    backend.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return load(folder)[1]


@pytest.mark.parametrize(("tidies", "text"), [(True, "spring.\nNext"), (False, "spring .\nNext")])
def test_spaces_before_stops_and_pegasuss_line_breaks(tmp_path, model, tidies, text):
    tokenizer = sentence_pieces(tmp_path, model, clean_up_tokenization_spaces=tidies)
    assert tokenizer.decode([7, 5, 6, 4, 8]) == text
