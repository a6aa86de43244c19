"""From what a caller sends to a crop and a probe, for the server and `evaluate` alike."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, Reason
from faceward.inference.store import YUNET, ModelStore
from faceward.scoring.neural_rule import SFaceRule
from faceward.scoring.rule import Rule
from faceward.scoring.values import Probe
from faceward.scoring.vector_rule import VectorRule
from faceward.spaces.base import Basis, Options
from faceward.spaces.fitted.generation import Generation
from faceward.spaces.registry import SPACES, Space
from faceward.vision.capture import Capture, FaceExtractor
from faceward.vision.extractor import DetectingExtractor, WholePictureExtractor

PhotoOrVector: TypeAlias = bytes | Vector
"""A picture file, or the caller's own embedding."""

_WHOLE = WholePictureExtractor()


def load_extractor(models: ModelStore) -> FaceExtractor:
    return DetectingExtractor(models.path(YUNET))


class Models(ModelStore):
    """The old name of the store, until its last callers have moved."""

    def load(self, build: Any = None) -> Any:
        if build:
            return super().load(build)
        return self.load(load_extractor), {"sface": self.load(SPACES["sface"].pretrained)}


@dataclass(frozen=True, slots=True)
class EncodedProbe:
    """A door's view of one face. Without a probe it is unusable, and the capture says why."""

    probe: Probe | None
    capture: Capture | None = None  # None for a vector


def probe_of(basis: Basis, crop: Pixels) -> Probe:
    vectors, lengths = basis.project([crop])
    return Probe(vectors[0], float(lengths[0]))


class ProbeEncoder:
    """One space as one collection uses it. A fitted space's basis and rule are its generation's."""

    def __init__(
        self,
        space: Space,
        options: Options,
        models: ModelStore,
        generation: Generation | None = None,
    ) -> None:
        self.space = space
        self.options = options
        self._models = models
        self._generation = generation

    @property
    def extractor(self) -> FaceExtractor:
        if self.space.takes_vectors:
            message = "This collection takes vectors, not photos."
            raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
        return self._models.load(load_extractor) if self.options.detector else _WHOLE

    @property
    def basis(self) -> Basis:
        if self._generation:
            return self._generation.basis
        assert self.space.pretrained
        return self._models.load(self.space.pretrained)

    @property
    def dimension(self) -> int:
        return self._generation.basis.dimension if self._generation else self.options.dimension

    @functools.cached_property
    def rule(self) -> Rule:
        if self._generation:
            return self._generation.rule
        return VectorRule() if self.space.takes_vectors else SFaceRule()

    def read(self, face: PhotoOrVector) -> EncodedProbe:
        if not isinstance(face, bytes):
            return EncodedProbe(Probe(self.checked(face)))
        capture = self.extractor.capture(face, enrolling=False)
        if capture.refusal or capture.crop is None:
            return EncodedProbe(None, capture)
        return EncodedProbe(probe_of(self.basis, capture.crop), capture)

    def for_enrollment(self, photo: bytes) -> EncodedProbe:
        """At enrollment's higher bar. A fitted space gives no probe: its basis may change."""
        capture = self.extractor.capture(photo, enrolling=True)
        if capture.refusal or capture.crop is None or self.space.fitter:
            return EncodedProbe(None, capture)
        probe = probe_of(self.basis, capture.crop)
        if refusal := self.rule.quality_refusal(probe):
            return EncodedProbe(None, replace(capture, refusal=refusal))
        return EncodedProbe(probe, capture)

    def checked(self, vector: Vector) -> Vector:
        """A caller's embedding, scaled to unit length."""
        if not self.space.takes_vectors:
            message = f"This collection is in the `{self.space.name}` space, which takes photos."
            raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
        if len(vector) != self.dimension:
            message = (
                f"The vector has {len(vector)} values; this collection's have {self.dimension}."
            )
            raise FacewardError(Reason.INVALID_VECTOR, message)
        wide = vector.astype(np.float64)  # so that no square overflows or vanishes
        length = math.sqrt(wide @ wide)
        if not 0 < length < math.inf:
            fault = "is all zeros" if length == 0 else "holds NaN or an infinite value"
            raise FacewardError(Reason.INVALID_VECTOR, f"The vector {fault}.")
        return (wide / length).astype(np.float32)
