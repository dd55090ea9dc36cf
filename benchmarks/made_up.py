"""Models and documents that need no download, and cost as much to handle as real ones."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokenizers
from safetensors.numpy import load_file, save_file

import attaware_jax as aa
from attaware_jax.text.sentences import split_sentences
from benchmarks.processes import ROOT
from tests import random_bart

_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def write_large(folder: Path, layers: int = 12, **changes: Any) -> Path:
    """Random weights in the shapes of bart-large-cnn."""
    sizes = {"vocab_size": 50264, "d_model": 1024, "max_position_embeddings": 1024}
    for stack in ("encoder", "decoder"):
        sizes |= {
            f"{stack}_layers": layers,
            f"{stack}_attention_heads": 16,
            f"{stack}_ffn_dim": 4096,
        }
    settings = sizes | {"normalize_before": False} | changes
    return random_bart.write(folder, scale=0.03, generation={"max_length": 142}, **settings)


def teach_words(folder: Path) -> None:
    """Gives a random model a token for each word of the example, and a liking for plain ones.

    So the host has as much text to read and rank as with a real model, and no name to repair.
    """
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator([_example()], size, 1, False, _SPECIAL)
    trained.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    saved = json.loads(trained.to_str())
    vocab = saved["model"]["vocab"]
    vocab |= {f"unused{number}": number for number in range(len(vocab), size)}
    (folder / "tokenizer.json").write_text(json.dumps(saved))

    words = trained.encode(_example())
    plain = [i for i, word in zip(words.ids, words.tokens, strict=True) if word[1:].islower()]
    weights = load_file(folder / "model.safetensors")
    weights["final_logits_bias"][0, plain] = 15
    weights["final_logits_bias"][0, random_bart.EOS] = 25  # As soon as min_length lets it.
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def untrained_predictor(model: aa.Model, tokenizer: aa.Tokenizer, length: float) -> aa.Predictor:
    """With word rates, and budgets of about `length` tokens."""
    source = model.encode(*tokenizer(_example()))
    budget = length * source.mask / source.mask.sum()
    return aa.Predictor.new(model, "ranking").calibrate(model, source, budget)


def documents(tokenizer: aa.Tokenizer, lengths: Sequence[int]) -> list[str]:
    """The example's sentences in random order, with so many tokens each."""
    choose, sentences = random.Random(0).choices, split_sentences(_example())
    texts = [(" ".join(choose(sentences, k=length // 8)), length) for length in lengths]
    return [text[: tokenizer.tokenize(text, length).spans.max()] for text, length in texts]


def _example() -> str:
    return (ROOT / "examples" / "article.txt").read_text()
