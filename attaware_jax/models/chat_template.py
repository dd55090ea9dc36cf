"""The tokens that a chat model's own template puts around a message."""

import json
import re
from typing import Any, NamedTuple

import jinja2
import tokenizers

from attaware_jax.errors import AttawareError, needing_no_torch
from attaware_jax.files import read_json
from attaware_jax.hub import Repository

_SLOT = "\ue000"
_NAMED = [f"{each}_token" for each in ("bos", "eos", "pad", "unk", "sep", "cls", "mask")]
_DATE = "26 Jul 2024"  # Llama's own stand-in. With today's, no training could resume tomorrow.
_MARKER = re.compile(r"<.+>")


class ChatTemplate(NamedTuple):
    """The prompt's last token is no part of the source, as it starts the decoder."""

    before: list[int]
    after: list[int]
    start_token: int
    end_token: int | None
    context: str = ""  # A message has the tokens that it would have after this.

    @classmethod
    def read(cls, repository: Repository, backend: tokenizers.Tokenizer) -> "ChatTemplate":
        """Rendered once, by transformers, with any reasoning switched off or closed."""
        with needing_no_torch():
            from transformers.utils.chat_template_utils import render_jinja_template

        settings = read_json(repository.require("tokenizer_config.json"))
        path = repository.find("chat_template.jinja")
        template = path.read_text("utf-8") if path else settings.get("chat_template")
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}.get("default")
        if not isinstance(template, str):
            raise AttawareError(
                f"{repository.name} has no chat template. Choose an instruction-tuned model."
            )
        named: Any = {name: _text(settings[name]) for name in _NAMED if settings.get(name)}
        messages = [{"role": "user", "content": _SLOT}]
        try:
            [prompt], _ = render_jinja_template(
                [messages],
                chat_template=template,
                add_generation_prompt=True,
                enable_thinking=False,
                date_string=_DATE,
                **named,
            )
            if prompt.rstrip().endswith("<think>"):
                prompt = f"{prompt.rstrip()}\n\n</think>\n\n"
            head, tail = prompt.split(_SLOT)
            before, own, (*after, start) = _split(backend, head, tail)
        except (jinja2.TemplateError, ValueError) as error:
            raise AttawareError(
                f"The chat template of {repository.name} does not frame a user's message "
                f"({error}). Save the tokenizer with one that does."
            ) from error
        context = next(
            (each for each in ("", "\n", " ") if _split(backend, each, "")[1] == own), ""
        )
        return cls(before, after, start, backend.token_to_id(named.get("eos_token", "")), context)


def _split(backend: tokenizers.Tokenizer, head: str, tail: str) -> list[list[int]]:
    """The tokens before, of and after a word. SentencePiece would start each part with a space."""
    whole = backend.encode(f"{head}The{tail}", add_special_tokens=False)
    first = sum(end <= len(head) for _, end in whole.offsets)
    last = sum(start < len(f"{head}The") for start, _ in whole.offsets)
    return [whole.ids[:first], whole.ids[first:last], whole.ids[last:]]


def with_special_markers(backend: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    """Qwen leaves `<think>` and `<tool_call>` ordinary, so a document could hold the real ones."""
    settings = json.loads(backend.to_str())
    for token in settings["added_tokens"]:
        token["special"] |= bool(_MARKER.fullmatch(token["content"]))
    return tokenizers.Tokenizer.from_str(json.dumps(settings))


def _text(token: Any) -> str:
    return token["content"] if isinstance(token, dict) else token
