"""What the predictor learns from: the frozen model's view of a pair, kept on disk."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from safetensors import SafetensorError
from safetensors.numpy import load, save

from attaware_jax.budgets.oracle import decoder_inputs, forced_attention, total_attention
from attaware_jax.files import read_record, write_atomically, write_record
from attaware_jax.methods.plug_ins import PlugIns
from attaware_jax.methods.recipe import Recipe
from attaware_jax.models.batching import coarse_bucket, encode, prepare_for_decoder
from attaware_jax.models.cache import Memory
from attaware_jax.models.pretrained import Pretrained
from attaware_jax.models.protocol import Model
from attaware_jax.options import Options
from attaware_jax.search.sampling import Sampling, sample

FORMAT_VERSION = 1


class TokenPair(NamedTuple):
    """Empty `inputs` stand for the model's own samples."""

    source: Int[np.ndarray, " source"]
    inputs: Int[np.ndarray, " step"]

    @classmethod
    def of(cls, pretrained: Pretrained, document: str, reference: str | None) -> "TokenPair":
        source = pretrained.tokenizer.source(document, pretrained.positions)
        if reference is None:
            return cls(source.tokens, np.zeros(0, np.int32))
        return cls(source.tokens, decoder_inputs(pretrained, reference))

    def digest(self) -> str:
        tokens = np.concatenate([[len(self.source)], self.source, self.inputs])
        return hashlib.sha256(tokens.astype("<i4").tobytes()).hexdigest()[:32]


class Example(NamedTuple):
    states: Float[np.ndarray, "source width"]
    opening: Float[np.ndarray, "source forced"]
    budget: Float[np.ndarray, " source"]


def compute_examples(pretrained: Pretrained, pairs: Sequence[TokenPair]) -> list[Example]:
    lengths = [len(pair.source) for pair in pairs]
    positions = coarse_bucket(max(lengths), pretrained.positions)
    sources, inputs = zip(*pretrained.placement.fill(pairs), strict=True)
    states, memory = prepare_for_decoder(
        pretrained, sources, encode(pretrained, sources), positions
    )
    forced, is_sampled = pretrained.generation.forced_inputs, not len(inputs[0])
    attention, is_real = forced_attention(
        pretrained, memory, [np.array(forced, np.int32)] * len(inputs) if is_sampled else inputs
    )
    if is_sampled:
        recipes = [Recipe.resolve(Options(), pretrained, budget="samples")] * len(sources)
        sampling = pretrained.placement.split(PlugIns(pretrained, recipes).sampling(sources))
        budget = _sampled_budget(pretrained.model, sampling, memory)
    else:
        budget = total_attention(attention, is_real)
    # Only the steps with forced inputs: a later one would leak the reference.
    opening = attention[:, : len(forced)].swapaxes(1, 2)
    batch = jax.device_get((states.astype("float16"), opening, budget))
    return [
        Example(*(np.ascontiguousarray(array[row, :length]) for array in batch))
        for row, length in enumerate(lengths)
    ]


@jax.jit
def _sampled_budget(
    model: Model, sampling: Sampling, memory: Memory
) -> Float[Array, "document source"]:
    cache = model.init_cache(memory, sampling.beams, sampling.capacity, apart=True)
    return sample(model, sampling, cache, memory.bias.shape[1]).spent.mean(axis=1)


class TargetCache:
    """One file for each pair, named by its tokens, in a folder named by the model.

    So an entry can never serve other data or another model, an interrupted run loses nothing,
    and runs on overlapping data share their work.
    """

    def __init__(self, root: Path, pretrained: Pretrained) -> None:
        forced = pretrained.generation.forced_inputs
        self.folder = root / f"{pretrained.identity}-{len(forced)}"
        manifest = self.folder / "targets.json"
        if manifest.exists():
            read_record(manifest, "targets", FORMAT_VERSION)
        else:
            fields = {
                "model": pretrained.name,
                "fingerprint": pretrained.fingerprint,
                "precision": pretrained.precision,
                "forced_steps": len(forced),
            }
            write_record(manifest, "targets", FORMAT_VERSION, fields)

    def __contains__(self, pair: TokenPair) -> bool:
        return self._path(pair).exists()

    def get(self, pair: TokenPair) -> Example | None:
        """None if the entry is absent or damaged: it can always be computed again."""
        try:
            return Example(**load(self._path(pair).read_bytes()))
        except (FileNotFoundError, SafetensorError):
            return None

    def put(self, pair: TokenPair, example: Example) -> None:
        write_atomically(self._path(pair), save(example._asdict()))

    def _path(self, pair: TokenPair) -> Path:
        digest = pair.digest()
        return self.folder / digest[:2] / f"{digest}.safetensors"
