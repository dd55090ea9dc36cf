"""`attaware tune`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import tyro

from attaware_jax.cli import runtime
from attaware_jax.cli.flags import ClusterFlags, ModelFlags
from attaware_jax.cli.outputs import check_is_folder
from attaware_jax.data.input import InputOptions
from attaware_jax.errors import printable
from attaware_jax.tuning.grid import Grid


@dataclass(frozen=True, kw_only=True)
class Tune:
    """Choose beta and gamma on validation pairs, and make them a predictor's defaults."""

    input: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="INPUT")]
    """Documents with their summaries, which the predictor was not trained on."""
    predictor: str | None = None
    """A folder, a hub name or a shipped predictor. By default, the one that ships for the model."""
    output: Annotated[Path | None, tyro.conf.arg(aliases=["-o"])] = None
    """The folder for the tuned predictor. By default its own, if it has one."""
    batch_size: int | None = None
    """Documents searched at once. By default, what suits the device."""
    grid: Grid
    model: ModelFlags
    reading: InputOptions

    def run(self) -> int:
        check_is_folder(self.output)
        runtime.start(ClusterFlags())
        from attaware_jax.tuning.api import tune

        result = tune(
            self.input,
            self.output,
            predictor=self.predictor,
            batch_size=self.batch_size,
            **asdict(self.model) | asdict(self.grid) | asdict(self.reading),
        )
        print(printable(str(result)))
        return result.bad_rows
