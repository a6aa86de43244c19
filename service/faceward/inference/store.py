"""Finds the two model files, and checks that they are the ones that were measured."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from faceward.errors import FacewardError, Reason


@dataclass(frozen=True, slots=True)
class HubFile:
    repository: str
    name: str
    sha256: str


YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = HubFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)

HUB_PATIENCE_SECONDS = 3.0


class ModelStore:
    """Takes files from `folder` if given; otherwise from the hub's cache, or the hub."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def path(self, file: HubFile) -> Path:
        return _find(file, self._folder)


def _find(source: HubFile, folder: Path | None) -> Path:
    path = _from_hub(source) if folder is None else folder / source.name
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise _unavailable(f"{path} cannot be read ({error.strerror})") from error
    if digest != source.sha256:
        raise _unavailable(f"{path} has the wrong SHA-256 sum; delete it")
    return path


def _from_hub(source: HubFile) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import, and by its transfer helper
    # Imported late: it is slow to load, and a site with a models folder never needs it.
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(source.repository, source.name), str):
        return Path(cached)
    try:
        # The download retries for a long time, so one short question goes first.
        url = hub.hf_hub_url(source.repository, source.name)
        hub.get_hf_file_metadata(url, timeout=HUB_PATIENCE_SECONDS)
        return Path(hub.hf_hub_download(source.repository, source.name))
    except Exception as error:  # Its HTTP library, and so its errors, change with its version.
        cause = f"the hub did not give {source.repository} ({type(error).__name__})"
        raise _unavailable(cause) from error


def _unavailable(cause: str) -> FacewardError:
    return FacewardError(
        Reason.MODELS_UNAVAILABLE,
        f"The face models are unavailable: {cause}. Let the server reach the Hugging Face hub, or "
        f"put {YUNET.name} (from {YUNET.repository}) and {SFACE.name} (from {SFACE.repository}) "
        "in a folder and start the server with FACEWARD_MODELS set to it. "
        "A collection in another space, such as pca, needs no models.",
    )
