"""The tokens that a chat model's own template puts around a message."""

import json
import re
from typing import Any, NamedTuple

import jinja2
import tokenizers
from jinja2.sandbox import ImmutableSandboxedEnvironment

from attaware_jax.errors import AttawareError
from attaware_jax.files import read_json
from attaware_jax.hub import Repository

_SLOT = "\ue000"
_MARKER = re.compile(r"<.+>")


class ChatTemplate(NamedTuple):
    """The prompt's last token is no part of the source, as it starts the decoder."""

    before: list[int]
    after: list[int]
    start_token: int
    end_token: int | None

    @classmethod
    def read(cls, repository: Repository, backend: tokenizers.Tokenizer) -> "ChatTemplate":
        """Rendered once and with no clock, so that a prompt is the same on any day."""
        settings = read_json(repository.require("tokenizer_config.json"))
        path = None if "chat_template" in settings else repository.find("chat_template.jinja")
        template = path.read_text("utf-8") if path else settings.get("chat_template")
        if not isinstance(template, str):
            raise AttawareError(
                f"{repository.name} has no single chat template. Choose an instruction-tuned model."
            )
        named = {name: _text(settings.get(name)) for name in ("bos_token", "eos_token")}
        messages = [{"role": "user", "content": _SLOT}]
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        try:
            prompt = jinja.from_string(template).render(
                messages=messages, add_generation_prompt=True, enable_thinking=False, **named
            )
            parts = backend.encode_batch(prompt.split(_SLOT), add_special_tokens=False)
            before, (*after, start) = (part.ids for part in parts)
        except (jinja2.TemplateError, ValueError) as error:
            raise AttawareError(
                f"The chat template of {repository.name} does not frame a user's message "
                f"({error}). Save the tokenizer with one that does."
            ) from error
        return cls(before, after, start, backend.token_to_id(named["eos_token"]))


def with_special_markers(backend: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    """Qwen leaves `<think>` and `<tool_call>` ordinary, so a document could hold the real ones."""
    settings = json.loads(backend.to_str())
    for token in settings["added_tokens"]:
        token["special"] |= bool(_MARKER.fullmatch(token["content"]))
    return tokenizers.Tokenizer.from_str(json.dumps(settings))


def _text(token: Any) -> str:
    return token["content"] if isinstance(token, dict) else token or ""
