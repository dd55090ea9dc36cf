"""BART in plain float64 NumPy, one document at a time: the answer that needs no torch."""

import json
import math

import numpy as np
from safetensors.numpy import load_file


class NumpyBart:
    def __init__(self, folder):
        self.config = json.loads((folder / "config.json").read_text())
        tensors = load_file(folder / "model.safetensors")
        self.weights = {k.removeprefix("model."): v.astype(float) for k, v in tensors.items()}

    def encode(self, tokens):
        x = self._embed("encoder", tokens)
        for index in range(self.config["encoder_layers"]):
            x, _ = self._attend(f"encoder.layers.{index}.self_attn", x, x)
            x = self._feed_forward(f"encoder.layers.{index}", x)
        return x

    def decode(self, source, inputs, per_head=False):
        """Logits and pooled cross attention at each step."""
        states, x, pooled = self.encode(source), self._embed("decoder", inputs), []
        for index in range(self.config["decoder_layers"]):
            x, _ = self._attend(f"decoder.layers.{index}.self_attn", x, x, is_causal=True)
            x, attention = self._attend(f"decoder.layers.{index}.encoder_attn", x, states)
            x = self._feed_forward(f"decoder.layers.{index}", x)
            pooled.append(attention)
        logits = x @ self.weights["shared.weight"].T + self.weights["final_logits_bias"]
        return logits, np.array(pooled) if per_head else np.mean(pooled, axis=(0, 1))

    def _embed(self, stack, tokens):
        words = self.weights["shared.weight"][list(tokens)]
        if self.config.get("scale_embedding"):
            words = words * math.sqrt(self.config["d_model"])
        positions = self.weights[f"{stack}.embed_positions.weight"][2 : 2 + len(tokens)]
        return self._norm(f"{stack}.layernorm_embedding", words + positions)

    def _attend(self, name, x, context, is_causal=False):
        heads = self.config[f"{name[:7]}_attention_heads"]
        queries, keys, values = (
            np.split(self._linear(f"{name}.{part}_proj", each), heads, axis=1)
            for part, each in (("q", x), ("k", context), ("v", context))
        )
        outputs, attention = [], []
        for query, key, value in zip(queries, keys, values, strict=True):
            weights = np.exp(query @ key.T / math.sqrt(query.shape[1]))
            weights = np.tril(weights) if is_causal else weights
            attention.append(weights / weights.sum(axis=1, keepdims=True))
            outputs.append(attention[-1] @ value)
        x = x + self._linear(f"{name}.out_proj", np.hstack(outputs))
        return self._norm(f"{name}_layer_norm", x), attention

    def _feed_forward(self, layer, x):
        hidden = self._linear(f"{layer}.fc1", x)
        hidden = hidden * (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
        return self._norm(f"{layer}.final_layer_norm", x + self._linear(f"{layer}.fc2", hidden))

    def _linear(self, name, x):
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, name, x):
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
