"""The model files that Faceward knows, each pinned to the bytes that were measured."""

from dataclasses import dataclass


class FileError(Exception):
    """A model file is missing or wrong. The message is a clause that says how."""


@dataclass(frozen=True, slots=True)
class ModelFile:
    """A site's own file, which is never downloaded."""

    name: str
    sha256: str


@dataclass(frozen=True, slots=True)
class HubFile(ModelFile):
    """A file that the Hugging Face hub has."""

    repository: str
    commit: str

    @property
    def revisions(self) -> tuple[str, str]:
        """The commit outlasts a later upload. A mirror or an older cache may have only `main`."""
        return self.commit, "main"


_UNIFACE = "yakhyo/uniface-weights", "bfcc7d48ea8412d55de406cecf96b65b3ca720b2"

YUNET = HubFile(
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "opencv/face_detection_yunet",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
)
SFACE = HubFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "opencv/face_recognition_sface",
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
)
MINIFASNET_V2 = HubFile(
    "minifasnet_v2.onnx",
    "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
    *_UNIFACE,
)
MINIFASNET_V1SE = HubFile(
    "minifasnet_v1se.onnx",
    "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
    *_UNIFACE,
)
ARCFACE = HubFile(
    "arcface_mnet.onnx",
    "9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f",
    *_UNIFACE,
)

UNRESTRICTED = (YUNET, SFACE, MINIFASNET_V2, MINIFASNET_V1SE)
"""What a server needs under default settings. ARCFACE waits until its licence is accepted."""
