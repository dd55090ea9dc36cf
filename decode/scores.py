"""Per-article scores on disk, with no text, and the runs that fill them in."""

import csv
import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from attaware_jax import METHODS, Evaluation, Method, Summarizer, Summary, __version__, evaluate
from decode.setup import PLAIN, PLAIN_PREDICTOR, Pair, Setup, identify, with_methods

Systems = Mapping[str, Mapping[str, Any]]

FORMAT_VERSION = 1
_CHUNK = 64
_METRICS = ("rouge1", "rouge2", "rougeLsum", "rouge1_precision", "rouge1_recall", "novel_words")


class Scores:
    """NAME.csv has a line for each system and row. NAME.json says what made them."""

    def __init__(self, folder: Path, name: str, predictor: str = PLAIN_PREDICTOR) -> None:
        """`predictor` is the one that the experiment uses unless --predictor names another."""
        self._predictor = predictor
        self._path, self._record_path = folder / f"{name}.csv", folder / f"{name}.json"
        self.lines: dict[str, dict[int, dict[str, float]]] = {}
        self.record: dict[str, Any] = {"format": "attaware-scores", "version": FORMAT_VERSION}
        if self._path.exists():
            self.record = json.loads(self._record_path.read_text())
            for line in csv.DictReader(io.StringIO(self._path.read_text())):
                rows = self.lines.setdefault(line.pop("system"), {})
                row = int(line.pop("row"))
                rows[row] = {key: float(value) for key, value in line.items() if value}

    def pin(self, key: str, value: Any) -> None:
        """Record what the scores depend on, and refuse to mix in scores that depend on another."""
        value = json.loads(json.dumps(value))
        if self.record.setdefault(key, value) != value:
            raise SystemExit(
                f"{self._path} was made with {key} = {self.record[key]}, not {value}. "
                "Choose another --results folder."
            )

    def chunks(
        self, setup: Setup, pairs: Sequence[Pair], systems: Sequence[str], first: int = 0
    ) -> Iterator[tuple[list[int], list[Pair]]]:
        """The rows that some system still lacks, a chunk at a time. Saves after each."""
        self.pin("model", [setup.model, setup.precision])
        self.pin("predictor", identify(setup.predictor or self._predictor))
        self.pin("first article", hashlib.sha256(pairs[0].document.encode()).hexdigest()[:16])
        missing = [row for row in range(first, len(pairs)) if self.lacking(systems, [row])]
        for start in range(0, len(missing), _CHUNK):
            rows = missing[start : start + _CHUNK]
            yield rows, [pairs[row] for row in rows]
            self.save()

    def lacking(self, systems: Any, rows: Sequence[int]) -> list[str]:
        return [name for name in systems if set(rows) - self.lines.get(name, {}).keys()]

    def add(
        self, rows: Sequence[int], pairs: Sequence[Pair], found: Mapping[str, Sequence[Summary]]
    ) -> None:
        documents, references = zip(*pairs, strict=True)
        for name, scores in evaluate(found, references, documents=documents).scores.items():
            for index, (row, summary) in enumerate(zip(rows, found[name], strict=True)):
                values = {metric: scores[metric][index] for metric in _METRICS}
                counts = {
                    "tokens": len(summary.tokens),
                    "unsupported": 100 * bool(summary.unsupported),
                }
                self.note(name, row, **values, **counts)

    def note(self, system: str, row: int, **values: float) -> None:
        line = self.lines.setdefault(system, {}).setdefault(row, {})
        line |= {key: round(float(value), 2) for key, value in values.items()}

    def run(
        self,
        setup: Setup,
        summarizer: Summarizer,
        pairs: Sequence[Pair],
        systems: Systems,
        first: int = 0,
        methods: Mapping[str, Method] = PLAIN,
    ) -> None:
        if methods is METHODS:
            self.pin("release", __version__)
        for name, options in systems.items():
            style = {"style": identify(options["style"])} if "style" in options else {}
            self.pin(f"system {name}", {**options, **style})
        for rows, chunk in self.chunks(setup, pairs, list(systems), first):
            wanted = with_methods({n: systems[n] for n in self.lacking(systems, rows)}, methods)
            self.add(rows, chunk, summarizer.compare([pair._asdict() for pair in chunk], wanted))

    def save(self) -> None:
        lines = [
            {"system": system, "row": row} | {key: f"{value:g}" for key, value in values.items()}
            for system, rows in self.lines.items()
            for row, values in sorted(rows.items())
        ]
        table = io.StringIO()
        columns = dict.fromkeys(key for line in lines for key in line)
        writer = csv.DictWriter(table, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        record = ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in self.record.items())
        for path, text in (
            (self._record_path, f"{{\n{record}\n}}\n"),
            (self._path, table.getvalue()),
        ):
            draft = path.with_suffix(".tmp")
            draft.write_text(text)
            draft.replace(path)

    def shared_rows(self, systems: Sequence[str]) -> list[int]:
        return sorted(set.intersection(*(set(self.lines[name]) for name in systems)))

    def evaluation(self, systems: Sequence[str]) -> Evaluation:
        """On the rows that all the systems have, with the first as the baseline."""
        rows = self.shared_rows(systems)
        scores = {
            name: {
                metric: np.array([self.lines[name][row][metric] for row in rows])
                for metric in self.lines[name][rows[0]]
                if all(metric in self.lines[name][row] for row in rows)
            }
            for name in systems
        }
        return Evaluation(scores, signature=f"documents:{len(rows)}", seed=0)

    def mean(self, system: str, metric: str = "rouge1") -> float:
        return float(np.mean([line[metric] for line in self.lines[system].values()]))
