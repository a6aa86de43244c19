"""What all neural spaces share: a network on aligned crops, and the constants fitted for it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.files import ModelFile
from faceward.inference.store import ModelStore
from faceward.process import timing
from faceward.scoring.neural_constants import NeuralConstants, shipped_constants
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.rule import Rule
from faceward.spaces.base import Basis, Options, Projection, StoredArrays
from faceward.spaces.space import ProbeEncoder, Space
from faceward.vision.align import CROP_SIDE
from faceward.vision.capture import FaceExtractor


class NeuralBasis:
    """Unit-length embeddings of aligned 112×112 RGB crops."""

    def __init__(self, network: Callable[[Pixels], NDArray[np.float32]]) -> None:
        self._network = network
        self.dimension = network(np.zeros((1, CROP_SIDE, CROP_SIDE, 3), np.uint8)).size

    def project(self, crops: Sequence[Pixels]) -> Projection:
        raw = np.empty((len(crops), self.dimension), np.float32)
        for row, crop in zip(raw, crops, strict=True):
            with timing.stage("embed"):
                row[:] = self._network(crop[None]).ravel()
        lengths = np.linalg.norm(raw, axis=1)
        if not all(0 < length < np.inf for length in lengths.tolist()):
            message = "The model's output for this face is all zeros, NaN or infinite."
            raise FacewardError(Reason.INVALID_VECTOR, message)
        return Projection(raw / lengths[:, None], lengths)

    def view(self, crop: Pixels) -> Pixels:
        return crop

    def reconstruct(self, vector: Vector) -> None:
        return None


class NeuralSpace(Space):
    can_learn = True

    def __init__(
        self,
        name: str,
        version: str,
        file: ModelFile,
        load_basis: Callable[[ModelStore], NeuralBasis],
        restriction: str = "",
    ) -> None:
        """`version` names the weights and the alignment."""
        super().__init__(name, version)
        self.file = file
        self.load_basis = load_basis
        self.restriction = restriction

    @functools.cached_property
    def constants(self) -> NeuralConstants:
        """A space never borrows another's: without a file of its own, this fails."""
        return shipped_constants(self.name)

    def complete(self, options: Options) -> Options:
        dimension = self.constants.dimension
        if super().complete(options).dimension not in (0, dimension):
            raise invalid(f"The `{self.name}` space always has {dimension} dimensions.")
        return replace(options, dimension=dimension, detector=True)

    def encoder(
        self, options: Options, models: ModelStore, arrays: StoredArrays | None = None
    ) -> "NeuralEncoder":
        return NeuralEncoder(self, options, models)


class NeuralEncoder(ProbeEncoder):
    space: NeuralSpace

    @property
    def basis(self) -> Basis:
        return self._models.load(self.space.load_basis)

    @functools.cached_property
    def rule(self) -> Rule:
        return NeuralRule(self.space.constants)

    @property
    def extractor(self) -> FaceExtractor:
        extractor = super().extractor
        self._models.load(self.space.load_basis)  # A crop is of no use without the network.
        return extractor

    def missing_model(self) -> str | None:
        detector, network = super().missing_model(), self._models.problem(self.space.load_basis)
        return detector or network
