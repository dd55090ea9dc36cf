"""Each system under test, behind one call: texts in, generated token ids out."""

import json
import resource
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks import chat_peers
from benchmarks.processes import gibibytes

Tokens = list[list[int]]
Generate = Callable[[list[str], int | None], Tokens]

_ROUNDS = 3


@dataclass(frozen=True)
class Setup:
    """`length` fixes the number of tokens, and `shortest` only their least."""

    system: str
    precision: str
    model: str
    work: str
    device: str
    threads: int
    length: int | None = None
    shortest: int | None = None
    predictor: str | None = None
    instruction: str | None = None  # For a chat model.

    @property
    def lengths(self) -> dict[str, int]:
        if self.length:
            return dict.fromkeys(("min_length", "max_length"), self.length + 1)
        return {"min_length": self.shortest} if self.shortest else {}


def attaware(setup: Setup) -> Generate:
    method = setup.system.removeprefix("attaware-")
    summarizer = _summarizer(setup.model, setup.precision, setup.predictor)

    def generate(texts: list[str], batch_size: int | None) -> Tokens:
        options = {"method": method, "batch_size": batch_size, "progress": False} | setup.lengths
        options |= {"beams": chat_peers.BEAMS} if setup.instruction else {}
        return [list(summary.tokens) for summary in summarizer.summarize(texts, **options)]

    return generate


@cache
def _summarizer(model: str, precision: str, predictor: str | None) -> Any:
    from attaware_jax import Summarizer

    return Summarizer.from_pretrained(model, precision=precision, predictor=predictor)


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
    if setup.instruction:
        loaders |= {"transformers": chat_peers.transformers, "ctranslate2": chat_peers.ctranslate2}
    return loaders[setup.system.partition("-")[0]](setup)


def timed(generate: Generate, texts: list[str], batch_size: int | None) -> tuple[float, Tokens]:
    start = time.perf_counter()
    tokens = generate(texts, batch_size)
    return time.perf_counter() - start, tokens


def throughput(setup: Setup, texts: list[str], runs: list[tuple[int, int | None]]) -> list[Any]:
    """For each number of texts and batch size: a first pass, which compiles, and then rounds."""
    generate, found = load(setup), []
    for count, size in runs:
        passes = [timed(generate, texts[:count], size) for _ in range(1 + _ROUNDS)]
        seconds, tokens = [each for each, _ in passes], statistics.mean(map(len, passes[0][1]))
        found.append({"seconds": seconds, "tokens": tokens, "gib": _card_peak(setup) / 2**30})
    return found


def _card_peak(setup: Setup) -> float:
    if setup.device == "cpu" or setup.system == "ctranslate2":
        return float("nan")
    if setup.system == "transformers":
        return sys.modules["torch"].cuda.max_memory_allocated()
    return sys.modules["jax"].local_devices()[0].memory_stats()["peak_bytes_in_use"]


def take_turns(setup: Setup, texts: list[str]) -> None:
    """A timed pass for each batch size on standard input, so that loading is paid for once."""
    generate = load(setup)
    if setup.system.startswith("attaware"):
        _compile_every_shape(setup, generate, texts)
    else:
        generate([texts[0][:200]], 1)
    print(json.dumps("ready"), flush=True)
    for line in sys.stdin:
        seconds, tokens = timed(generate, texts, json.loads(line))
        print(json.dumps({"seconds": seconds, "tokens": tokens, "gib": _peak()}), flush=True)


def _compile_every_shape(setup: Setup, generate: Generate, texts: list[str]) -> None:
    """The encoder's for each multiple of 64 tokens, and the loops' for a full pool."""
    summarizer = _summarizer(setup.model, setup.precision, setup.predictor)
    sizes = {len(summarizer.tokenizer.tokenize(text).tokens): text for text in texts}
    for text in {(size - 1) // 64: text for size, text in sizes.items()}.values():
        summarizer.encode(text)
    generate([sizes[max(sizes)], *(text[:100] for text in texts[1:8])], None)


def _peak() -> float:
    return gibibytes(resource.getrusage(resource.RUSAGE_SELF))


def growth(setup: Setup, texts: list[str], first: int) -> list[float]:
    """The process's peak memory after the first articles, and after the others too."""
    generate, peaks = load(setup), []
    for part in (texts[:first], texts[first:]):
        generate(part, None)
        peaks.append(_peak())
    return peaks


def option_costs(
    setup: Setup, texts: list[str], rounds: int, options: list[dict[str, Any]]
) -> list[list[float]]:
    """Seconds with each set of options, in alternating order against drift."""
    summarizer = _summarizer(setup.model, setup.precision, setup.predictor)
    calls = [partial(summarizer.summarize, texts, progress=False, **each) for each in options]
    for call in calls:
        call()
    seconds: list[list[float]] = [[] for _ in calls]
    for number in range(rounds):
        for call, own in [*zip(calls, seconds, strict=True)][:: (-1) ** number]:
            own.append(timeit.timeit(call, number=1))
    return seconds


def first_summary(setup: Setup, texts: list[str]) -> Tokens:
    return load(setup)(texts, None)


if __name__ == "__main__":
    request = json.loads(sys.stdin.readline())
    tasks = (throughput, take_turns, growth, option_costs, first_summary)
    task = {each.__name__: each for each in tasks}[sys.argv[1]]
    print(json.dumps(task(Setup(**request.pop("setup")), **request)))
