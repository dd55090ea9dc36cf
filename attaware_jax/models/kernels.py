"""Attention, in the form that suits the platform and the number of queries."""

import math
from functools import partial
from typing import Literal, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import custom_batching, lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from attaware_jax.models.cache import MASKED, Prefixes
from attaware_jax.models.keys_values import ByteKeysValues, KeysValues, Stored
from attaware_jax.models.placement import Placement
from attaware_jax.models.precision import resolve_precision
from attaware_jax.models.products import contract, times_bytes, unfused_on_a_cpu

Fused = Literal["cudnn", "xla"]

_FEW_QUERIES, _MOST_PAGED = 16, 16 * 1024  # With more outputs to a head, pages are far slower.
_KEY_PAGE, _VALUE_PAGE = 16, 64
_CAUSAL_BLOCK, _MOST_BLOCKS = 512, 8


def attend(
    queries: Float[Array, "document head query dim"],
    context: Stored,
    bias: Float[Array, "#document #head #query position"],
) -> tuple[Float[Array, "document head query dim"], Float[Array, "document head query position"]]:
    """The attended values, and the probabilities."""
    return _attend(queries, context, bias)[:2]


def attend_to_prefixes(
    queries: Float[Array, "document head beam dim"],
    prefixes: Prefixes,
    bias: Float[Array, " document #head beam slot"],
) -> tuple[Float[Array, "document head beam dim"], Float[Array, "document head beam 1"]]:
    """The attended values, and the log of the softmax's denominator.

    Skipping the spare slots changes no bit, so no document depends on its batch.
    """
    rows, queries = queries.shape[:-1], prefixes.fold(queries)
    if bias.shape[1] > 1:
        bias = bias.repeat(queries.shape[1] // bias.shape[1], axis=1)
    main_bias, spare_bias = jnp.split(bias, [prefixes.main.size], axis=-1)
    attended, _, log_mass = _attend(queries, prefixes.main, main_bias)

    def with_spare() -> tuple[Array, Array]:
        other, _, other_log_mass = _attend(queries, cast(Stored, prefixes.spare), spare_bias)
        both = attended + jax.nn.sigmoid(other_log_mass - log_mass) * (other - attended)
        return both, jnp.logaddexp(log_mass, other_log_mass)

    found = attended, log_mass
    if prefixes.spare is not None:
        found = lax.cond((spare_bias > MASKED / 2).any(), with_spare, lambda: (attended, log_mass))
    return found[0].reshape(*rows, -1), found[1].reshape(*rows, 1)


def attend_to_prompt(
    queries: Float[Array, "document head query dim"],
    prompt: KeysValues,
    prompt_bias: Float[Array, "document source"],
    prefixes: Prefixes,
    bias: Float[Array, "#document 1 #query slot"],
) -> tuple[Float[Array, "document head query dim"], Float[Array, "document head query source"]]:
    """One softmax over the prompt and the prefixes: its values, and its part on the prompt."""
    # XLA merges products that share an operand, and on a T4 would join all keys at every step.
    queries, own_queries = lax.optimization_barrier((queries, queries))
    own, own_log_mass = attend_to_prefixes(own_queries, prefixes, bias)
    attended, probabilities, log_mass = _attend(queries, prompt, prompt_bias[:, None, None])
    share = jax.nn.sigmoid(log_mass - own_log_mass)
    return own + share * (attended - own), share * probabilities


def _attend(
    queries: Float[Array, "document head query dim"],
    context: Stored,
    bias: Float[Array, "#document #head #query position"],
) -> tuple[Array, Array, Array]:
    """The attended values, the probabilities, and the log of their denominator."""
    if isinstance(context, ByteKeysValues):
        logits = times_bytes(queries, context.keys) * context.scales[:, :, :1] + bias
    else:
        logits = _per_head(queries, context.keys, _KEY_PAGE) + bias
    probabilities = jax.nn.softmax(logits)
    log_mass = jax.nn.logsumexp(logits, axis=-1, keepdims=True)
    if isinstance(context, ByteKeysValues):
        # Beside a sink's probability, one byte would round most of the others to zero.
        weights = probabilities * context.scales[:, :, 1:]
        attended = times_bytes(weights, context.values, in_two_bytes=True)
    else:
        attended = _per_head(probabilities, context.values, _VALUE_PAGE)
    return attended, probabilities, log_mass


def _per_head(
    left: Float[Array, "document head query inner"],
    right: Float[Array, "document head inner outer"],
    page: int,
) -> Float[Array, "document head query outer"]:
    left, page = left.astype(right.dtype), math.gcd(left.shape[-1], page)

    def at_once() -> Array:
        return contract("bhqi,bhio->bhqo", left, right)

    def page_by_page() -> Array:
        # The kernel walks down columns. With few rows in a page, the prefetcher keeps up with it.
        paged_left = left.reshape(*left.shape[:-1], -1, page).swapaxes(2, 3)
        paged_right = right.reshape(*right.shape[:2], -1, page, right.shape[-1])
        products = contract("bhnqi,bhnio->bhnqo", paged_left, paged_right)
        return lax.optimization_barrier(products).sum(axis=2)

    is_faster = right.dtype == jnp.float32 and jax.__version_info__ < (0, 11)  # Else, far slower.
    if (
        not is_faster
        or left.shape[2] > _FEW_QUERIES
        or left.shape[2] * right.shape[3] > _MOST_PAGED
    ):
        return at_once()
    return lax.platform_dependent(cpu=page_by_page, default=at_once)


def attend_without_probabilities(
    queries: Float[Array, "document head query dim"],
    context: KeysValues,
    bias: Float[Array, " document #query position"],
    relative: Float[Array, "head query position"] | None = None,
) -> Float[Array, "document head query dim"]:
    def one_head(operands: tuple[tuple[Array, KeysValues], Array | None]) -> Array:
        (query, (key, value)), relative = operands
        logits = contract("bqd,bdp->bqp", query.astype(key.dtype), key) + bias
        logits = logits if relative is None else logits + relative
        weights = jnp.exp(logits - logits.max(axis=-1, keepdims=True))
        attended = contract("bqp,bpd->bqd", weights.astype(value.dtype), value)
        return attended / weights.sum(axis=-1, keepdims=True)

    # All heads' logits would overflow a processor's cache, and take 64 MiB a document of a card's.
    by_head = jax.tree.map(lambda x: x.swapaxes(0, 1), (queries, context))
    return lax.map(one_head, (by_head, relative)).swapaxes(0, 1)


def attend_causally(
    queries: Float[Array, "document head position dim"],
    context: KeysValues,
    bias: Float[Array, "document position position"],
) -> Float[Array, "document head position dim"]:
    """Each block of queries skips the keys after it, which `bias` must mask."""
    size, blocks = queries.shape[2], []
    step = _CAUSAL_BLOCK * math.ceil(size / (_CAUSAL_BLOCK * _MOST_BLOCKS))
    for start in range(0, size, step):
        own, seen = slice(start, start + step), slice(start + step)
        past = KeysValues(context.keys[..., seen], context.values[:, :, seen])
        blocks.append(attend_without_probabilities(queries[:, :, own], past, bias[:, own, seen]))
    return jnp.concatenate(blocks, axis=2)


def attend_fused(
    queries: Float[Array, "document position head dim"],
    keys: Float[Array, "document position head dim"],
    values: Float[Array, "document position head dim"],
    is_visible: Bool[Array, " document #position position"],
    implementation: Fused,
) -> Float[Array, "document position head dim"]:
    """With cuDNN, one kernel that never writes the logits to memory.

    That kernel cannot be mapped with a mask, nor differentiated at an odd length. So `vmap` folds
    its axis into the documents, and derivatives take XLA's attention.
    """

    @custom_batching.custom_vmap
    def mapped(*operands: Array) -> Array:
        return _attend_at_once(implementation, *operands)

    @mapped.def_vmap
    def folded(size: int, is_mapped: list[bool], *operands: Array) -> tuple[Array, bool]:
        pairs = zip(operands, is_mapped, strict=True)
        whole = (x if has_axis else lax.broadcast(x, [size]) for x, has_axis in pairs)
        attended = mapped(*(lax.collapse(each, 0, 2) for each in whole))
        return attended.reshape(size, -1, *attended.shape[1:]), True

    differentiable = jax.custom_jvp(lambda *operands: mapped(*operands))
    differentiable.defjvp(partial(jax.jvp, partial(_attend_at_once, "xla")))
    return differentiable(queries, keys, values, is_visible)


def _attend_at_once(implementation: Fused, *operands: Array) -> Array:
    queries, keys, values, is_visible = operands
    documents, _, positions = is_visible.shape
    mask = jnp.broadcast_to(is_visible[:, None], (documents, 1, positions, positions))
    attended = jax.nn.dot_product_attention(
        queries, keys, values, mask=mask, implementation=implementation
    )
    return attended.astype(jnp.float32)


def find_fused(
    dtype: DTypeLike, heads: int, dim: int, placement: Placement, group: int = 1
) -> Fused | None:
    """Tries cuDNN's kernel, as what it supports varies with the card and the library's version.

    `platform_dependent` cannot make this choice: merely tracing the kernel needs cuDNN.
    """
    if jnp.dtype(dtype).itemsize != 2 or placement.devices[0].platform != "gpu":
        return None
    if resolve_precision(None, placement.devices[0]) != "bfloat16":
        return None  # Ampere brought both bfloat16 and the kernel.
    if placement.is_absent:
        return "cudnn"
    noise = np.random.RandomState(0).standard_normal((len(placement), 64, heads, dim))
    x, is_visible = placement.split((noise.astype(dtype), noise[:, None, :, 0, 0] > -1))
    shared = x[:, :, ::group]
    fused = jax.jit(attend_fused, static_argnames="implementation")
    try:
        found, expected = (fused(x, shared, shared, is_visible, each) for each in ("cudnn", "xla"))
        return "cudnn" if jnp.allclose(found, expected, atol=0.1) else None
    except (RuntimeError, ValueError):
        return None


def apart(x: Array, count: int, dtype: DTypeLike) -> tuple[Array, ...]:
    """For several products. On cards that use float16, XLA would join their weights each step."""
    copies = (x,) * count
    if jnp.dtype(dtype) != jnp.float16:
        return copies
    return lax.platform_dependent(copies, cuda=lax.optimization_barrier, default=lambda x: x)


def gelu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Exact GELU. `jax.nn.gelu` goes through erfc, which is slower."""
    activated = 0.5 * x * (1 + lax.erf(x * 0.5**0.5))
    # Fused into the next product's reshape, a CPU would compute it one number at a time.
    return unfused_on_a_cpu(activated)
