"""A document inside a chat model's prompt."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tokenizers

from attaware_jax.models.chat_template import INSTRUCTION, ChatTemplate
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.tokenizer import PROMPT, Padded, Tokenized, Tokenizer


class ChatTokenizer(Tokenizer):
    """The prompt stands where special tokens would, so only the document is ever cut."""

    def __init__(
        self,
        backend: tokenizers.Tokenizer,
        vocab_size: int,
        positions: int,
        generation: GenerationConfig,
        template: ChatTemplate,
        instruction: str = INSTRUCTION,
    ) -> None:
        super().__init__(backend, vocab_size, positions, generation, is_verbatim=True)
        self._template, self.instruction = template, instruction
        told = self.words(instruction, positions // 2 + 1).tokens.tolist()
        self._before, self._after = [*template.before, *told, *template.between], template.after
        self.prompt_length = len(self._before) + len(self._after)

    def pad(self, sources: Sequence[Tokenized], length: int | None = None) -> Padded:
        tokens, mask = super().pad(sources, length)
        for row, each in zip(mask, sources, strict=True):
            row[np.flatnonzero(each.spans[:, 1] == 0)] = PROMPT
        return Padded(tokens, mask)

    def _instructed(self, instruction: str) -> Tokenizer:
        return ChatTokenizer(*self._arguments[:4], self._template, instruction)

    def __reduce__(self) -> tuple[Any, ...]:
        return ChatTokenizer, (*self._arguments[:4], self._template, self.instruction)
