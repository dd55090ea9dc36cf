"""The encoder-decoder of BART, PEGASUS and T5, for inference.

Layers are jitted one by one. All layers of a stack then share one trace inside an outer `jit`,
and one small compilation outside it, which makes fine length buckets affordable.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.models import kernels, layers
from attaware_jax.models.cache import MASKED, Cache, CacheUser, Prefixes, mask_bias
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.keys_values import ByteKeysValues, KeysValues, Stored
from attaware_jax.models.layers import Attention, FeedForward, LayerNorm, Matrix, Residual, Weights
from attaware_jax.models.pooling import Pooling, pooled_heads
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

    @jax.jit
    def cross_kv(self, states: Float[Array, "document source width"]) -> KeysValues:
        return self.cross_attention.keys_values(states)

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
        dtype = self.self_attention.key_value_dtype
        inputs, *others = kernels.apart(self.self_residual.read(x), 3, dtype)
        prefixes = past.write(self.self_attention.keys_values(*others), slots)
        attended = self.self_attention.over_prefixes(inputs, prefixes, bias)
        return self.self_residual.add(x, attended), prefixes

    @jax.jit
    def attend_to_source(
        self,
        x: Float[Array, "document query width"],
        source: Stored,
        bias: Float[Array, "document source"],
        pooled: Bool[Array, " head"] | None,
    ) -> tuple[Float[Array, "document query width"], Float[Array, "document *head query source"]]:
        """With the sum of the `pooled` heads' attention, or else with each head's."""
        inputs = self.cross_residual.read(x)
        attended, attention = self.cross_attention(inputs, source, bias[:, None, None])
        if pooled is not None:
            attention = attention.sum(axis=1, where=pooled[:, None, None])
        return self.feed_forward(self.cross_residual.add(x, attended)), attention


class Ends(nnx.Module):
    """What a stack has besides its layers."""

    def __init__(self, weights: Weights, heads: int, is_causal: bool) -> None:
        is_relative = weights.config.position_kind == "relative"
        self.table = _own_table(weights / "embed_tokens")
        self.embed = Embedder(weights)
        self.relative = RelativeBias(weights, heads, is_causal) if is_relative else None
        self.norm = LayerNorm(weights / "layer_norm") if weights.config.norm_first else None

    def finish(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return x if self.norm is None else self.norm(x)


class Transformer(nnx.Module):
    """Behind `Model`. Another kind of network needs only these methods, and `pooling`."""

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
        if config.may_have_own_head and "lm_head.weight" in weights.checkpoint:
            self.head: Matrix | None = Matrix(weights / "lm_head", config.width, config.vocab_size)
        else:
            self.head = _own_table(weights / "lm_head")
        self.pooling: Pooling = None
        self.stack = config.decoder
        self.has_spare_slots, self.cache_bytes = weights.is_cpu, weights.cache_bytes
        self.output_scale = config.output_scale
        self.logit_bias = nnx.data(None)
        if "final_logits_bias" in weights.checkpoint:  # transformers does not train it.
            bias = nnx.Variable(weights.read("final_logits_bias", 1, config.vocab_size))
            self.logit_bias = weights.named("final_logits_bias", bias)

    def encode(
        self,
        tokens: Int[Array, "document source"],
        bias: Float[Array, "document source"],
        kept: Float[Array, "document source width"] | None = None,
    ) -> tuple[Float[Array, "document source width"], tuple[KeysValues, ...]]:
        states = self.encoder_states(tokens, bias) if kept is None else kept
        return states, tuple(layer.cross_kv(states) for layer in self.decoder_layers)

    def encoder_states(
        self, tokens: Int[Array, "document source"], bias: Float[Array, "document source"]
    ) -> Float[Array, "document source width"]:
        x, relative = _embedded(self.encoder, self.encoder.table or self.table, tokens, bias)
        for layer in self.encoder_layers:
            x = layer(x, bias, relative)
        return self.encoder.finish(x)

    @staticmethod
    def keep(states: Float[Array, "document source width"], _: tuple[KeysValues, ...]) -> Array:
        return states

    def teacher_force(
        self, source: Encoded, start: int, targets: Int[ArrayLike, "document step"], per_head: bool
    ) -> tuple[Float[Array, "document step width"], Float[Array, "document *heads step source"]]:
        x, bias = _shifted_inputs(self.decoder, self.table, start, targets)
        pooled, attention = pooled_heads(self.pooling, self.stack), []
        for layer, kv, heads in zip(self.decoder_layers, source.cross_kv, pooled, strict=True):
            x = layer.attend_causally(x, bias)
            x, share = layer.attend_to_source(x, kv, source.bias, None if per_head else heads)
            attention.append(share)
        return x, jnp.stack(attention, axis=1) if per_head else _mean(attention, pooled)

    def logits(self, states: Float[Array, "*batch width"]) -> Float[Array, "*batch vocab"]:
        logits = (self.head or self.table)(self.decoder.finish(states) * self.output_scale)
        if self.logit_bias is None:
            return logits
        return logits + jax.lax.stop_gradient(self.logit_bias[0])

    def init_cache(self, source: Encoded, user: CacheUser) -> Cache:
        cross_kv: tuple[Stored, ...] = source.cross_kv
        if self.cache_bytes:
            cross_kv = tuple(ByteKeysValues.of(each, self.cache_bytes) for each in source.cross_kv)
        return Cache.empty(cross_kv, source.bias, user, self.has_spare_slots)

    def step(
        self, cache: Cache, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Float[Array, "document beam source"], Cache]:
        cache, slots = cache.claim(position)
        bias = mask_bias(cache.ancestry)[:, None]
        if self.decoder.relative:
            bias += self.decoder.relative(position[:, None], cache.positions)
        x = self.decoder.embed(self.decoder.table or self.table, tokens, position[:, None])
        pooled, prefixes, attention = pooled_heads(self.pooling, self.stack), [], []
        for layer, past, kv, heads in zip(
            self.decoder_layers, cache.layers, cache.cross_kv, pooled, strict=True
        ):
            x, prefix = layer.attend_to_prefixes(x, past, slots, bias)
            x, share = layer.attend_to_source(x, kv, cache.source_bias, heads)
            prefixes.append(prefix)
            attention.append(share)
        return self.logits(x), _mean(attention, pooled), cache._replace(layers=tuple(prefixes))

    def reorder(self, cache: Cache, parents: Int[Array, "document beam"]) -> Cache:
        return cache.reorder(parents)

    def only_for(self, is_live: Bool[Array, "document beam"]) -> "Transformer":
        return layers.only_for(self, is_live.ravel())


def _own_table(weights: Weights) -> Matrix | None:
    """A table that the configuration ties to the shared one, but that a fine-tune has changed."""
    if not weights.checkpoint.is_untied(f"{weights.prefix}weight"):
        return None
    weights = replace(weights, checkpoint=weights.checkpoint.unsampled())
    return Matrix(weights, weights.config.width, weights.config.vocab_size)


@jax.jit
def _embedded(
    encoder: Ends,
    table: Matrix,
    tokens: Int[Array, "document source"],
    bias: Float[Array, "document source"],
) -> tuple[Float[Array, "document source width"], Float[Array, "head source source"] | None]:
    positions = jnp.arange(tokens.shape[1])
    # A row that is padded on the left counts from its first token.
    own = jnp.maximum(positions - (bias > MASKED).argmax(axis=1)[:, None], 0)
    relative = encoder.relative(positions, positions) if encoder.relative else None
    return encoder.embed(table, tokens, own), relative


@jax.jit
def _shifted_inputs(
    decoder: Ends, table: Matrix, start: int, targets: Int[Array, "document step"]
) -> tuple[Float[Array, "document step width"], Float[Array, "1 #head step step"]]:
    """Each step reads the target before its own, and sees no later one."""
    positions = jnp.arange(targets.shape[1])
    inputs = jnp.roll(targets, 1, axis=1).at[:, 0].set(start)
    x = decoder.embed(decoder.table or table, inputs, positions)
    bias = mask_bias(positions <= positions[:, None])[None, None]
    return x, bias + decoder.relative(positions, positions) if decoder.relative else bias


@jax.jit
def _mean(sums: list[Array], pooled: Bool[Array, "layer head"]) -> Array:
    return sum(sums[1:], sums[0]) / pooled.sum(dtype=jnp.float32)
