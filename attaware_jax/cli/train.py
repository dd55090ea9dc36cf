"""`attaware train`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import tyro

from attaware_jax.cli import runtime
from attaware_jax.cli.flags import ClusterFlags, ModelFlags
from attaware_jax.cli.outputs import check_is_folder
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import printable
from attaware_jax.training.options import TrainingOptions


@dataclass(frozen=True, kw_only=True)
class Train:
    """Train a budget predictor on documents and their summaries."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")]
    """A file, a data set's name or folder, or - for standard input."""
    output: Annotated[Path, tyro.conf.arg(aliases=["-o"])]
    """The predictor's folder. The same command resumes an interrupted run."""
    validation: str | None = None
    """Pairs that choose the best step. By default a tenth of the input, at most 500."""
    validation_split: str | None = None
    """The split of --validation, or else of the input, to validate on."""
    init: str | None = None
    """A predictor to adapt: a folder, a hub name, or a shipped one such as 'news'."""
    cache: Path | None = None
    """Where encoder states and targets are kept; ~/.cache/attaware/targets by default."""
    model: ModelFlags
    training: TrainingOptions
    reading: InputOptions
    cluster: ClusterFlags

    def run(self) -> int:
        check_is_folder(self.output)
        cluster = runtime.start(self.cluster)
        from attaware_jax.training.api import train

        result = train(
            self.input,
            self.output,
            validation=self.validation,
            validation_split=self.validation_split,
            init=self.init,
            cache=self.cache,
            **asdict(self.model) | asdict(self.training) | asdict(self.reading),
        )
        if cluster.is_leader:
            print(
                f"Saved step {result.step} to {printable(str(result.folder))}. On validation, its "
                f"overlap is {result.overlap:.3f} and its length misses by "
                f"{result.length_miss:.1f} tokens."
            )
        return result.bad_rows
