"""Tiny random checkpoints of every family, in transformers' format and without torch."""

import json
import string

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import processors

from tests import random_bart
from tests.random_bart import EOS, PAD

FAMILIES = ("bart", "distilbart", "pegasus", "t5", "flan-t5")
UNFORCED = {"bos_token_id": None, "forced_bos_token_id": None, "decoder_start_token_id": PAD}
T5 = {
    "model_type": "t5",
    "vocab_size": 260,
    "d_model": 16,
    "d_kv": 6,
    "d_ff": 24,
    "num_heads": 3,
    "num_layers": 3,
    "num_decoder_layers": 2,
    "n_positions": 128,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 20,
    "decoder_start_token_id": PAD,
    "pad_token_id": PAD,
    "eos_token_id": EOS,
}
TASK = {"num_beams": 3, "min_length": 5, "max_length": 30, "no_repeat_ngram_size": 2}


def write(folder, family):
    if family == "bart":
        return random_bart.write(folder)
    if family == "distilbart":
        return random_bart.write(folder, encoder_layers=2, decoder_layers=1)
    settings = {"model_type": "pegasus", "scale_embedding": True, "activation_function": "relu"}
    random_bart.write(folder, generation=UNFORCED, end_bias=7, **settings)
    tokenizer = random_bart.byte_tokenizer(260)
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", EOS)])
    tokenizer.save(str(folder / "tokenizer.json"))
    if family == "pegasus":
        weights = {
            name.replace("layernorm_embedding", "layer_norm"): tensor
            for name, tensor in load_file(folder / "model.safetensors").items()
            if "embed_positions" not in name
        }
    else:
        is_flan = family == "flan-t5"
        config = T5 | {"task_specific_params": {"summarization": TASK | {"prefix": "tl: "}}}
        if is_flan:
            config |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        (folder / "config.json").write_text(json.dumps(config))
        tokens = {name: value for name, value in T5.items() if name.endswith("token_id")}
        (folder / "generation_config.json").write_text(json.dumps(tokens))
        letters = [tokenizer.token_to_id(letter) for letter in string.ascii_lowercase + "Ġ"]
        weights = _t5_weights(is_flan, [EOS, *letters])
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def _t5_weights(is_flan, favoured):
    head = "lm_head" if is_flan else "shared"
    shapes = {"shared": (260, 16), head: (260, 16)}
    for stack, layers, attentions in (("encoder", 3, ["Self"]), ("decoder", 2, ["Self", "EncDec"])):
        shapes[f"{stack}.final_layer_norm"] = (16,)
        shapes[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"] = (8, 3)
        for block in (f"{stack}.block.{index}.layer" for index in range(layers)):
            for number, kind in enumerate(attentions):
                shapes |= {f"{block}.{number}.{kind}Attention.{part}": (18, 16) for part in "qkv"}
                shapes[f"{block}.{number}.{kind}Attention.o"] = (16, 18)
            dense = f"{block}.{len(attentions)}.DenseReluDense"
            shapes |= {f"{dense}.{n}": (24, 16) for n in (["wi_0", "wi_1"] if is_flan else ["wi"])}
            shapes[f"{dense}.wo"] = (16, 24)
            shapes |= {f"{block}.{n}.layer_norm": (16,) for n in range(len(attentions) + 1)}
    random = np.random.RandomState(0)
    weights = {name: 0.35 * random.standard_normal(shape) for name, shape in shapes.items()}
    weights[head][favoured] *= 3
    return {f"{k}.weight": np.float32(1 + v / 4 if "norm" in k else v) for k, v in weights.items()}
