"""Flags from dataclasses, and the flags that all commands share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import tyro

from attaware_jax.errors import AttawareError, UsageError
from attaware_jax.models.choices import DEFAULT_MODEL, Precision
from attaware_jax.validation import Size, check_fields

Command = TypeVar("Command")


@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    """Which model to run."""

    model: str = DEFAULT_MODEL
    """A hub name or a folder."""
    revision: str | None = None
    """The model's branch, tag or commit on the hub."""
    precision: Precision | None = None
    """By default float32 on a CPU, and half precision on an accelerator."""
    instruction: str | None = None
    """What a chat model or T5 is told to do with each document."""
    window: int | None = None
    """The most tokens that a chat model reads, with its prompt. By default 2,048."""
    allow_other_model: bool = False
    """Accept a predictor made for other weights of the same shapes."""


@dataclass(frozen=True, kw_only=True)
class CheckFlags:
    """How sentences are checked."""

    verifier: str | None = None
    """A T5's hub name or folder, or none for word overlap. By default google/flan-t5-base."""
    page: Annotated[str | None, tyro.conf.arg(metavar="PATH")] = None
    """Also write one HTML page of all the rows with their sources, the weakest first."""


@dataclass(frozen=True, kw_only=True)
class ClusterFlags:
    """Several processes that share one run, and one file system."""

    distributed: bool = False
    """Join the other processes of this SLURM, Open MPI or Cloud TPU job."""
    coordinator: str | None = None
    """HOST:PORT of process 0, where there is no such scheduler."""
    processes: Size | None = None
    """How many processes there are, with --coordinator."""
    process_id: Size | None = None
    """This one's number from 0, with --coordinator."""

    def __post_init__(self) -> None:
        check_fields(self)
        given = [value is not None for value in (self.coordinator, self.processes, self.process_id)]
        if any(given) and not (all(given) and self.process_id in range(self.processes or 0)):
            raise AttawareError(
                "--coordinator HOST:PORT, --processes N and --process-id 0…N−1 go together. "
                "Give all three."
            )


def parse(command: type[Command], name: str, arguments: Sequence[str]) -> Command:
    style = (tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone)
    arguments = [re.sub(r"^--num[-_]beams\b", "--beams", each) for each in arguments]
    try:
        return tyro.cli(command, prog=name, args=arguments, config=style)
    except AttawareError as error:
        raise UsageError(str(error)) from error
