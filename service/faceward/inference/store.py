"""Finds model files, checks their SHA-256 sums, and loads each model once."""

import functools
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from faceward.errors import FacewardError, Reason
from faceward.inference.files import (
    ARCFACE,
    MINIFASNET_V1SE,
    MINIFASNET_V2,
    SFACE,
    YUNET,
    FileError,
    HubFile,
    ModelFile,
)
from faceward.inference.hub import DOWNLOADING, Hub
from faceward.inference.lazy import LazyModel, Model

__all__ = [
    "ARCFACE",
    "MINIFASNET_V1SE",
    "MINIFASNET_V2",
    "SFACE",
    "YUNET",
    "ModelStore",
    "added_models_folder",
    "copy_file",
    "sha256_of",
]

SERVER_WAIT_SECONDS = 5.0
"""How long a download may hold up a server's start, or a call."""


def added_models_folder(home: Path) -> Path:
    return home / "models"


class ModelStore:
    """Takes Faceward's files from `folder` if given, and otherwise from the hub or its cache.

    A site's own files are found by their sums, under any name, in `folder` or under `home`.
    """

    def __init__(
        self, folder: Path | None, home: Path | None = None, wait_seconds: float | None = None
    ) -> None:
        self._folder = folder
        self.own_folders = [each for each in (folder, home and added_models_folder(home)) if each]
        self._hub = Hub(wait_seconds)
        self._models: dict[object, LazyModel[Any]] = {}

    @classmethod
    def for_server(cls, folder: Path | None, home: Path) -> "ModelStore":
        """A store whose slow downloads go on in the background."""
        return cls(folder, home, SERVER_WAIT_SECONDS)

    def load(self, build: Callable[["ModelStore"], Model]) -> Model:
        """The one result of `build(store)`, which takes its files from `path`.

        `build` is also the key, so pass the same function or class each time, and no lambda.
        """
        return self._lazy(build).get()

    def problem(self, build: Callable[["ModelStore"], object]) -> str | None:
        """Why `load(build)` is known to fail. Never waits, and starts loading in the background."""
        return self._lazy(build).problem()

    def _lazy(self, build: Callable[["ModelStore"], Model]) -> LazyModel[Model]:
        if build not in self._models:
            self._models.setdefault(build, LazyModel(functools.partial(build, self)))
        return self._models[build]

    def has(self, file: ModelFile) -> bool:
        """Whether the right file is on this machine. Downloads nothing."""
        if isinstance(file, HubFile) and self._folder is None and not self._hub.cached(file):
            return False
        try:
            self.path(file)
        except FacewardError:
            return False
        return True

    def path(self, file: ModelFile) -> Path:
        if not isinstance(file, HubFile):
            return self._find_own(file)
        try:
            path = self._hub.path(file) if self._folder is None else self._folder / file.name
            return _checked(path, file)
        except FileError as error:
            raise self._unavailable(file, str(error)) from None

    def fetch(self, file: HubFile) -> Path:
        """Brings a file from the hub into the folder, unless the right one is there."""
        if self.has(file):
            return self.path(file)
        try:
            cached = _checked(self._hub.path(file), file)
        except FileError as error:
            message = f"{file.name} (from {file.repository}) cannot be fetched: {error}."
            raise FacewardError(Reason.MODELS_UNAVAILABLE, message) from None
        return copy_file(cached, self._folder / file.name) if self._folder else cached

    def _find_own(self, file: ModelFile) -> Path:
        for folder in self.own_folders:
            for path in [folder / file.name, *sorted(folder.glob("*.onnx"))]:
                try:
                    if sha256_of(path) == file.sha256:
                        return path
                except OSError:
                    continue
        raise FacewardError(
            Reason.MODELS_UNAVAILABLE,
            f"This server lacks the model file {file.name} (SHA-256 {file.sha256}). Copy it into "
            f"{' or '.join(map(str, self.own_folders)) or 'the folder FACEWARD_MODELS'}. "
            "No restart is needed.",
        )

    def _unavailable(self, file: HubFile, cause: str) -> FacewardError:
        command = "faceward model fetch FOLDER" + (" --accept-license" if file == ARCFACE else "")
        fetch = f"run `{command}` on a machine that reaches the Hugging Face hub"
        remedy = (
            f"Let the server reach the hub, or {fetch} and set FACEWARD_MODELS to that folder"
            if self._folder is None
            else f"To get it, {fetch} and copy the file into FACEWARD_MODELS ({self._folder})"
        )
        if cause == DOWNLOADING:
            remedy = (
                f"Try again shortly. If it stalls, {fetch} and set FACEWARD_MODELS to that folder"
            )
        message = f"The model {file.name} (from {file.repository}) is unavailable: {cause}."
        return FacewardError(Reason.MODELS_UNAVAILABLE, f"{message} {remedy}.")


def _checked(path: Path, file: ModelFile) -> Path:
    try:
        digest = sha256_of(path)
    except OSError as error:
        raise FileError(f"{path} cannot be read ({error.strerror})") from None
    if digest != file.sha256:
        # The hub's cache holds links, and would only link to the same bad file again.
        raise FileError(f"{path.resolve()} has the wrong SHA-256 sum; delete it")
    return path


def copy_file(source: Path, destination: Path) -> Path:
    """A server that watches the destination never sees half a file."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{destination.name}.partial")
    try:
        return shutil.copyfile(source, partial).replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    status = path.stat()
    return _sha256(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@functools.lru_cache(256)
def _sha256(path: Path, _version: object) -> str:
    """Remembered, because a server that lacks a file looks for it every second."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
