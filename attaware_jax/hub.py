"""A local folder or a Hugging Face repository, read one named file at a time."""

import re
from pathlib import Path

from attaware_jax.errors import AttawareError, warn

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class Repository:
    """Asks for files by name, because mirrors often serve files but no listing.

    `marker` is the file that every repository of this `kind` has. Its revision pins the rest.
    """

    def __init__(
        self, name: str | Path, kind: str, marker: str, revision: str | None = None
    ) -> None:
        self.name = str(name)
        folder = Path(name).expanduser()
        self._is_local = folder.is_dir()
        if self._is_local:
            self.folder = folder
            if not (folder / marker).is_file():
                raise AttawareError(f"{name} has no {marker}. Give the folder of a {kind}.")
            if revision is not None:
                warn(f"{name} is a folder, which has no revisions, so {revision!r} is ignored.")
        elif isinstance(name, Path) or folder.exists() or not _HUB_NAME.fullmatch(self.name):
            raise AttawareError(f"No {kind} folder at {name}. Give a folder or a hub name.")
        else:
            self.folder = _first_download(self.name, kind, marker, revision).parent
        self.marker = self.folder / marker
        self.commit = None if self._is_local else self.folder.name

    def find(self, filename: str) -> Path | None:
        """The local path of a file, downloaded if need be; None if there is no such file."""
        path = self.folder / filename
        if path.is_file():
            return path
        if self._is_local:
            return None
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, filename, revision=self.commit))
        except (errors.EntryNotFoundError, errors.HfHubHTTPError):
            return None

    def require(self, filename: str) -> Path:
        path = self.find(filename)
        if path is None:
            raise AttawareError(f"Cannot get {filename} from {self.name}. {self.cure}")
        return path

    @property
    def cure(self) -> str:
        if self._is_local:
            return "Save or copy the folder again."
        return "Check the network, and that the repository has it."


def _first_download(name: str, kind: str, marker: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download

    wanted = f"{kind} '{name}'" + (f" at the revision {revision!r}" if revision else "")
    try:
        return Path(hf_hub_download(name, marker, revision=revision))
    except errors.LocalEntryNotFoundError as error:
        raise AttawareError(
            f"No {wanted}: it is not a folder or a cached download, and the hub did not "
            "serve it. Check the name and the network, or give a local folder."
        ) from error
    except (errors.EntryNotFoundError, errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise AttawareError(
            f"No {wanted}: it is not a folder, and the hub shows no such {kind}. "
            "Check the name; for a private one, run `hf auth login`."
        ) from error
