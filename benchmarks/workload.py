"""Prepares the speed benchmark's model and articles, real or random."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np

import attaware_jax as aa
from attaware_jax.models.choices import DEFAULT_MODEL
from attaware_jax.search.length import LATEST
from benchmarks import made_up
from benchmarks.systems import convert_for_ctranslate2
from tests import random_bart

_STEPS = 80


def real(articles: str, count: int, model: str) -> dict[str, Any]:
    texts = [row.document for row in aa.rows(articles, limit=count)]
    loaded, tokenizer = aa.load(model)
    if not loaded.config.is_decoder_only:
        return {"model": model, "texts": texts}
    fitting = [text[: tokenizer.tokenize(text).spans.max()] for text in texts]  # Peers cut nothing.
    return {"model": model, "texts": fitting, "instruction": tokenizer.instruction}


def random(work: Path, count: int, tiny: bool) -> dict[str, Any]:
    """Documents of 400 to 1,024 tokens, and summaries as long as news stories get."""
    model, predictor = work / "model", work / "predictor"
    is_new = not (predictor / "predictor.json").exists()
    if is_new:
        small = {"layers": 1, "d_model": 32, "vocab_size": 1024, "encoder_ffn_dim": 32}
        made_up.teach_words(made_up.write_large(model, **small if tiny else {}))
    frozen, tokenizer = aa.load(model)
    if is_new:
        made_up.untrained_predictor(frozen, tokenizer, _STEPS / LATEST).save(predictor)
    lengths = np.random.RandomState(0).randint(400, 1200, count).clip(max=1020)
    texts = made_up.documents(tokenizer, lengths.tolist())
    return {"model": str(model), "predictor": str(predictor), "shortest": _STEPS, "texts": texts}


def prepare(
    articles: str | None,
    work: str,
    count: int,
    tiny: bool,
    model: str = DEFAULT_MODEL,
    has_peers: bool = True,
    **_: Any,
) -> dict[str, Any]:
    Path(work).mkdir(parents=True, exist_ok=True)
    found = real(articles, count, model) if articles else random(Path(work), count, tiny)
    if has_peers and all(map(importlib.util.find_spec, ("ctranslate2", "torch"))):
        convert_for_ctranslate2(found["model"], Path(work))
    device = jax.devices()[0]
    return found | {
        "device": "cuda" if device.platform == "gpu" else "cpu",
        "device_name": device.device_kind,
        "precision": aa.load(random_bart.write(Path(work, "probe")))[0].precision,
    }


if __name__ == "__main__":
    print(json.dumps(prepare(**json.load(sys.stdin))))
