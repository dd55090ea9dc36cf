"""The encoder-decoder of BART, PEGASUS and T5, for inference.

Layers are jitted one by one. All layers of a stack then share one trace inside an outer `jit`,
and one small compilation outside it, which makes fine length buckets affordable.
"""

from functools import partial

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from attaware_jax.models.cache import MASKED, Cache, KeysValues, Memory, Prefixes, mask_bias
from attaware_jax.models.layers import Attention, FeedForward, LayerNorm, Matrix, Residual, Weights
from attaware_jax.models.positions import Embedder, RelativeBias


class EncoderLayer(nnx.Module):
    def __init__(self, weights: Weights) -> None:
        stack = weights.config.encoder
        self.attention = Attention(weights / "self_attn", stack)
        self.attention_residual = Residual(weights / "self_attn_layer_norm")
        self.feed_forward = FeedForward(weights, stack)

    @jax.jit
    def __call__(
        self,
        x: Float[Array, "document source width"],
        bias: Float[Array, "document source"],
        relative: Float[Array, "head source source"] | None,
    ) -> Float[Array, "document source width"]:
        attended = self.attention.bidirectional(self.attention_residual.read(x), bias, relative)
        return self.feed_forward(self.attention_residual.add(x, attended))


class DecoderLayer(nnx.Module):
    """The query axis holds a step's beams in search, and all steps in teacher forcing."""

    def __init__(self, weights: Weights) -> None:
        stack = weights.config.decoder
        self.self_attention = Attention(weights / "self_attn", stack)
        self.self_residual = Residual(weights / "self_attn_layer_norm")
        self.cross_attention = Attention(weights / "encoder_attn", stack)
        self.cross_residual = Residual(weights / "encoder_attn_layer_norm")
        self.feed_forward = FeedForward(weights, stack)

    @partial(jax.jit, static_argnames="positions")
    def remember(self, states: Float[Array, "document source width"], positions: int) -> KeysValues:
        return self.cross_attention.keys_values(states).padded(positions)

    @jax.jit
    def attend_causally(
        self, x: Float[Array, "document step width"], bias: Float[Array, "1 #head step step"]
    ) -> Float[Array, "document step width"]:
        inputs = self.self_residual.read(x)
        attended, _ = self.self_attention(inputs, self.self_attention.keys_values(inputs), bias)
        return self.self_residual.add(x, attended)

    @jax.jit
    def attend_to_prefixes(
        self,
        x: Float[Array, "document beam width"],
        past: Prefixes,
        slots: Int[Array, "document beam"],
        bias: Float[Array, " document #head beam slot"],
    ) -> tuple[Float[Array, "document beam width"], Prefixes]:
        inputs = self.self_residual.read(x)
        prefixes = past.write(self.self_attention.keys_values(inputs), slots)
        attended = self.self_attention.over_prefixes(inputs, prefixes, bias)
        return self.self_residual.add(x, attended), prefixes

    @jax.jit
    def attend_to_source(
        self,
        x: Float[Array, "document query width"],
        source: KeysValues,
        bias: Float[Array, "document source"],
    ) -> tuple[Float[Array, "document query width"], Float[Array, "document query source"]]:
        inputs = self.cross_residual.read(x)
        attended, probabilities = self.cross_attention(inputs, source, bias[:, None, None])
        return self.feed_forward(self.cross_residual.add(x, attended)), probabilities


class Ends(nnx.Module):
    """What a stack has besides its layers."""

    def __init__(self, weights: Weights, heads: int, is_causal: bool) -> None:
        is_relative = weights.config.position_kind == "relative"
        self.embed = Embedder(weights)
        self.relative = RelativeBias(weights, heads, is_causal) if is_relative else None
        self.norm = LayerNorm(weights / "layer_norm") if weights.config.norm_first else None

    def finish(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return x if self.norm is None else self.norm(x)


class Transformer(nnx.Module):
    """Implements `Model`."""

    def __init__(self, weights: Weights) -> None:
        config, encoder, decoder = weights.config, weights / "encoder", weights / "decoder"
        self.table = Matrix(weights / "shared", config.width, config.vocab_size)
        self.encoder = Ends(encoder, config.encoder.heads, is_causal=False)
        self.decoder = Ends(decoder, config.decoder.heads, is_causal=True)
        self.encoder_layers = nnx.data(
            [EncoderLayer(encoder / f"layers.{i}") for i in range(config.encoder.layers)]
        )
        self.decoder_layers = nnx.data(
            [DecoderLayer(decoder / f"layers.{i}") for i in range(config.decoder.layers)]
        )
        has_head = config.may_have_own_head and "lm_head.weight" in weights.checkpoint
        self.head = (
            Matrix(weights / "lm_head", config.width, config.vocab_size) if has_head else None
        )
        self.output_scale = config.output_scale
        self.logit_bias = nnx.Param(
            weights.read("final_logits_bias", 1, config.vocab_size)[0]
            if "final_logits_bias" in weights.checkpoint
            else jnp.zeros(config.vocab_size, jnp.float32)
        )

    def encode(
        self, tokens: Int[Array, "document source"], bias: Float[Array, "document source"]
    ) -> Float[Array, "document source width"]:
        positions = jnp.arange(tokens.shape[1])
        x = self.encoder.embed(self.table, tokens, positions)
        relative = self.encoder.relative and self.encoder.relative(positions, positions)
        for layer in self.encoder_layers:
            x = layer(x, bias, relative)
        return self.encoder.finish(x)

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
        positions = jnp.arange(inputs.shape[1])
        x = self.decoder.embed(self.table, inputs, positions)
        bias = _causal_bias(self.decoder.relative, positions)
        attention = []
        for layer, source in zip(self.decoder_layers, memory.layers, strict=True):
            x = layer.attend_causally(x, bias)
            x, probabilities = layer.attend_to_source(x, source, memory.bias)
            attention.append(probabilities)
        return x, _mean(attention)

    def logits(self, states: Float[Array, "*batch width"]) -> Float[Array, "*batch vocab"]:
        head = self.head or self.table
        return head(self.decoder.finish(states) * self.output_scale) + self.logit_bias[...]

    def init_cache(self, memory: Memory, beams: int, steps: int, apart: bool = False) -> Cache:
        return Cache.empty(memory, beams, steps, apart)

    def step(
        self, cache: Cache, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Float[Array, "document beam source"], Cache]:
        cache, slots = cache.claim(position)
        memory, bias = cache.memory, mask_bias(cache.ancestry)[:, None]
        if self.decoder.relative:
            bias += self.decoder.relative(position[:, None], cache.positions)
        x = self.decoder.embed(self.table, tokens, position[:, None])
        prefixes, attention = [], []
        for layer, past, source in zip(
            self.decoder_layers, cache.layers, memory.layers, strict=True
        ):
            x, prefix = layer.attend_to_prefixes(x, past, slots, bias)
            x, probabilities = layer.attend_to_source(x, source, memory.bias)
            prefixes.append(prefix)
            attention.append(probabilities)
        return self.logits(x), _mean(attention), cache._replace(layers=tuple(prefixes))

    def reorder(self, cache: Cache, parents: Int[Array, "document beam"]) -> Cache:
        return cache.reorder(parents)


@jax.jit
def _causal_bias(
    relative: RelativeBias | None, positions: Int[Array, " step"]
) -> Float[Array, "1 #head step step"]:
    bias = mask_bias(positions <= positions[:, None])[None, None]
    return bias + relative(positions, positions) if relative else bias


@jax.jit
def _mean(arrays: list[Array]) -> Array:
    return sum(arrays[1:], arrays[0]) / len(arrays)
