"""The network of Llama, SmolLM2 and Qwen, behind the methods of the encoder-decoder.

Encoding is the prompt's pass. Its keys and values stand where those of cross attention would, so
a document's beams share them, and one softmax spans them and each beam's own.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from attaware_jax.models import kernels, layers
from attaware_jax.models.cache import MASKED, Cache, CacheUser, Prefixes, mask_bias
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.keys_values import KeysValues
from attaware_jax.models.layers import FeedForward, LayerNorm, Linear, Matrix, Weights
from attaware_jax.models.pooling import Pooling, pooled_heads
from attaware_jax.models.rotary import Rotation

States = Float[Array, "document position width"]
ByHead = Float[Array, "document position head dim"]


class Layer(nnx.Module):
    """Each group of query heads shares one head of keys and values."""

    def __init__(self, weights: Weights) -> None:
        config, stack, own = weights.config, weights.config.decoder, weights / "self_attn"
        self.dim, self.group = stack.head_width, config.query_group
        inner, shared = stack.heads * self.dim, stack.heads * self.dim // self.group
        self.norm = LayerNorm(weights / "input_layernorm")
        self.query = Linear(own / "q_proj", config.width, inner)
        self.key = Linear(own / "k_proj", config.width, shared)
        self.value = Linear(own / "v_proj", config.width, shared)
        self.output = Linear(own / "o_proj", inner, config.width)
        self.query_norm = LayerNorm(own / "q_norm", self.dim) if config.norms_heads else None
        self.key_norm = LayerNorm(own / "k_norm", self.dim) if config.norms_heads else None
        self.feed_forward = FeedForward(weights, stack)
        self.fused, self.dtype = weights.fused_attention, jnp.dtype(weights.key_value_dtype)

    @jax.jit
    def read_prompt(
        self, x: States, rotate: Rotation, is_visible: Bool[Array, "document position position"]
    ) -> tuple[States, KeysValues]:
        queries, keys, values = self._project(x, rotate)
        context = KeysValues(keys.transpose(0, 2, 3, 1), values.swapaxes(1, 2))
        if self.fused:
            narrow = queries.astype(self.dtype)
            attended = kernels.attend_fused(narrow, keys, values, is_visible, self.fused)
        else:
            for_each = KeysValues(*(each.repeat(self.group, axis=1) for each in context))
            scaled, bias = queries.swapaxes(1, 2) * self.dim**-0.5, mask_bias(is_visible)
            attended = kernels.attend_causally(scaled, for_each, bias).swapaxes(1, 2)
        return self._finish(x, attended), context

    @jax.jit
    def write(
        self,
        x: States,
        rotate: Rotation,
        prompt: tuple[KeysValues, Float[Array, "document source"]],
        bias: Float[Array, "#document 1 #position slot"],
        past: tuple[Prefixes, Int[Array, "document position"]] | None = None,
    ) -> tuple[States, Float[Array, "document head position source"], Prefixes]:
        """The position axis holds a step's beams, or with no `past` all steps of one summary."""
        queries, keys, values = self._project(x, rotate)
        new = KeysValues(keys.transpose(0, 2, 3, 1), values.swapaxes(1, 2))
        own = past[0].write(new, past[1]) if past else Prefixes(new, None)
        # As further queries of their key head, a group's heads read its keys once.
        documents, count, shared, _ = keys.shape
        grouped = queries.reshape(documents, count, shared, self.group, -1).swapaxes(1, 2)
        grouped = grouped.reshape(documents, shared, -1, self.dim) * self.dim**-0.5
        bias = bias.repeat(self.group, axis=2) if bias.shape[2] > 1 else bias
        attended, attention = (
            each.reshape(documents, shared, count, self.group, -1)
            for each in kernels.attend_to_prompt(grouped, *prompt, own, bias)
        )
        attention = attention.swapaxes(2, 3).reshape(documents, shared * self.group, count, -1)
        return self._finish(x, attended.swapaxes(1, 2)), attention, own

    def _project(self, x: States, rotate: Rotation) -> tuple[ByHead, ByHead, ByHead]:
        inputs = kernels.apart(self.norm(x), 3, self.dtype)
        queries, keys, values = (
            project(own).reshape(*x.shape[:2], -1, self.dim)
            for project, own in zip((self.query, self.key, self.value), inputs, strict=True)
        )
        if self.query_norm and self.key_norm:
            queries, keys = self.query_norm(queries), self.key_norm(keys)
        return rotate(queries), rotate(keys).astype(self.dtype), values.astype(self.dtype)

    def _finish(self, x: States, attended: Float[Array, "document position ..."]) -> States:
        return self.feed_forward(x + self.output(attended.reshape(*x.shape[:2], -1)))


class PromptCache(NamedTuple):
    history: Cache
    prompt_length: Int[Array, "document 1"]
    is_document: Bool[Array, "document source"]

    def reorder(self, parents: Int[Array, "document beam"]) -> "PromptCache":
        return self._replace(history=self.history.reorder(parents))


class DecoderOnly(nnx.Module):
    def __init__(self, weights: Weights) -> None:
        config, sizes = weights.config, (weights.config.width, weights.config.vocab_size)
        self.table = Matrix(weights / "shared", *sizes)
        self.layers = nnx.data(
            [Layer(weights / f"layers.{i}") for i in range(config.decoder.layers)]
        )
        self.norm = LayerNorm(weights / "norm")
        self.head = Matrix(weights / "lm_head", *sizes) if config.may_have_own_head else None
        self.pooling: Pooling = None
        self.config, self.has_spare_slots = config, weights.is_cpu

    def encode(
        self,
        tokens: Int[Array, "document source"],
        bias: Float[Array, "document source"],
        kept: Float[Array, "document source kept"] | None = None,
    ) -> tuple[States, tuple[KeysValues, ...]]:
        """The states are the middle layer's, as the last ones know little but the next token."""
        if kept is not None:
            return self._unpack(kept)
        is_token = bias > MASKED
        rotate = self.config.rotary.at(is_token.cumsum(axis=1) - 1)
        is_visible = is_token[:, None] & jnp.tri(tokens.shape[1], dtype=bool)
        x, contexts = self.table.lookup(tokens), []
        for number, layer in enumerate(self.layers):
            if number == len(self.layers) // 2:
                states = layer.norm(x).astype(layer.dtype)
            x, context = layer.read_prompt(x, rotate, is_visible)
            contexts.append(context)
        return states, tuple(contexts)

    def encoder_states(
        self, tokens: Int[Array, "document source"], bias: Float[Array, "document source"]
    ) -> Float[Array, "document source kept"]:
        return self.keep(*self.encode(tokens, bias))

    @staticmethod
    @jax.jit
    def keep(states: States, contexts: tuple[KeysValues, ...]) -> Array:
        """With every layer's keys and values, which no one layer's states can give back."""
        parts = jnp.stack([part for keys, values in contexts for part in (keys.mT, values)], axis=1)
        return jnp.dstack([states, jnp.moveaxis(parts, 3, 1).reshape(*states.shape[:2], -1)])

    def teacher_force(
        self, source: Encoded, start: int, targets: Int[ArrayLike, "document step"], per_head: bool
    ) -> tuple[States, Float[Array, "document *heads step source"]]:
        steps = jnp.arange(jnp.shape(targets)[1])
        x = self.table.lookup(jnp.roll(targets, 1, axis=1).at[:, 0].set(start))
        rotate = self.config.rotary.at(source.mask.sum(axis=1, keepdims=True) + steps)
        bias, attention = mask_bias(steps <= steps[:, None])[None, None], list[Any]()
        for layer, context in zip(self.layers, source.cross_kv, strict=True):
            x, share, _ = layer.write(x, rotate, (context, source.bias), bias)
            attention.append(share if per_head else self._chosen(len(attention), share))
        return x, jnp.stack(attention, axis=1) if per_head else _pool(attention, source.is_document)

    def logits(self, states: Float[Array, "*batch width"]) -> Float[Array, "*batch vocab"]:
        return (self.head or self.table)(self.norm(states))

    def init_cache(self, source: Encoded, user: CacheUser) -> PromptCache:
        history = Cache.empty(source.cross_kv, source.bias, user, self.has_spare_slots)
        return PromptCache(history, source.mask.sum(axis=1, keepdims=True), source.is_document)

    def step(
        self,
        cache: PromptCache,
        tokens: Int[Array, "document beam"],
        position: Int[Array, " document"],
    ) -> tuple[Array, Float[Array, "document beam source"], PromptCache]:
        history, slots = cache.history.claim(position)
        rotate = self.config.rotary.at(cache.prompt_length + position[:, None])
        x, bias = self.table.lookup(tokens), mask_bias(history.ancestry)[:, None]
        prefixes, attention = list[Prefixes](), []
        for layer, past, context in zip(self.layers, history.layers, history.cross_kv, strict=True):
            x, share, own = layer.write(
                x, rotate, (context, history.source_bias), bias, (past, slots)
            )
            attention.append(self._chosen(len(prefixes), share))
            prefixes.append(own)
        cache = cache._replace(history=history._replace(layers=tuple(prefixes)))
        return self.logits(x), _pool(attention, cache.is_document), cache

    def reorder(self, cache: PromptCache, parents: Int[Array, "document beam"]) -> PromptCache:
        return cache.reorder(parents)

    def only_for(self, is_live: Bool[Array, "document beam"]) -> "DecoderOnly":
        return layers.only_for(self, is_live.ravel())

    def _chosen(self, layer: int, attention: Array) -> Float[Array, "document query source"] | None:
        heads = pooled_heads(self.pooling, self.config.decoder)[layer]
        return attention.sum(axis=1, where=heads[:, None, None]) if heads.any() else None

    @jax.jit
    def _unpack(self, kept: Array) -> tuple[States, tuple[KeysValues, ...]]:
        width, first = self.config.width, self.layers[0]
        shape = (*kept.shape[:2], len(self.layers), 2, -1, first.dim)
        parts = kept[..., width:].astype(first.dtype).reshape(shape).transpose(2, 3, 0, 4, 1, 5)
        return kept[..., :width], tuple(KeysValues(keys.mT, values) for keys, values in parts)


@jax.jit
def _pool(
    sums: list[Array | None], is_document: Bool[Array, "document source"]
) -> Float[Array, "document query source"]:
    """A head counts by how much it looks at the document, so one that rests adds no noise."""
    total = (sum(jax.tree.leaves(sums)) + 1e-20) * is_document[:, None]
    return total / total.sum(axis=-1, keepdims=True)
