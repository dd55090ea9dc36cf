"""What a run's record says of how it began, so that it goes on in the same way."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from attaware_jax.data.input import InputOptions

if TYPE_CHECKING:
    from attaware_jax.summarize.summarizer import Summarizer

# Recorded by every release that reads a checkpoint's tables and tokens as transformers does.
CHECKPOINT_READING = {"checkpoint_reading": 2}


def readings(options: InputOptions, record: Mapping[str, Any]) -> Iterator[InputOptions]:
    """The ways in which the run may have read its input. Release 0.1.0 recorded none."""
    yield replace(options, encoding=options.encoding or record.get("encoding"))
    if record and "encoding" not in record:
        for encoding in () if options.encoding else ("utf-8", "cp1252"):
            yield replace(options, encoding=encoding)
        if options.format is None:
            yield from (replace(options, format="text"), replace(options, format="csv"))


def load_arguments(flags: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """A resumed run keeps its precision and the very commit of its model."""
    recorded = record.get("settings", {})
    arguments = {**flags, "precision": flags["precision"] or recorded.get("precision")}
    earlier = record.get("model_name"), recorded.get("revision")
    if earlier == (flags["model"], revision_asked(flags, record)):
        arguments["revision"] = record.get("model_commit") or flags["revision"]
    return arguments


def revision_asked(flags: Mapping[str, Any], record: Mapping[str, Any]) -> str | None:
    return flags["revision"] or record.get("settings", {}).get("revision")


def as_it_began(summarizer: "Summarizer", settings: Mapping[str, Any]) -> "Summarizer":
    """With the heads that were chosen then, or the checkpoint as release 0.1.0 read it."""
    if settings.get("pooling") and summarizer.model.default_pooling and not summarizer.predictor:
        summarizer.model = summarizer.model.with_pooling(settings["pooling"])
    if not settings or CHECKPOINT_READING.keys() <= settings.keys():
        return summarizer
    import jax

    from attaware_jax.models.tokenizer import verbatim

    model = summarizer.model
    network: Any = jax.tree.map(lambda leaf: leaf, model.network)
    network.encoder.table = network.decoder.table = None
    network.head = network.head if model.config.may_have_own_head else None
    generation = replace(model.generation, fallback_length=None)
    if settings["forced_tokens"][0] is None:
        generation = replace(generation, forced_bos_token_id=None)
    summarizer.model = model.replace(network=network, generation=generation)
    summarizer.tokenizer = verbatim(summarizer.tokenizer)
    return summarizer
