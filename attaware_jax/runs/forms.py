"""What each command's rows hold."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from attaware_jax import migrations
from attaware_jax.checking.sentence import Sentence, to_record
from attaware_jax.methods.options import Options
from attaware_jax.summarize.summary import Summary

Record = dict[str, Any]

_FIELDS = ("id", "summary", "tokens", "tokens_cut", "hit_cap", "warnings", "error")
_STEERED = ("length_asked", "length_reached", "unsupported")
_CITED = ("unsupported", "sentences")


class Form(NamedTuple):
    fields: Sequence[str]
    values: Callable[[Any], Record]  # Of a good row's result.
    settings: Record  # For the run's record.
    is_plain: bool  # Whether the summary's text is all that was asked for.


class Cited(NamedTuple):
    summary: str
    sentences: Sequence[Sentence]
    unsupported: Sequence[str]
    warnings: Sequence[str]


def of_summaries(
    options: Options,
    is_steered: bool,
    n_best: int | None,
    bullets: bool,
    record: Record,
    is_extracted: bool,
) -> Form:
    names = _STEERED * is_steered + ("unsupported",) + _CITED * options.cite
    names += ("document",) * (options.cite and is_extracted)  # What the sources' spans count in.
    asked = migrations.fields(record, list(dict.fromkeys(names)))

    def values(summary: Summary) -> Record:
        found = {name: getattr(summary, name) for name in asked}
        return found | {
            "summary": summary.bullets if bullets else summary.text,
            "document": getattr(summary.document, "texts", summary.document),
            "tokens": len(summary.tokens),
            "tokens_cut": summary.tokens_cut,
            "hit_cap": summary.hit_cap,
            "sentences": list(map(to_record, found.get("sentences", ()))),
            "n_best": [each.text for each in summary.hypotheses[:n_best]],
        }

    fields = [*_FIELDS, *asked, *["n_best"] * bool(n_best)]
    return Form(
        fields, values, {"n_best": n_best, "bullets": bullets}, not (n_best or options.cite)
    )


def of_citations(min_share: float) -> Form:
    def values(cited: Cited) -> Record:
        return cited._asdict() | {"sentences": list(map(to_record, cited.sentences))}

    return Form(["id", *Cited._fields, "error"], values, {"min_share": min_share}, False)
