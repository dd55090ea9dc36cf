"""The flags that all the experiments share, and their data."""

import gzip
import hashlib
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from attaware_jax import METHODS, AttawareWarning, Method, Summarizer
from attaware_jax.methods.table import as_in_the_paper

RESULTS = Path(__file__).parent / "results"
FIGURES = Path(__file__).parents[1] / "docs" / "figures"
SHIPPED = Path(__file__).parents[1] / "attaware_jax" / "budgets" / "shipped"
HUB = {
    "cnn_dailymail": ("abisee/cnn_dailymail", "3.0.0", "article", "highlights"),
    "xsum": ("EdinburghNLP/xsum", None, "document", "summary"),
    "scitldr": ("allenai/scitldr", "Abstract", "source", "target"),
}
CONVERTED = "refs/convert/parquet"  # The hub's copy of a set with a script, which datasets refuses.

# The default has word rates for its ranker, which the paper's tables do without.
DEFAULT_PREDICTOR, PLAIN_PREDICTOR = "news2", "news"

Precision = Literal["float32", "bfloat16", "float16", "int8"]


class Pair(NamedTuple):
    document: str
    summary: str

    @property
    def is_cnn(self) -> bool:
        return "(CNN)" in self.document[:300]


# The paper's search, with tuned weights and trigram blocking.
_PLAIN = replace(as_in_the_paper(METHODS["attention"]), windows=False)
PLAIN = {**METHODS, "attention": _PLAIN}


def with_methods(
    systems: Mapping[str, Any], methods: Mapping[str, Method] = PLAIN
) -> dict[str, Any]:
    return {
        name: {**options, "method": methods[options.get("method", "attention")]}
        for name, options in systems.items()
    }


@dataclass(frozen=True)
class Setup:
    """The same command resumes an interrupted run."""

    data: Path | None = None
    """A folder of SET/SPLIT.jsonl.gz, with `document` and `summary`. By default, the hub's sets."""
    results: Path = RESULTS
    """Where per-article scores go. Other data or another model needs a folder of its own."""
    limit: int | None = None
    """Stop after so many rows of each experiment."""
    model: str = "facebook/bart-large-cnn"
    predictor: str | None = None
    precision: Precision = "float32"

    def summarizer(self, style: str | None = PLAIN_PREDICTOR) -> Summarizer:
        """`style` is the predictor for bart-large-cnn, unless --predictor names one."""
        warnings.simplefilter("ignore", AttawareWarning)  # Many articles are cut, as in the paper.
        predictor = self.predictor or (style if self.model == Setup.model else None)
        return Summarizer.from_pretrained(self.model, predictor=predictor, precision=self.precision)

    def pairs(self, name: str, split: str, count: int, first: int = 0) -> list[Pair]:
        """The split's first `count`. The limit counts from `first`, the experiment's first row."""
        return read_pairs(self.data, name, split, min(count, first + (self.limit or count)))

    def rows(self, name: str, split: str) -> list[dict[str, Any]]:
        """Of a set that only --data has, with all their fields."""
        if self.data is None:
            raise SystemExit(f"{name} is not read from the hub. Pass --data.")
        with gzip.open(self.data / name / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
            return list(map(json.loads, lines))

    def settings(self) -> dict[str, Any]:
        """What `decode.baselines` chose on validation data."""
        path = self.results / "settings.json"
        if not path.exists():
            raise SystemExit(f"{path} is missing. Run `python -m decode.baselines` first.")
        return json.loads(path.read_text())


def identify(predictor: str) -> str:
    """Its weights and tuned settings, wherever they lie. A hub name stands for itself."""
    for folder in (Path(predictor), SHIPPED / predictor):
        if (folder / "predictor.json").exists():
            weights = hashlib.sha256((folder / "predictor.safetensors").read_bytes()).hexdigest()
            tuned = json.loads((folder / "predictor.json").read_text()).get("decoding") or {}
            return " ".join([weights[:16], *(f"{key}={value:g}" for key, value in tuned.items())])
    return predictor


def spaced(pairs: list[Pair]) -> list[Pair]:
    """With each document's white space as the default method reads it."""
    return [Pair(" ".join(document.split()), summary) for document, summary in pairs]


def read_pairs(data: Path | None, name: str, split: str, count: int | None = None) -> list[Pair]:
    """A prefix of a local file, or of the hub's split after a seeded shuffle."""
    if data:
        with gzip.open(data / name / f"{split}.jsonl.gz", "rt", encoding="utf-8") as file:
            rows = map(json.loads, islice(file, count))
            return [Pair(row["document"], row["summary"]) for row in rows]
    import datasets

    path, config, document, summary = HUB[name]
    place = {"data_dir": config, "revision": CONVERTED} if name == "scitldr" else {"name": config}
    rows = islice(datasets.load_dataset(path, **place, split=split).shuffle(seed=0), count)
    if name == "scitldr":  # Stored as sentences, and as several summaries with the author's first.
        return [Pair(" ".join(row[document]), row[summary][0]) for row in rows]
    return [Pair(row[document], row[summary]) for row in rows]
