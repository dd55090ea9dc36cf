"""A local folder or a Hugging Face repository, read one named file at a time."""

import os
import re
from contextlib import suppress
from pathlib import Path

from attaware_jax.errors import AttawareError, warn
from attaware_jax.files import cache_folder, write_atomically
from attaware_jax.validation import check_value

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_ADAPTER = "adapter_config.json"


class Repository:
    """Asks for files by name, because mirrors often serve files but no listing.

    `marker` is the file that every repository of this `kind` has. Its revision pins the rest.
    """

    def __init__(
        self, name: str | Path, kind: str, marker: str, revision: str | None = None
    ) -> None:
        self.folder = check_value(f"The {kind}", name, Path)
        self.name, self._kind, self._is_local = str(name), kind, os.path.isdir(self.folder)
        self.commit = check_value("revision", revision, str | None)
        if self._is_local and revision is not None:
            warn(f"{name} is a folder, which has no revisions, so {revision!r} is ignored.")
        is_hub_name = isinstance(name, str) and _HUB_NAME.fullmatch(name)
        if not self._is_local and (os.path.exists(self.folder) or not is_hub_name):
            raise AttawareError(f"No {kind} folder at {name}. Give a folder or a hub name.")
        first = self.find if self._is_local else self._download
        if (path := first(marker)) is None:
            raise self._not_of_its_kind(marker, is_adapter=first(_ADAPTER) is not None)
        self.marker, self.folder = path, path.parent
        self.commit = None if self._is_local else self.folder.name

    def find(self, filename: str) -> Path | None:
        """The local path of a file, downloaded if need be. None only if there is no such file."""
        if (path := self.folder / filename).is_file():
            return path
        if self._is_local:
            return None
        from huggingface_hub import constants

        note = cache_folder() / "absent" / self.folder.name / filename
        try:
            found = self._download(filename)
        except AttawareError:
            hubs_note = self.folder.parents[1] / ".no_exist" / self.folder.name / filename
            if constants.HF_HUB_OFFLINE or note.exists() or hubs_note.exists():
                return None
            raise
        if found is None:
            with suppress(OSError):  # The hub's client notes this too, but not behind a mirror.
                write_atomically(note, b"")
        return found

    def require(self, filename: str) -> Path:
        path = self.find(filename)
        if path is None:
            raise AttawareError(f"Cannot get {filename} from {self.name}. {self.cure}")
        return path

    @property
    def cure(self) -> str:
        if self._is_local:
            return "Save or copy the folder again."
        return "Check that the repository has it, and that HF_HUB_OFFLINE is not set."

    def _download(self, filename: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, filename, revision=self.commit))
        except Exception as error:  # The hub's errors and its HTTP client's share no base.
            if getattr(error, "errno", None):
                raise  # The disk's, which say enough.
            cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if isinstance(cause, errors.GatedRepoError):
                problem = "It is gated. Accept its terms on the hub, then run `hf auth login`."
            elif isinstance(cause, errors.RevisionNotFoundError):
                problem = f"It has no revision {self.commit!r}. Give a branch, tag or commit."
            elif status == 404 and not isinstance(cause, errors.RepositoryNotFoundError):
                return None
            elif status in (401, 403, 404) or isinstance(cause, errors.HFValidationError):
                problem = (
                    f"It is not a folder, and the hub shows no such {self._kind}. "
                    "Check the name; for a private one, run `hf auth login`."
                )
            elif status:
                problem = f"The hub answered with the status {status}. Try again in a while."
            else:
                problem = (
                    f"The connection failed or was cut ({type(cause or error).__name__}). Check "
                    "the name and the network, and try again; or set HF_HUB_OFFLINE=1 to use only "
                    "what has been downloaded."
                )
            raise AttawareError(
                f"Cannot get {filename} of the {self._kind} {self.name!r}. {problem}"
            ) from error

    def _not_of_its_kind(self, marker: str, is_adapter: bool) -> AttawareError:
        if is_adapter:
            return AttawareError(
                f"{self.name} is a PEFT adapter, such as LoRA, and no whole {self._kind}. Merge it "
                f"with peft.AutoPeftModelForSeq2SeqLM.from_pretrained({self.name!r})"
                ".merge_and_unload().save_pretrained(FOLDER), and save its tokenizer there too."
            )
        what = "folder" if self._is_local else "name"
        return AttawareError(f"{self.name} has no {marker}. Give the {what} of a {self._kind}.")
