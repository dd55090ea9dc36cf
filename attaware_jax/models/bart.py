"""BART (Lewis et al., 2020), for inference.

Layers are jitted one by one. All layers of a stack then share one trace inside an outer `jit`,
and one small compilation outside it, which makes fine length buckets affordable.
"""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from attaware_jax.models.cache import MASKED, Cache, KeysValues, Memory, Prefixes, mask_bias
from attaware_jax.models.layers import Attention, FeedForward, LayerNorm, Matrix, Weights

_POSITION_OFFSET = 2  # BART's position tables begin with two unused rows.


@dataclass(frozen=True)
class BartConfig:
    """The fields of transformers' `BartConfig` that inference needs, under the same names."""

    vocab_size: int
    d_model: int
    max_position_embeddings: int
    encoder_layers: int
    encoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_layers: int
    decoder_attention_heads: int
    decoder_ffn_dim: int
    activation_function: str = "gelu"
    scale_embedding: bool = False


class Embedder(nnx.Module):
    def __init__(self, weights: Weights, config: BartConfig) -> None:
        rows = config.max_position_embeddings + _POSITION_OFFSET
        self.positions = nnx.Param(weights.read("embed_positions.weight", rows, config.d_model))
        self.norm = LayerNorm(weights / "layernorm_embedding", config.d_model)
        self.scale = config.d_model**0.5 if config.scale_embedding else 1.0

    @jax.jit
    def __call__(
        self, table: Matrix, tokens: Int[Array, "*batch"], positions: Int[Array, "*#batch"]
    ) -> Float[Array, "*batch width"]:
        words = table.lookup(tokens) * self.scale
        return self.norm(words + self.positions[positions + _POSITION_OFFSET])


class EncoderLayer(nnx.Module):
    def __init__(self, weights: Weights, config: BartConfig) -> None:
        width, activation = config.d_model, config.activation_function
        self.attention = Attention(weights / "self_attn", width, config.encoder_attention_heads)
        self.attention_norm = LayerNorm(weights / "self_attn_layer_norm", width)
        self.feed_forward = FeedForward(weights, width, config.encoder_ffn_dim, activation)
        self.feed_forward_norm = LayerNorm(weights / "final_layer_norm", width)

    @jax.jit
    def __call__(
        self, x: Float[Array, "document source width"], bias: Float[Array, "document source"]
    ) -> Float[Array, "document source width"]:
        x = self.attention_norm(x + self.attention.bidirectional(x, bias))
        return self.feed_forward_norm(x + self.feed_forward(x))


class DecoderLayer(nnx.Module):
    """The query axis holds a step's beams in search, and all steps in teacher forcing."""

    def __init__(self, weights: Weights, config: BartConfig) -> None:
        width, heads = config.d_model, config.decoder_attention_heads
        activation = config.activation_function
        self.self_attention = Attention(weights / "self_attn", width, heads)
        self.self_attention_norm = LayerNorm(weights / "self_attn_layer_norm", width)
        self.cross_attention = Attention(weights / "encoder_attn", width, heads)
        self.cross_attention_norm = LayerNorm(weights / "encoder_attn_layer_norm", width)
        self.feed_forward = FeedForward(weights, width, config.decoder_ffn_dim, activation)
        self.feed_forward_norm = LayerNorm(weights / "final_layer_norm", width)

    @partial(jax.jit, static_argnames="positions")
    def remember(self, states: Float[Array, "document source width"], positions: int) -> KeysValues:
        return self.cross_attention.keys_values(states).padded(positions)

    @jax.jit
    def attend_causally(
        self, x: Float[Array, "document step width"]
    ) -> Float[Array, "document step width"]:
        causal = mask_bias(jnp.tri(x.shape[1], dtype=bool))[None]
        attended, _ = self.self_attention(x, self.self_attention.keys_values(x), causal)
        return self.self_attention_norm(x + attended)

    @jax.jit
    def attend_to_prefixes(
        self,
        x: Float[Array, "document beam width"],
        past: Prefixes,
        slots: Int[Array, "document beam"],
        ancestry: Bool[Array, "document beam slot"],
    ) -> tuple[Float[Array, "document beam width"], Prefixes]:
        prefixes = past.write(self.self_attention.keys_values(x), slots)
        attended = self.self_attention.over_prefixes(x, prefixes, ancestry)
        return self.self_attention_norm(x + attended), prefixes

    @jax.jit
    def attend_to_source(
        self,
        x: Float[Array, "document query width"],
        source: KeysValues,
        bias: Float[Array, "document source"],
    ) -> tuple[Float[Array, "document query width"], Float[Array, "document query source"]]:
        attended, probabilities = self.cross_attention(x, source, bias[:, None])
        x = self.cross_attention_norm(x + attended)
        return self.feed_forward_norm(x + self.feed_forward(x)), probabilities


class Bart(nnx.Module):
    """Implements `Model`."""

    def __init__(self, weights: Weights, config: BartConfig) -> None:
        encoder, decoder = weights / "encoder", weights / "decoder"
        self.table = Matrix(weights / "shared", config.d_model, config.vocab_size)
        self.encoder_embedder = Embedder(encoder, config)
        self.decoder_embedder = Embedder(decoder, config)
        self.encoder_layers = nnx.data(
            [EncoderLayer(encoder / f"layers.{i}", config) for i in range(config.encoder_layers)]
        )
        self.decoder_layers = nnx.data(
            [DecoderLayer(decoder / f"layers.{i}", config) for i in range(config.decoder_layers)]
        )
        self.logit_bias = nnx.Param(
            weights.read("final_logits_bias", 1, config.vocab_size)[0]
            if "final_logits_bias" in weights.checkpoint
            else jnp.zeros(config.vocab_size, jnp.float32)
        )

    def encode(
        self, tokens: Int[Array, "document source"], bias: Float[Array, "document source"]
    ) -> Float[Array, "document source width"]:
        x = self.encoder_embedder(self.table, tokens, jnp.arange(tokens.shape[1]))
        for layer in self.encoder_layers:
            x = layer(x, bias)
        return x

    def remember(
        self,
        states: Float[Array, "document source width"],
        bias: Float[Array, "document source"],
        positions: int,
    ) -> Memory:
        bias = jnp.pad(bias, ((0, 0), (0, positions - bias.shape[1])), constant_values=MASKED)
        return Memory(
            tuple(layer.remember(states, positions) for layer in self.decoder_layers), bias
        )

    def teacher_force(
        self, memory: Memory, inputs: Int[Array, "document step"]
    ) -> tuple[Float[Array, "document step width"], Float[Array, "document step source"]]:
        x = self.decoder_embedder(self.table, inputs, jnp.arange(inputs.shape[1]))
        attention = []
        for layer, source in zip(self.decoder_layers, memory.layers, strict=True):
            x = layer.attend_causally(x)
            x, probabilities = layer.attend_to_source(x, source, memory.bias)
            attention.append(probabilities)
        return x, _mean(attention)

    def logits(self, states: Float[Array, "*batch width"]) -> Float[Array, "*batch vocab"]:
        return self.table(states) + self.logit_bias[...]

    def init_cache(self, memory: Memory, beams: int, steps: int) -> Cache:
        return Cache.empty(memory, beams, steps)

    def step(
        self, cache: Cache, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Float[Array, "document beam source"], Cache]:
        cache, slots = cache.claim(position)
        memory = cache.memory
        x = self.decoder_embedder(self.table, tokens, position[:, None])
        prefixes, attention = [], []
        for layer, past, source in zip(
            self.decoder_layers, cache.layers, memory.layers, strict=True
        ):
            x, prefix = layer.attend_to_prefixes(x, past, slots, cache.ancestry)
            x, probabilities = layer.attend_to_source(x, source, memory.bias)
            prefixes.append(prefix)
            attention.append(probabilities)
        return self.logits(x), _mean(attention), cache._replace(layers=tuple(prefixes))

    def reorder(self, cache: Cache, parents: Int[Array, "document beam"]) -> Cache:
        return cache.reorder(parents)


@jax.jit
def _mean(arrays: list[Array]) -> Array:
    return sum(arrays[1:], arrays[0]) / len(arrays)
