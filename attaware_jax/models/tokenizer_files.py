"""A tokenizer from the files that were saved beside a model."""

import tokenizers

from attaware_jax.errors import AttawareError, needing_no_torch, warn
from attaware_jax.files import read_json
from attaware_jax.hub import Repository


def read_backend(repository: Repository) -> tokenizers.Tokenizer:
    if path := repository.find("tokenizer.json"):
        try:
            return tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # tokenizers raises nothing narrower.
            raise AttawareError(f"{path} is damaged. Download or save it again.") from error
    has_merges = repository.find("vocab.json") and repository.find("merges.txt")
    if not (has_merges or repository.find("spiece.model")):
        raise AttawareError(
            f"{repository.name} has no tokenizer.json, spiece.model, or vocab.json with "
            "merges.txt. Save the tokenizer beside the model with `tokenizer.save_pretrained`."
        )
    with needing_no_torch():
        from transformers import AutoTokenizer  # Takes seconds, so only where it is needed.

    for name in ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"):
        repository.find(name)
    try:
        return AutoTokenizer.from_pretrained(repository.folder).backend_tokenizer
    except (ImportError, ValueError) as error:
        raise AttawareError(
            f"Cannot convert the tokenizer of {repository.name}. A spiece.model needs "
            "`pip install sentencepiece protobuf`; otherwise save the tokenizer again."
        ) from error


def tidies_spaces(repository: Repository, backend: tokenizers.Tokenizer) -> bool:
    """Whether transformers would turn "word ." into "word.", which it never does for BPE."""
    if isinstance(backend.model, tokenizers.models.BPE):
        return False
    try:
        path = repository.find("tokenizer_config.json")
    except AttawareError as error:  # A download that 0.1.0 made lacks it, and must still load.
        warn(f"Spaces before punctuation are left as the model writes them. {error}")
        return False
    return bool(path and read_json(path).get("clean_up_tokenization_spaces"))
