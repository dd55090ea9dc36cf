"""transformers and CTranslate2 on a chat model, with our prompt and the same beam search."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmarks.systems import Generate, Setup, Tokens

BEAMS, MOST_TOKENS = 4, 192


def _prompter(setup: "Setup") -> tuple[Any, Callable[[str], list[int]]]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(setup.model, padding_side="left")

    def prompt(text: str) -> list[int]:
        messages = [{"role": "user", "content": f"{text}\n\n{setup.instruction}"}]
        return tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False
        )

    return tokenizer, prompt


def transformers(setup: "Setup") -> "Generate":
    import torch
    from transformers import AutoModelForCausalLM

    torch.set_num_threads(setup.threads)
    tokenizer, prompt = _prompter(setup)
    model = AutoModelForCausalLM.from_pretrained(setup.model, dtype=setup.precision)
    model.to(setup.device)

    def generate(texts: list[str], batch_size: int | None) -> "Tokens":
        order, found = sorted(range(len(texts)), key=lambda i: len(texts[i])), {}
        for start in range(0, len(order), batch_size or 1):
            batch = order[start : start + (batch_size or 1)]
            prompts = {"input_ids": [prompt(texts[i]) for i in batch]}
            inputs = tokenizer.pad(prompts, return_tensors="pt").to(setup.device)
            output = model.generate(**inputs, num_beams=BEAMS, max_new_tokens=MOST_TOKENS)
            for index, row in zip(batch, output[:, inputs.input_ids.shape[1] :], strict=True):
                tokens, end = row.tolist(), tokenizer.eos_token_id
                found[index] = tokens[: [*tokens, end].index(end) + 1]
        return [found[index] for index in range(len(texts))]

    return generate


def ctranslate2(setup: "Setup") -> "Generate":
    import ctranslate2

    tokenizer, prompt = _prompter(setup)
    generator = ctranslate2.Generator(
        str(Path(setup.work, "ctranslate2")),
        setup.device,
        compute_type=setup.precision,
        intra_threads=setup.threads,
    )

    def generate(texts: list[str], batch_size: int | None) -> "Tokens":
        results = generator.generate_batch(
            [tokenizer.convert_ids_to_tokens(prompt(text)) for text in texts],
            max_batch_size=batch_size or 1,
            beam_size=BEAMS,
            max_length=MOST_TOKENS,
            include_prompt_in_result=False,  # Then the prompt is read in one pass.
            return_end_token=True,
        )
        return [each.sequences_ids[0] for each in results]

    return generate
