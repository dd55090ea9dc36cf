"""Tiny random chat models of each architecture, in transformers' format and without torch."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

END_OF_TEXT, TURN, END_OF_TURN, THINK = 256, 257, 258, 259
TEMPLATE = (
    "{% for message in messages %}<|turn|>{{ message.role[0] }}\n{{ message.content }}"
    "{{ eos_token }}{% endfor %}{% if add_generation_prompt %}<|turn|>a\n"
    "{% if enable_thinking is not false %}<think>{% endif %}{% endif %}"
)
TINY = {
    "vocab_size": 264,
    "hidden_size": 24,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 512,
    "tie_word_embeddings": False,
    "rope_theta": 100.0,
}
STRETCHED = {"factor": 4.0, "original_max_position_embeddings": 128}
LLAMA3 = STRETCHED | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
ARCHITECTURES = {
    "smollm2": {"model_type": "llama", "tie_word_embeddings": True},
    "llama3": {"model_type": "llama", "rope_scaling": LLAMA3},
    "qwen2": {"model_type": "qwen2", "rope_scaling": STRETCHED | {"type": "yarn"}},
    "qwen3": {"model_type": "qwen3", "num_key_value_heads": 6},
}


def write(folder, architecture="llama3", template=TEMPLATE, **changes):
    """In two shards. Letters are likely, and two end tokens likely enough to vary the length."""
    folder.mkdir(parents=True, exist_ok=True)
    config, tokenizer = TINY | ARCHITECTURES[architecture] | changes, byte_tokenizer()
    random = np.random.RandomState(0)
    weights = {name: 0.35 * random.standard_normal(shape) for name, shape in shapes(config).items()}
    weights = {k: np.float32(1 + v / 4 if "norm" in k else v) for k, v in weights.items()}
    letters = [tokenizer.token_to_id(letter) for letter in string.ascii_lowercase + "Ġ."]
    head = weights.get("lm_head.weight", weights["model.embed_tokens.weight"])
    head[[*letters, END_OF_TEXT, END_OF_TURN]] *= 3
    places = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for shard in set(places.values()):
        own = {name: tensor for name, tensor in weights.items() if places[name] == shard}
        save_file(own, folder / shard, {"format": "pt"})
    tokenizer.save(str(folder / "tokenizer.json"))
    end = {"__type": "AddedToken", "content": "<|end|>"} if architecture == "qwen2" else "<|end|>"
    files = {
        "model.safetensors.index": {"metadata": {}, "weight_map": places},
        "config": config,
        "generation_config": {"eos_token_id": [END_OF_TEXT, END_OF_TURN], "do_sample": True},
        "tokenizer_config": {"chat_template": template, "eos_token": end},
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|text|>", "<|turn|>", "<|end|>"])
    tokenizer.add_tokens([AddedToken("<think>", special=False)])
    return tokenizer


def shapes(config):
    width, hidden, dim = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    inner, shared = config["num_attention_heads"] * dim, config["num_key_value_heads"] * dim
    matrices = {
        "q": (inner, width),
        "k": (shared, width),
        "v": (shared, width),
        "o": (width, inner),
    }
    layer = {f"self_attn.{name}_proj.weight": shape for name, shape in matrices.items()}
    layer |= {f"mlp.{name}_proj.weight": (hidden, width) for name in ("gate", "up")}
    layer |= {f"{name}_layernorm.weight": (width,) for name in ("input", "post_attention")}
    layer["mlp.down_proj.weight"] = (width, hidden)
    if config["model_type"] == "qwen2":
        layer |= {f"self_attn.{name}_proj.bias": matrices[name][:1] for name in "qkv"}
    if config["model_type"] == "qwen3":
        layer |= {f"self_attn.{name}_norm.weight": (dim,) for name in "qk"}
    table = config["vocab_size"], width
    found = {"model.embed_tokens.weight": table, "model.norm.weight": (width,)}
    found |= {} if config["tie_word_embeddings"] else {"lm_head.weight": table}
    for number in range(config["num_hidden_layers"]):
        found |= {f"model.layers.{number}.{name}": shape for name, shape in layer.items()}
    return found
