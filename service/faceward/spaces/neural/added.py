"""The space of a site's own ONNX embedder, which `faceward model add` describes."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.files import ModelFile
from faceward.inference.onnx_runner import Preprocessing, open_network
from faceward.inference.store import ModelStore
from faceward.scoring.neural_constants import NeuralConstants
from faceward.spaces.neural.space import NeuralBasis, NeuralSpace
from faceward.vision.align import CROP_SIDE


@dataclass(frozen=True, slots=True)
class _Loader:
    """Equal for equal models, so that all collections in one space share one network."""

    file: ModelFile
    preprocessing: Preprocessing
    dimension: int

    def __call__(self, models: ModelStore) -> NeuralBasis:
        basis = open_basis(models.path(self.file), self.preprocessing)
        if basis.dimension != self.dimension:
            raise FacewardError(
                Reason.MODELS_UNAVAILABLE,
                f"{self.file.name} gives {basis.dimension} numbers, but its constants were "
                f"fitted for {self.dimension}.",
            )
        return basis


def open_basis(file: Path, preprocessing: Preprocessing) -> NeuralBasis:
    return NeuralBasis(open_network(file, CROP_SIDE, preprocessing))


class AddedSpace(NeuralSpace):
    def __init__(
        self, name: str, sha256: str, preprocessing: Preprocessing, constants: NeuralConstants
    ) -> None:
        if not re.fullmatch("[0-9a-f]{64}", sha256):
            raise invalid("A model's SHA-256 sum is 64 lower-case hexadecimal digits.")
        if not (math.isfinite(preprocessing.mean) and 0 < preprocessing.scale < math.inf):
            raise invalid("A model's mean must be a finite number, and its scale above 0.")
        file = ModelFile(f"{name}.onnx", sha256)
        loader = _Loader(file, preprocessing, constants.dimension)
        super().__init__(name, f"onnx-{sha256[:16]}-1", file, loader)
        self.preprocessing = preprocessing
        self.constants = constants

    @property
    def description(self) -> dict[str, Any]:
        """As JSON values. With the name and the sum, it is all that makes this space again."""
        constants = json.loads(self.constants.to_json())
        return {"preprocessing": asdict(self.preprocessing), "constants": constants}

    @classmethod
    def described(cls, name: str, sha256: str, description: Mapping[str, Any]) -> Self:
        try:
            preprocessing = Preprocessing(**description["preprocessing"])
            constants = NeuralConstants.from_json(json.dumps(description["constants"]))
            return cls(name, sha256, preprocessing, constants)
        except (KeyError, TypeError) as error:
            raise invalid(f"The description of the model {name} is not understood.") from error

    def save(self, folder: Path) -> None:
        """Writes NAME.json, from which `load` makes the space without a server."""
        content = json.dumps({"sha256": self.file.sha256, **self.description})
        (folder / f"{self.name}.json").write_text(content, encoding="utf-8")

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            description = json.loads(file.read_bytes())
            sha256 = description["sha256"]
        except (ValueError, KeyError, TypeError) as error:
            raise invalid(f"{file} is not a file that `faceward model add` wrote.") from error
        return cls.described(file.stem, sha256, description)
