"""Writing a model in transformers' layout."""

import json
from dataclasses import asdict
from pathlib import Path

from flax import nnx
from safetensors.numpy import save

from attaware_jax.errors import AttawareError
from attaware_jax.files import write_atomically
from attaware_jax.models.families import Config
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.provenance import Provenance

SMALL_FILES = (
    *(f"{each}.json" for each in ("config", "generation_config", "tokenizer", "tokenizer_config")),
    *("special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
    *("vocab.json", "merges.txt", "spiece.model", "tokenizer.model"),
)


def save_checkpoint(
    folder: Path,
    network: nnx.Module,
    config: Config,
    generation: GenerationConfig,
    provenance: Provenance,
) -> None:
    """The weights go last, so that a save which fails leaves a folder's earlier ones whole."""
    files = _small_files(provenance, generation, config.is_decoder_only)
    if folder.is_file() or any((folder / each).exists() for each in set(SMALL_FILES) - set(files)):
        raise AttawareError(f"{folder} holds another model, or is a file. Choose another folder.")
    tensors = provenance.tensors(network).items()
    files["model.safetensors"] = save({_key(config, k): v for k, v in tensors}, {"format": "pt"})
    for name, content in files.items():
        write_atomically(folder / name, content)


def _small_files(
    provenance: Provenance, generation: GenerationConfig, is_chat: bool
) -> dict[str, bytes]:
    """As they were loaded, but for the settings that have changed since."""
    files, loaded = dict(provenance.files), asdict(provenance.generation)
    config = json.loads(files["config.json"])
    config |= dict.fromkeys(config.keys() & {"dtype", "torch_dtype"}, "float32")
    changes = {k: v for k, v in asdict(generation).items() if v != loaded[k]}
    told = provenance.instruction
    if not is_chat and told != loaded["prefix"].strip():
        changes["prefix"] = f"{told} "
    if "generation_config.json" in files:
        saved = json.loads(files["generation_config.json"]) | {"_from_model_config": False}
        files["generation_config.json"] = json.dumps(saved | changes, indent=2).encode()
    else:
        config |= changes
    return files | {"config.json": json.dumps(config, indent=2).encode()}


def _key(config: Config, name: str) -> str:
    if config.position_kind == "relative" or name in ("lm_head.weight", "final_logits_bias"):
        return name
    is_table = name == "shared.weight" and config.is_decoder_only
    return f"model.{'embed_tokens.weight' if is_table else name}"
