"""A document inside a chat model's prompt."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tokenizers

from attaware_jax.models.chat_template import ChatTemplate
from attaware_jax.models.generation import GenerationConfig
from attaware_jax.models.tokenizer import PROMPT, Padded, Tokenized, Tokenizer
from attaware_jax.validation import check_value

INSTRUCTION = "Summarize the text above in two or three short sentences."


class ChatTokenizer(Tokenizer):
    """The prompt stands where special tokens would, so only the document is ever cut.

    The instruction follows the document, as a small model forgets one that came before it.
    """

    def __init__(
        self,
        backend: tokenizers.Tokenizer,
        vocab_size: int,
        positions: int,
        generation: GenerationConfig,
        template: ChatTemplate,
        instruction: str = INSTRUCTION,
    ) -> None:
        super().__init__(backend, vocab_size, positions, generation, has_markers=False)
        self._template, self.instruction = template, instruction
        told = self._words_after("a", f"\n\n{instruction}", positions).tokens.tolist()
        self._before, self._after = template.before, [*told, *template.after]
        self.prompt_length = len(self._before) + len(self._after)

    def tokenize(self, text: str, length: int | None = None) -> Tokenized:
        """As one message if it fits, since a full stop and a blank line may be one token."""
        before, after, *_ = self._template
        room = self._checked(length, self.prompt_length) - len(before) - len(after)
        message = self._document(f"{check_value('text', text, str)}\n\n{self.instruction}", room)
        if message.cut:
            return super().tokenize(text, length)
        spans = np.minimum(message.spans, len(text)) * (message.spans[:, :1] < len(text))
        tokens = np.concatenate([before, message.tokens, after]).astype(np.int32)
        return Tokenized(tokens, 0, np.pad(spans, ((len(before), len(after)), (0, 0))))

    def pad(self, sources: Sequence[Tokenized], length: int | None = None) -> Padded:
        tokens, mask = super().pad(sources, length)
        for row, each in zip(mask, sources, strict=True):
            row[np.flatnonzero(each.spans[:, 1] == 0)] = PROMPT
        return Padded(tokens, mask)

    def _document(self, text: str, limit: int) -> Tokenized:
        return self._words_after(self._template.context, text, limit)

    def _words_after(self, context: str, text: str, limit: int) -> Tokenized:
        tokens, cut, spans = self.words(context + text, limit + 2 * len(context))
        own = np.flatnonzero(spans[:, 1] > len(context)) if context else np.arange(len(tokens))
        kept = own[:limit]
        return Tokenized(
            tokens[kept], cut + len(own) - len(kept), (spans[kept] - len(context)).clip(0)
        )

    def _instructed(self, instruction: str) -> Tokenizer:
        return ChatTokenizer(*self._arguments[:4], self._template, instruction)

    def __reduce__(self) -> tuple[Any, ...]:
        return ChatTokenizer, (*self._arguments[:4], self._template, self.instruction)
