"""Scores a round of pairs under each setting, and keeps the scores so that a run can resume."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress

from attaware_jax.data.pairs import TextPair
from attaware_jax.errors import AttawareError, quietly
from attaware_jax.evaluation.report import evaluate
from attaware_jax.files import cache_folder, read_record, write_record
from attaware_jax.summarize.summarizer import Summarizer, identity_of
from attaware_jax.tuning.grid import Setting
from attaware_jax.version import __version__

FORMAT_VERSION = 1


def round_scores(
    summarizer: Summarizer,
    pairs: Sequence[TextPair],
    settings: Sequence[Setting],
    batch_size: int | None,
) -> list[list[float]]:
    """Each setting's ROUGE-1 on each pair. Another release's decoder would give other scores."""
    model, instruction = summarizer.model, summarizer.tokenizer.instruction
    reading = repr(model.generation), instruction, model.config.positions, model.pooling
    key = json.dumps([__version__, identity_of(summarizer), reading, pairs, settings])
    path = cache_folder() / "tuning" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    with suppress(OSError, AttawareError):
        return read_record(path, "tuning", FORMAT_VERSION)["scores"]
    documents, references = zip(*pairs, strict=True)
    systems = {each: each._asdict() for each in settings}
    with quietly():
        found = summarizer.compare(documents, systems, batch_size=batch_size, progress=False)
    evaluation = evaluate({str(name): each for name, each in found.items()}, references)
    scores = [each["rouge1"].tolist() for each in evaluation.scores.values()]
    with suppress(OSError):  # A read-only cache costs only the resuming.
        write_record(path, "tuning", FORMAT_VERSION, {"scores": scores})
    return scores
