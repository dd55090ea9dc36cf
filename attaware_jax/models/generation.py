"""A checkpoint's own generation settings."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from attaware_jax.errors import AttawareError, warn

# Settings that change transformers' output and that we lack, each with its harmless value.
_UNIMPLEMENTED: dict[str, Any] = {
    "do_sample": False,
    "encoder_repetition_penalty": 1.0,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "renormalize_logits": False,
    "remove_invalid_values": False,
    "token_healing": False,
    "guidance_scale": 1,
    "penalty_alpha": 0,
    "max_time": None,
    "dola_layers": None,
    "watermarking_config": None,
    "bad_words_ids": [],
    "force_words_ids": [],
    "constraints": [],
    "stop_strings": [],
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
    "sequence_bias": [],
    "exponential_decay_length_penalty": [],
}
_UNCHOSEN_LENGTH = 20  # transformers' default, which older releases wrote into every file.
_SUMMARY_LENGTH = 142  # bart-large-cnn's.
_REPLY_LENGTH = 193  # Chat models say more.


@dataclass(frozen=True)
class GenerationConfig:
    """transformers' names and defaults. Lengths count the start token."""

    decoder_start_token_id: int
    eos_token_id: int | tuple[int, ...]
    bos_token_id: int | None = None
    forced_bos_token_id: int | None = None
    forced_eos_token_id: int | None = None
    num_beams: int = 1
    min_length: int = 0
    max_length: int = 21
    no_repeat_ngram_size: int = 0
    length_penalty: float = 1.0
    early_stopping: bool | Literal["never"] = False
    repetition_penalty: float = 1.0
    prefix: str = ""
    fallback_length: int | None = field(default=None, repr=False)
    runs_on: bool = field(default=False, repr=False)  # It never learnt where a summary stops.

    @classmethod
    def parse(cls, config: dict[str, Any], saved: dict[str, Any] | None) -> "GenerationConfig":
        """`saved` is generation_config.json. Older checkpoints have only `config`.

        A model that is told its task by a prefix keeps that task's settings beside the prefix.
        """
        task = (config.get("task_specific_params") or {}).get("summarization") or {}
        layers = (
            {"prefix": config.get("prefix")},
            task if task.get("prefix") else {},
            saved or config,
        )
        given = {
            name: value for each in layers for name, value in each.items() if value is not None
        }
        # transformers' greedy search penalises logits, where its beam search penalises log p.
        greedy = {"repetition_penalty": 1.0} if given.get("num_beams", 1) == 1 else {}
        for name, harmless in (_UNIMPLEMENTED | greedy).items():
            if given.get(name, harmless) != harmless:
                message = f"The checkpoint sets {name}={given[name]}, which is not implemented."
                warn(message)
                del given[name]
        if not given.get("prefix", "").strip():  # bart-large-cnn's is a space, and names no task.
            given["prefix"] = ""
        if given.get("force_bos_token_to_be_generated"):
            given["forced_bos_token_id"] = given.get("bos_token_id")
        if "max_new_tokens" not in given and given.get("max_length") in (None, _UNCHOSEN_LENGTH):
            positions = config.get("max_position_embeddings") or config.get("n_positions")
            given["fallback_length"] = min(_SUMMARY_LENGTH, positions or _SUMMARY_LENGTH)
        for bound in ("min", "max"):
            if f"{bound}_new_tokens" in given:
                given[f"{bound}_length"] = given[f"{bound}_new_tokens"] + 1
        for name in ("eos_token_id", "forced_eos_token_id"):
            if isinstance(ends := given.get(name), list):
                given[name] = tuple(ends) if len(ends) > 1 else next(iter(ends), None)
        for name in ("decoder_start_token_id", "eos_token_id"):
            if not isinstance(given.get(name), int | tuple):
                raise AttawareError(f"Set {name} to a token in generation_config.json.")
        if isinstance(given.get("forced_eos_token_id"), tuple):
            raise AttawareError("Set forced_eos_token_id to one token in generation_config.json.")
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})

    @classmethod
    def for_chat(
        cls, saved: dict[str, Any], start: int, end_of_turn: int | None, positions: int
    ) -> "GenerationConfig":
        """Only its end tokens are read. Its sampling, penalties and lengths are for talk."""
        ends = np.ravel(saved.get("eos_token_id") or []).tolist()
        ends = [each for each in dict.fromkeys([end_of_turn, *ends]) if each is not None]
        tokens = {"decoder_start_token_id": start, "eos_token_id": ends}
        lengths = {"max_new_tokens": min(_REPLY_LENGTH, positions) - 1}
        own = {"bos_token_id": saved.get("bos_token_id"), "runs_on": True}
        return cls.parse({}, tokens | lengths | own)

    @property
    def summary_length(self) -> int:
        """`max_length`, or room for a summary if the checkpoint chose none."""
        return self.fallback_length or self.max_length

    @property
    def end_tokens(self) -> tuple[int, ...]:
        return self.eos_token_id if isinstance(self.eos_token_id, tuple) else (self.eos_token_id,)

    @property
    def forced_inputs(self) -> list[int]:
        """The decoder's first inputs, which are the same for every summary."""
        forced = [] if self.forced_bos_token_id is None else [self.forced_bos_token_id]
        return [self.decoder_start_token_id, *forced]
