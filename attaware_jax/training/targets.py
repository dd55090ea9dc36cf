"""What the predictor learns from: the frozen model's view of a pair, kept on disk."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int
from safetensors import SafetensorError
from safetensors.numpy import load, save

from attaware_jax.budgets.networks import Features
from attaware_jax.budgets.oracle import oracle_budget, sampled_budget
from attaware_jax.files import read_record, write_atomically, write_record
from attaware_jax.methods.builders import sampling_key
from attaware_jax.models.model import Model
from attaware_jax.models.padding import (
    coarse_bucket,
    fine_bucket,
    length_mask,
    pad_stack,
    target_bucket,
)
from attaware_jax.models.placement import Placement
from attaware_jax.models.tokenizer import Tokenizer
from attaware_jax.selection import read
from attaware_jax.text.overlap import Mentions
from attaware_jax.text.prose import Prose

FORMAT_VERSION = 1

_sampled_budget = jax.jit(sampled_budget, static_argnames="max_length")


class TokenPair(NamedTuple):
    """`inputs` are the decoder's, from its start token. Empty ones stand for its own samples."""

    source: Int[np.ndarray, " source"]
    inputs: Int[np.ndarray, " step"]
    mask: Int[np.ndarray, " source"]
    mentions: Mentions | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        tokenizer: Tokenizer,
        document: str,
        reference: str | None = None,
        with_mentions: bool = False,
        normalises: bool = True,
    ) -> "TokenPair":
        inputs = []
        if reference is not None:
            targets, mask = tokenizer.targets(reference)
            inputs = [model.generation.decoder_start_token_id, *targets[mask > 0][:-1]]
        if normalises:
            prose = tokenizer.prose(document)
            source = read(tokenizer, prose)
            words = prose.text, prose.from_original(source.spans)
        else:
            source = tokenizer.tokenize(written := Prose.as_written(document).text)
            words = written, source.spans
        _, [mask] = tokenizer.pad([source], len(source.tokens))
        mentions = Mentions.of(*words, reference or "") if with_mentions else None
        return cls(source.tokens, np.array(inputs, np.int32), mask.astype(np.int8), mentions)

    def digest(self) -> str:
        tokens = np.concatenate([[len(self.source)], self.source, self.inputs])
        return hashlib.sha256(tokens.astype("<i4").tobytes()).hexdigest()[:32]


class Example(NamedTuple):
    """The cache stores these fields by name."""

    states: Float[np.ndarray, "source width"]
    opening: Float[np.ndarray, "source forced"]
    budget: Float[np.ndarray, " source"]


def compute_examples(model: Model, pairs: Sequence[TokenPair]) -> list[Example]:
    placement, positions = Placement.of(model), model.config.positions
    sources, inputs, masks, _ = zip(*placement.fill(pairs), strict=True)
    longest = max(map(len, sources))
    length = fine_bucket(longest, positions)
    source = model.encode(*placement.split([pad_stack(each, length) for each in (sources, masks)]))
    source = source.padded(coarse_bucket(longest, positions))
    if len(inputs[0]):
        targets = [np.roll(each, -1) for each in inputs]  # No step reads the last target.
        steps = target_bucket(max(map(len, inputs)), positions)
        padded = pad_stack(targets, steps), length_mask([*map(len, targets)], steps)
        budget = oracle_budget(model, source, *placement.split(padded))
    else:
        keys = placement.split(np.array([sampling_key(0, each) for each in sources]))
        max_length = min(model.generation.max_length, positions)
        budget = _sampled_budget(model, source, keys, max_length=max_length)
    states, opening, _ = Features.of(model, source)
    batch = jax.device_get((states.astype("float16"), opening, budget))
    return [
        Example(*(np.ascontiguousarray(array[row, : len(pair.source)]) for array in batch))
        for row, pair in enumerate(pairs)
    ]


class TargetCache:
    """One file for each pair, named by its tokens, in a folder named by the model.

    So an entry can never serve other data or another model, an interrupted run loses nothing,
    and runs on overlapping data share their work.
    """

    def __init__(self, root: Path, model: Model) -> None:
        forced = model.generation.forced_inputs
        heads = hashlib.sha256(str(model.pooling).encode()).hexdigest()[:12]
        self.folder = root / f"{model.identity}-{len(forced)}{f'-{heads}' if model.pooling else ''}"
        manifest = self.folder / "targets.json"
        if manifest.exists():
            read_record(manifest, "targets", FORMAT_VERSION)
        else:
            fields = {
                "model": model.name,
                "fingerprint": model.fingerprint,
                "precision": model.precision,
                "forced_steps": len(forced),
                "pooling": model.pooling,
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
