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
from benchmarks.systems import convert_for_ctranslate2
from tests import random_bart, texts


def write_large(folder: Path, layers: int = 12, **changes: int) -> Path:
    """Random weights in the shapes of bart-large-cnn."""
    sizes = {"vocab_size": 50264, "d_model": 1024, "max_position_embeddings": 1024}
    for stack in ("encoder", "decoder"):
        sizes |= {
            f"{stack}_layers": layers,
            f"{stack}_attention_heads": 16,
            f"{stack}_ffn_dim": 4096,
        }
    settings = sizes | {"normalize_before": False} | changes
    return random_bart.write(folder, scale=0.03, generation={"max_length": 142}, **settings)


def real(articles: str, count: int, model: str) -> dict[str, Any]:
    texts = [row.document for row in aa.rows(articles, limit=count)]
    loaded, tokenizer = aa.load(model)
    if not loaded.config.is_decoder_only:
        return {"model": model, "texts": texts}
    fitting = [text[: tokenizer.tokenize(text).spans.max()] for text in texts]  # Peers cut nothing.
    return {"model": model, "texts": fitting, "instruction": tokenizer.instruction}


def random(work: Path, count: int, tiny: bool) -> dict[str, Any]:
    """Its tokenizer reads a byte a token, so these texts have 400 to 1,024 tokens."""
    model, predictor = work / "model", work / "predictor"
    if not (predictor / "predictor.json").exists():
        small = {"layers": 1, "d_model": 32, "vocab_size": 260, "encoder_ffn_dim": 32}
        frozen, tokenizer = aa.load(write_large(model, **small if tiny else {}))
        source = frozen.encode(*tokenizer(texts.DOCUMENTS[:2]))
        aa.Predictor.new(frozen).calibrate(frozen, source, 0.5 * source.mask).save(predictor)
    lengths = np.random.RandomState(0).randint(400, 1200, count).clip(max=1022)
    text = " ".join(texts.DOCUMENTS) * 2
    made_up = [text[index % 100 :][:length] for index, length in enumerate(lengths)]
    return {"model": str(model), "predictor": str(predictor), "length": 64, "texts": made_up}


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
