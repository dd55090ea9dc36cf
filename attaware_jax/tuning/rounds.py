"""Scores a round of pairs under each setting, and keeps the scores so that a run can resume."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args

from attaware_jax.data.pairs import TextPair
from attaware_jax.errors import AttawareError, quietly
from attaware_jax.evaluation.report import evaluate
from attaware_jax.files import cache_folder, read_record, write_record
from attaware_jax.summarize.options import Safeguard
from attaware_jax.summarize.summarizer import Summarizer, identity_of
from attaware_jax.tuning.grid import Setting

FORMAT_VERSION = 1
_SAFEGUARDS = get_args(Safeguard)  # As by default, though the blocking is set.


class Rounds(NamedTuple):
    """`key` holds all that the scores depend on, but for the pairs and the settings."""

    summarizer: Summarizer
    safeguards: tuple[Safeguard, ...]
    key: list[Any]

    @classmethod
    def of(cls, summarizer: Summarizer) -> "Rounds":
        model, instruction = summarizer.model, summarizer.tokenizer.instruction
        reading = repr(model.generation), instruction, model.config.positions, model.pooling
        return cls(summarizer, _SAFEGUARDS, [_SAFEGUARDS, identity_of(summarizer), reading])

    @classmethod
    def of_first_release(cls, summarizer: Summarizer) -> "Rounds":
        key = ["0.1.0", identity_of(summarizer), repr(summarizer.model.generation)]
        return cls(summarizer, (), key)

    def path(self, pairs: Sequence[TextPair], settings: Sequence[Setting]) -> Path:
        texts = [(document, *references) for document, references in pairs]
        name = hashlib.sha256(json.dumps([*self.key, texts, settings]).encode()).hexdigest()[:32]
        return cache_folder() / "tuning" / f"{name}.json"

    def scores(
        self, pairs: Sequence[TextPair], settings: Sequence[Setting], batch_size: int | None
    ) -> list[list[float]]:
        """Each setting's ROUGE-1 on each pair."""
        path = self.path(pairs, settings)
        with suppress(OSError, AttawareError):
            return read_record(path, "tuning", FORMAT_VERSION)["scores"]
        documents, references = zip(*pairs, strict=True)
        systems = {str(each): each._asdict() | {"safeguards": self.safeguards} for each in settings}
        with quietly():
            found = self.summarizer.compare(
                documents, systems, batch_size=batch_size, progress=False
            )
        scores = [each["rouge1"].tolist() for each in evaluate(found, references).scores.values()]
        with suppress(OSError):  # A read-only cache costs only the resuming.
            write_record(path, "tuning", FORMAT_VERSION, {"scores": scores})
        return scores
