"""How many documents a second the host's side can feed a device whose model costs next to nothing.

python -m benchmarks.host
"""

import os
import tempfile
import threading
import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import tyro

import attaware_jax as aa
from attaware_jax.models.placement import Placement
from benchmarks import made_up
from benchmarks.processes import print_header, print_row, spread
from tests import random_bart

_TOKENS, _SUMMARY_TOKENS, _BUDGET, _BATCH = 800, 64, 40, 128


class Copier(aa.search.PlugIn):
    """Favours what follows the last token in the source, so that hypotheses read like summaries."""

    model: aa.Model

    def init_cache(self, source: aa.Encoded, search: Any) -> Any:
        return self.model.init_cache(source, search), source.tokens

    def step(self, cache: Any, tokens: jax.Array, position: jax.Array) -> Any:
        (inner, source), (document, beam, _) = cache, np.indices((*tokens.shape, 1), sparse=True)
        logits, attention, inner = self.model.step(inner, tokens, position)
        follows = source[:, None, :-1] == tokens[..., None]
        counts = jnp.zeros_like(logits).at[document, beam, source[:, None, 1:]].add(follows)
        return jnp.log(counts + 1e-6), attention, (inner, source)


def nearly_free(folder: Path) -> aa.Summarizer:
    """One head of width 2."""
    sizes = {"vocab_size": 640, "d_model": 2, "max_position_embeddings": 1024, "decoder_layers": 1}
    sizes |= {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    random_bart.write(folder, generation={"max_length": _SUMMARY_TOKENS}, **sizes)
    made_up.teach_words(folder)
    model, tokenizer = aa.load(folder)
    predictor = made_up.untrained_predictor(model, tokenizer, _BUDGET)
    return aa.Summarizer(model, tokenizer, predictor, decoder=Copier)


def seconds_outside_xla() -> float:
    """The processor's time, but for the threads that Python did not start."""
    ours = {each.native_id for each in threading.enumerate()}
    others = (each for each in psutil.Process().threads() if each.id not in ours)
    return time.process_time() - sum(each.user_time + each.system_time for each in others)


def timed(summarizer: aa.Summarizer, texts: list[str], method: str) -> tuple[float, float]:
    """Documents a second in an accelerator's batches: by the clock, and of the host's own time."""
    start, own = time.perf_counter(), seconds_outside_xla()
    with (
        mock.patch.object(Placement, "is_cpu", False),
        mock.patch.object(Placement, "memory", None),
    ):
        summarizer.summarize(texts, method=method, batch_size=_BATCH, progress=False)
    return len(texts) / (time.perf_counter() - start), len(texts) / (seconds_outside_xla() - own)


def main(
    count: int = 256, rounds: int = 3, methods: tuple[str, ...] = ("attention", "consensus")
) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Its threads would be taken for XLA's.
    aa.speed_up()
    warnings.simplefilter("ignore", aa.AttawareWarning)
    with tempfile.TemporaryDirectory() as folder:
        summarizer = nearly_free(Path(folder))
    texts = made_up.documents(summarizer.tokenizer, [_TOKENS] * count)
    print_header("method", "documents a second", "without XLA's threads")
    for method in methods:
        _, *found = (timed(summarizer, texts, method) for _ in range(1 + rounds))
        print_row(method, *map(spread, zip(*found, strict=True)))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
