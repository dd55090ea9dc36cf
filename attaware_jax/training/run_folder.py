"""What a training run keeps beside its predictor: its record, metrics and checkpoints."""

import io
import json
from pathlib import Path
from types import TracebackType
from typing import IO, Any

import jax
import orbax.checkpoint as ocp

from attaware_jax.cluster import Cluster
from attaware_jax.errors import AttawareError, is_out_of_memory
from attaware_jax.files import (
    differences,
    lock,
    read_record,
    versions,
    write_atomically,
    write_record,
)
from attaware_jax.training.step import TrainState

FORMAT_VERSION = 2
RECORD = "training.json"


def earlier_settings(folder: Path) -> dict[str, Any]:
    """Those of the run that `folder` belongs to; none if it is free."""
    if (folder / RECORD).exists():
        return read_record(folder / RECORD, "training", FORMAT_VERSION)["settings"]
    if (
        folder.is_file()
        or any(folder.glob("predictor.*"))
        or any(folder.glob("metrics.jsonl"))
        or any(folder.glob("checkpoints"))
    ):
        raise AttawareError(
            f"{folder} holds other files that training would replace. Choose another."
        )
    return {}


class RunFolder:
    """A context manager. Only the leader writes, but all write checkpoints together."""

    def __init__(self, folder: Path, settings: dict[str, Any], cluster: Cluster) -> None:
        self.folder = folder
        self.metrics: list[dict[str, Any]] = []
        self._cluster = cluster
        self._log: IO[bytes] | None = None
        earlier = earlier_settings(folder)
        if changes := differences(earlier, settings):
            raise AttawareError(
                f"{folder} belongs to another training run: {changes}. Choose another output; "
                "--init starts from an existing predictor."
            )
        cluster.wait("checked")
        if cluster.is_leader:
            if not earlier:
                fields = {"settings": settings, "versions": versions()}
                write_record(folder / RECORD, "training", FORMAT_VERSION, fields)
            self._log = (folder / "metrics.jsonl").open("ab")
            lock(self._log, folder)
        cluster.wait("begun")
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, cleanup_tmp_directories=True, enable_async_checkpointing=False
        )
        self._checkpoints = ocp.CheckpointManager(folder.resolve() / "checkpoints", options=options)

    def restore(self, like: TrainState) -> tuple[int, TrainState]:
        """The last checkpoint, on the devices of `like`. Metrics that came after it are dropped."""
        step = self._checkpoints.latest_step() or 0
        if step:
            shapes = jax.tree.map(ocp.utils.to_shape_dtype_struct, like)
            parts = ocp.args.Composite(
                state=ocp.args.StandardRestore(shapes), log=ocp.args.JsonRestore()
            )
            try:
                restored = self._checkpoints.restore(step, args=parts)
                like, self.metrics = restored["state"], restored["log"]["lines"]
            except Exception as error:  # TensorStore's, orbax's and json's share no base.
                if is_out_of_memory(error):
                    raise
                raise AttawareError(
                    f"The checkpoint of step {step} is damaged or incomplete. Copy it again, or "
                    f"delete {self.folder / 'checkpoints'} to train from the start."
                ) from error
        if self._log:
            self._log.truncate(0)
        self._append(self.metrics)
        return step, like

    def start_again(self) -> None:
        self._checkpoints.delete(self._checkpoints.latest_step())
        self.metrics = []
        if self._log:
            self._log.truncate(0)

    def log(self, line: dict[str, Any]) -> None:
        self.metrics.append(line)
        self._append([line])

    def checkpoint(self, step: int, state: TrainState) -> None:
        if self._cluster.is_leader:
            write_atomically(self.folder / "loss.png", _loss_plot(self.metrics))
        items = {
            "state": ocp.args.StandardSave(state),
            "log": ocp.args.JsonSave({"lines": self.metrics}),
        }
        self._checkpoints.save(step, args=ocp.args.Composite(**items))

    def _append(self, lines: list[dict[str, Any]]) -> None:
        if self._log:
            self._log.writelines(f"{json.dumps(line)}\n".encode() for line in lines)
            self._log.flush()

    def __enter__(self) -> "RunFolder":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._checkpoints.close()
        if self._log:
            self._log.close()


def _loss_plot(metrics: list[dict[str, Any]]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for split, style in (("train", "-"), ("validation", "o-")):
        lines = [line for line in metrics if line["split"] == split]
        axes.plot(
            [line["step"] for line in lines], [line["loss"] for line in lines], style, label=split
        )
    axes.set(xlabel="step", ylabel="loss")
    axes.legend(frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120)
    return image.getvalue()
