"""Writes a BART with random weights in transformers' format, without torch or a download."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

BOS, PAD, EOS = 0, 1, 2
TINY = {
    "vocab_size": 260,
    "d_model": 16,
    "max_position_embeddings": 128,
    "encoder_layers": 1,
    "encoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_layers": 2,
    "decoder_attention_heads": 4,
    "decoder_ffn_dim": 32,
}
GENERATION = {
    "bos_token_id": BOS,
    "pad_token_id": PAD,
    "eos_token_id": EOS,
    "decoder_start_token_id": EOS,
    "forced_bos_token_id": BOS,
    "forced_eos_token_id": EOS,
    "num_beams": 4,
    "min_length": 6,
    "max_length": 40,
    "no_repeat_ngram_size": 3,
    "length_penalty": 2.0,
    "early_stopping": True,
}


def write(folder, seed=0, scale=0.35, end_bias=5.5, generation=None, **sizes):
    """Large weights make the output depend on the source, and `end_bias` varies its length."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"model_type": "bart", "activation_function": "gelu"} | TINY | sizes
    tokenizer = byte_tokenizer(config["vocab_size"])
    weights = random_weights(config, np.random.RandomState(seed), scale)
    letters = [tokenizer.token_to_id(letter) for letter in string.ascii_lowercase + "Ġ"]
    weights["final_logits_bias"][0, letters] += 5
    weights["final_logits_bias"][0, EOS] += end_bias
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text(json.dumps(GENERATION | (generation or {})))
    return folder


def byte_tokenizer(vocab_size):
    """A token for each byte. As in bart-large-cnn, <mask> lies beyond the embedding table."""
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    tokens = special + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens += [f"word{number}" for number in range(vocab_size - len(tokens))]
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", EOS), ("<s>", BOS))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([*special, "<mask>"])
    return tokenizer


def random_weights(config, random, scale):
    width, vocab = config["d_model"], config["vocab_size"]
    shapes = {"model.shared.weight": (vocab, width), "final_logits_bias": (1, vocab)}

    def add(name, *shape):
        shapes[f"model.{name}.weight"], shapes[f"model.{name}.bias"] = shape, shape[:1]

    for stack, attentions in (("encoder", ["self"]), ("decoder", ["self", "encoder"])):
        positions = config["max_position_embeddings"] + 2
        shapes[f"model.{stack}.embed_positions.weight"] = (positions, width)
        add(f"{stack}.layernorm_embedding", width)
        for index in range(config[f"{stack}_layers"]):
            layer, hidden = f"{stack}.layers.{index}", config[f"{stack}_ffn_dim"]
            for attention in attentions:
                for part in ("q", "k", "v", "out"):
                    add(f"{layer}.{attention}_attn.{part}_proj", width, width)
                add(f"{layer}.{attention}_attn_layer_norm", width)
            add(f"{layer}.fc1", hidden, width)
            add(f"{layer}.fc2", width, hidden)
            add(f"{layer}.final_layer_norm", width)

    def draw(name, shape):
        noise = random.standard_normal(shape).astype(np.float32) * scale
        if name.endswith("bias"):
            return noise / 4
        return 1 + noise / 4 if "norm" in name else noise

    return {name: draw(name, shape) for name, shape in shapes.items()}
