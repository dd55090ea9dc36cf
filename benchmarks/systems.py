"""Each system under test, behind one call: texts in, generated token ids out."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Tokens = list[list[int]]
Generate = Callable[[list[str], int | None], Tokens]


@dataclass(frozen=True)
class Setup:
    """`length` fixes the number of tokens; None leaves the checkpoint's own settings."""

    system: str
    precision: str
    model: str
    work: str
    device: str
    threads: int
    length: int | None = None
    predictor: str | None = None

    @property
    def lengths(self) -> dict[str, int]:
        return dict.fromkeys(("min_length", "max_length"), self.length + 1) if self.length else {}


def attaware(setup: Setup) -> Generate:
    from attaware_jax import Summarizer

    method = setup.system.removeprefix("attaware-")
    summarizer = Summarizer.from_pretrained(
        setup.model, precision=setup.precision, predictor=setup.predictor
    )

    def generate(texts: list[str], batch_size: int | None) -> Tokens:
        options = {"method": method, "batch_size": batch_size, "progress": False} | setup.lengths
        return [list(summary.tokens) for summary in summarizer.summarize(texts, **options)]

    return generate


def transformers(setup: Setup) -> Generate:
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    torch.set_num_threads(setup.threads)
    tokenizer = AutoTokenizer.from_pretrained(setup.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(setup.model, dtype=setup.precision)
    model.to(setup.device)

    def generate(texts: list[str], batch_size: int | None) -> Tokens:
        order, found = sorted(range(len(texts)), key=lambda i: len(texts[i])), {}
        for start in range(0, len(order), batch_size or 1):
            batch = order[start : start + (batch_size or 1)]
            inputs = tokenizer(
                [texts[i] for i in batch],
                max_length=1024,
                truncation=True,
                padding=True,
                return_tensors="pt",
            )
            output = model.generate(**inputs.to(setup.device), **setup.lengths)
            for index, tokens in zip(batch, output[:, 1:].tolist(), strict=True):
                found[index] = tokens[: tokens.index(tokenizer.eos_token_id) + 1]
        return [found[index] for index in range(len(texts))]

    return generate


def ctranslate2(setup: Setup) -> Generate:
    import ctranslate2
    from tokenizers import Tokenizer

    folder = Path(setup.work, "ctranslate2")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(1024)
    settings = json.loads((folder / "generation_config.json").read_text()) | setup.lengths
    translator = ctranslate2.Translator(
        str(folder), setup.device, compute_type=setup.precision, intra_threads=setup.threads
    )

    def generate(texts: list[str], batch_size: int | None) -> Tokens:
        results = translator.translate_batch(
            [encoding.tokens for encoding in tokenizer.encode_batch(texts)],
            target_prefix=[["<s>"]] * len(texts),
            max_batch_size=batch_size or 1,
            beam_size=settings["num_beams"],
            length_penalty=settings["length_penalty"],
            no_repeat_ngram_size=settings["no_repeat_ngram_size"],
            min_decoding_length=settings["min_length"] - 1,
            max_decoding_length=settings["max_length"] - 1,
            return_end_token=True,
        )
        return [[tokenizer.token_to_id(token) for token in each.hypotheses[0]] for each in results]

    return generate


def convert_for_ctranslate2(model: str, work: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    if not (work / "ctranslate2" / "generation_config.json").exists():
        files = ["tokenizer.json", "generation_config.json"]
        TransformersConverter(model, copy_files=files).convert(work / "ctranslate2", force=True)


def load(setup: Setup) -> Generate:
    loaders = {"attaware": attaware, "transformers": transformers, "ctranslate2": ctranslate2}
    return loaders[setup.system.partition("-")[0]](setup)


def timed(generate: Generate, texts: list[str], batch_size: int | None) -> tuple[float, Tokens]:
    start = time.perf_counter()
    tokens = generate(texts, batch_size)
    return time.perf_counter() - start, tokens


def throughput(setup: Setup, texts: list[str], batch_sizes: list[int | None]) -> dict[str, Any]:
    """One timed pass, after untimed ones that choose the batch size and compile every shape."""
    generate, batch_size, trials = load(setup), batch_sizes[0], {}
    if setup.device != "cpu":
        generate(texts[:batch_size], batch_size)
    elif setup.system.startswith("attaware"):
        generate(_one_of_each_shape(setup.model, texts), batch_size)
    sample = texts[: max(size or 1 for size in batch_sizes)]
    if len(batch_sizes) > 1:
        generate([texts[0][:200]], 1)
        trials = {size: timed(generate, sample, size) for size in batch_sizes}
        batch_size = min(trials, key=lambda size: trials[size][0])
    is_done = trials and sample == texts
    seconds, tokens = trials[batch_size] if is_done else timed(generate, texts, batch_size)
    tried = {size: trial[0] for size, trial in trials.items()}
    found = {"seconds": seconds, "tokens": tokens, "batch_size": batch_size, "trials": tried}
    return found | {"card_gib": _card_peak(setup) / 2**30}


def _card_peak(setup: Setup) -> float:
    if setup.device == "cpu" or setup.system == "ctranslate2":
        return float("nan")
    if setup.system == "transformers":
        return sys.modules["torch"].cuda.max_memory_allocated()
    return sys.modules["jax"].local_devices()[0].memory_stats()["peak_bytes_in_use"]


def _one_of_each_shape(model: str, texts: list[str]) -> list[str]:
    """The encoder is compiled for each multiple of 64 tokens."""
    from attaware_jax import load

    _, tokenizer = load(model, precision="int8")
    shapes = {(len(tokenizer.tokenize(text).tokens) - 1) // 64: text for text in texts}
    return list(shapes.values()) if len(shapes) > 4 else texts  # Fewer would not fill a batch.


def scorer_cost(setup: Setup, texts: list[str], rounds: int) -> dict[str, list[float]]:
    """Seconds for each method at one fixed length, in alternating order against drift."""
    methods = {
        name: load(replace(setup, system=f"attaware-{name}")) for name in ("beam", "attention")
    }
    for generate in methods.values():
        generate(texts, None)
    seconds: dict[str, list[float]] = {name: [] for name in methods}
    for number in range(rounds):
        for name in sorted(methods, reverse=number % 2 == 1):
            seconds[name].append(timed(methods[name], texts, None)[0])
    return seconds


def first_summary(setup: Setup, texts: list[str]) -> Tokens:
    return load(setup)(texts, None)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    tasks = {task.__name__: task for task in (throughput, scorer_cost, first_summary)}
    print(json.dumps(tasks[sys.argv[1]](Setup(**request.pop("setup")), **request)))
