"""A pretrained model as a pytree: encoding, teacher forcing, and the steps of a search."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, struct
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from attaware_jax.errors import AttawareError
from attaware_jax.models import lora
from attaware_jax.models.cache import CacheUser, mask_bias
from attaware_jax.models.choices import Precision
from attaware_jax.models.decoder_only import DecoderOnly
from attaware_jax.models.encoded import Encoded
from attaware_jax.models.families import Config
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.padding import capacity_for
from attaware_jax.models.pooling import Pooling, pooling_of
from attaware_jax.models.provenance import Provenance
from attaware_jax.models.saving import save_checkpoint
from attaware_jax.models.tokenizer import PROMPT
from attaware_jax.models.transformer import Transformer
from attaware_jax.validation import Count, check_value, listed


class TeacherForced(NamedTuple):
    """The decoder at every step of given targets.

    Attributes:
        logits: `[document, step, vocab]`. Those of step t predict target t.
        attention: `[document, step, source]`, pooled; or `[document, layer, head, step, source]`.
            A chat model's heads spend the rest of theirs on the summary so far.
    """

    logits: Float[Array, "document step vocab"]
    attention: Float[Array, "document *layer_head step source"]


class Model(struct.PyTreeNode):
    """A model, made by `load`. Pass it to your jitted functions as an argument.

    It is a `search.Decoder`. Its weights are its only leaves.

    Attributes:
        network: The weights, as a Flax NNX module.
        generation: The checkpoint's generation settings, under transformers' names.
        config: Its sizes, such as `config.width`, `config.positions` and `config.decoder.heads`.
        name: The hub name or the folder.
        revision: The hub's commit, or None for a folder.
        precision: That of the weights, keys and values.
        provenance: What it was loaded from, which `fingerprint` and `save` need.
        default_pooling: The `pooling` that `load` gave it, which yields to a predictor's.
    """

    network: Transformer | DecoderOnly
    generation: GenerationConfig = struct.field(pytree_node=False)
    config: Config = struct.field(pytree_node=False)
    name: str = struct.field(pytree_node=False)
    revision: str | None = struct.field(pytree_node=False)
    precision: Precision = struct.field(pytree_node=False)
    provenance: Provenance = struct.field(pytree_node=False)
    default_pooling: Pooling = struct.field(pytree_node=False, default=None)

    @property
    def fingerprint(self) -> str:
        """Identifies the weights as they are now, in whatever precision they were loaded."""
        return self.provenance.fingerprint_of(self.network)

    @property
    def identity(self) -> str:
        """Equal for two loads that compute the same logits."""
        return f"{self.fingerprint}-{self.precision}"

    @property
    def pooling(self) -> Pooling:
        """The `(layer, head)` pairs whose cross attention is averaged, or None for all."""
        return self.network.pooling

    def with_pooling(
        self, heads: Iterable[Any] | None = None, *, layers: Iterable[int] | None = None
    ) -> "Model":
        """The same weights, with other heads' attention behind every budget and search.

        Args:
            heads: Numbers, which count in each of the layers, or `(layer, head)` pairs. All, if
                left out.
            layers: The decoder's, from 0, or from −1 backwards. All, if left out.

        Example:
            >>> model.with_pooling(layers=[0], heads=[1, 3]).pooling
            ((0, 1), (0, 3))
        """
        network = jax.tree.map(lambda leaf: leaf, self.network)
        network.pooling = pooling_of(heads, layers, self.config.decoder)
        return self.replace(network=network)

    def with_lora(
        self, rank: int, layers: Iterable[str] = ("query", "value"), *, rngs: nnx.Rngs | None = None
    ) -> "Model":
        """The same model, with an `nnx.LoRA` around each linear layer of these names.

        Args:
            rank: Of each adapter.
            layers: Of query, key, value and output in attention, and expand, gate and shrink in
                the feed-forward layers.
            rngs: For the adapters' first weights; by default `nnx.Rngs(0)`.

        Example:
            >>> model.with_lora(4).merge_lora().fingerprint == model.fingerprint
            True
        """
        rank, names = check_value("rank", rank, Count), listed("layers", layers)
        return self.replace(network=lora.adapted(self.network, rank, names, rngs or nnx.Rngs(0)))

    def merge_lora(self) -> "Model":
        """With each `nnx.LoRA` added to its layer's weights. `with_lora` has an example."""
        return self.replace(network=lora.merged(self.network))

    def save(self, folder: str | Path) -> None:
        """Write float32 weights, the settings and the tokenizer, for `load` and for transformers.

        Adapters are merged.

        Example:
            >>> model.save("saved")
            >>> aa.load("saved")[0].fingerprint == model.fingerprint
            True
        """
        if self.precision == "int8":
            raise AttawareError("int8 weights are not saved. Load the model in float32.")
        parts = self.network, self.config, self.generation, self.provenance
        save_checkpoint(check_value("folder", folder, Path), *parts)

    def encode(
        self,
        tokens: Int[ArrayLike, "document source"],
        mask: Shaped[ArrayLike, "document source"],
        states: Float[Array, "document source kept"] | None = None,
    ) -> Encoded:
        """Run the encoder and project its states for the decoder, or read a chat model's prompt.

        Args:
            tokens: From the `Tokenizer`.
            mask: Likewise. Zero or false on padding.
            states: From `encoder_states`, if you have kept or changed them. Several passages' may
                be joined, and then outrun the window.

        Example:
            >>> source = model.encode(*tokenizer(texts))
            >>> source.states.shape == (len(texts), source.length, model.config.width)
            True
        """
        ids, is_token, is_document, bias = self._read(tokens, mask, is_embedded=states is None)
        states, cross_kv = self.network.encode(ids, bias, states)
        return Encoded(ids, is_token, is_document, states, bias, cross_kv)

    def encoder_states(
        self, tokens: Int[ArrayLike, "document source"], mask: Shaped[ArrayLike, "document source"]
    ) -> Float[Array, "document source kept"]:
        """The dear half of `encode`. For BART-large they take 1/24 of its keys' and values' room.

        A chat model's have its keys and values on their last axis too.

        Example:
            >>> kept = model.encoder_states(*tokenizer(texts))
            >>> source = model.encode(*tokenizer(texts), states=kept)
        """
        ids, *_, bias = self._read(tokens, mask)
        return self.network.encoder_states(ids, bias)

    def teacher_force(
        self, source: Encoded, targets: Int[ArrayLike, "document step"], *, per_head: bool = False
    ) -> TeacherForced:
        """The logits and cross attention with which the decoder would write `targets`.

        Args:
            source: From `encode`.
            targets: Without the start token, as `Tokenizer.targets` and a search give them.
            per_head: Give every layer's and head's attention instead of the pooled one.

        Example:
            >>> logits, attention = model.teacher_force(source, targets, per_head=True)
            >>> pooled = attention.mean(axis=(1, 2))
            >>> bool(jnp.allclose(pooled, model.attention(source, targets), atol=1e-6))
            True
        """
        states, attention = self._decode(source, targets, per_head)
        return TeacherForced(self.network.logits(states), attention)

    def attention(
        self, source: Encoded, targets: Int[ArrayLike, "document step"]
    ) -> Float[Array, "document step source"]:
        """α(t), the pooled attention of `teacher_force`, without the cost of the logits.

        Example:
            >>> bool(jnp.allclose(model.attention(source, targets).sum(axis=-1), 1))
            True
        """
        return self._decode(source, targets, per_head=False)[1]

    def init_cache(self, source: Encoded, search: CacheUser) -> Any:
        """The decoder's first cache, sized for a `Search` or a `Sampling`.

        Example:
            >>> found = beam_search(model, search, model.init_cache(source, search))
        """
        if search.capacity > capacity_for(self.config.positions):
            raise AttawareError(
                f"The search is longer than the model's {self.config.positions} positions. "
                "Lower max_length."
            )
        return self.network.init_cache(source, search)

    def step(
        self, cache: Any, tokens: Int[Array, "document beam"], position: Int[Array, " document"]
    ) -> tuple[Float[Array, "document beam vocab"], Float[Array, "document beam source"], Any]:
        """Next-token logits, pooled attention and the next cache, as `search.Decoder` asks."""
        return self.network.step(cache, tokens, position)

    def reorder(self, cache: Any, parents: Int[Array, "document beam"]) -> Any:
        """The cache in which each beam continues its parent. No key or value moves."""
        return self.network.reorder(cache, parents)

    def only_for(self, is_live: Bool[Array, "document beam"]) -> "Model":
        """A decoder for one step, which on a CPU spends little on the beams that are not live."""
        return self.replace(network=self.network.only_for(is_live))

    def __repr__(self) -> str:
        return f"Model({self.name!r}, precision={self.precision!r})"

    def _decode(self, source: Encoded, targets: ArrayLike, per_head: bool) -> tuple[Array, Array]:
        self._check_shape("targets", targets)
        start = self.generation.decoder_start_token_id
        return self.network.teacher_force(source, start, targets, per_head)

    def _read(
        self, tokens: ArrayLike, mask: ArrayLike, is_embedded: bool = True
    ) -> tuple[Array, Array, Array, Array]:
        self._check_shape("tokens", tokens, is_embedded)
        if np.shape(mask) != np.shape(tokens):
            raise AttawareError(
                f"The mask has shape {np.shape(mask)} and the tokens {np.shape(tokens)}. "
                "Pass both as the tokenizer gives them."
            )
        return _read_mask(tokens, mask, self.config.is_decoder_only)

    def _check_shape(self, name: str, tokens: ArrayLike, is_embedded: bool = True) -> None:
        """Past the last position or the last token id, JAX would use another in silence."""
        if np.ndim(tokens) != 2 or (is_embedded and np.shape(tokens)[1] > self.config.positions):
            raise AttawareError(
                f"The {name} have shape {np.shape(tokens)}. Give [document, position], with at "
                f"most {self.config.positions} positions."
            )
        is_known = isinstance(tokens, np.ndarray | list) and np.size(tokens)
        if is_known and (largest := np.max(tokens)) >= self.config.vocab_size:
            raise AttawareError(
                f"The {name} hold the id {largest}, but the model has {self.config.vocab_size}. "
                "Use the tokenizer that was saved with it."
            )


@partial(jax.jit, static_argnames="skips_prompt")
def _read_mask(
    tokens: Int[Array, "document source"],
    mask: Shaped[Array, "document source"],
    skips_prompt: bool,
) -> tuple[Array, Bool[Array, "document source"], Bool[Array, "document source"], Array]:
    """An encoder-decoder counts its prompt as document, as all do if that is empty."""
    is_token = mask != 0
    is_text = is_token & (mask != PROMPT) if skips_prompt else is_token
    is_document = jnp.where(is_text.any(axis=1, keepdims=True), is_text, is_token)
    return tokens.astype(jnp.int32), is_token, is_document, mask_bias(is_token)
