"""The contract of a face space. Each kind implements it: neural/, fitted/ and vector.

Its encoder goes from what a caller sends to a probe, for the server and `evaluate` alike.
"""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from PIL import Image

from faceward import limits
from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.store import YUNET, ModelStore
from faceward.scoring.rule import Rule
from faceward.scoring.values import Probe
from faceward.spaces.base import Basis, Options, StoredArrays
from faceward.vision.capture import Capture, FaceExtractor
from faceward.vision.extractor import DetectingExtractor, WholePictureExtractor

PhotoOrVector: TypeAlias = bytes | Vector
"""A picture file, or the caller's own embedding."""


def load_extractor(models: ModelStore) -> FaceExtractor:
    return DetectingExtractor(models.path(YUNET))


@dataclass(frozen=True, slots=True)
class EncodedProbe:
    """A door's view of one face. Without a probe it is unusable, and the capture says why."""

    probe: Probe | None
    capture: Capture | None = None  # None for a vector


def probe_of(basis: Basis, crop: Pixels) -> Probe:
    vectors, lengths = basis.project([crop])
    return Probe(vectors[0], float(lengths[0]))


class Space(ABC):
    """A way to turn faces into vectors, with the scoring rule and the options that go with it."""

    takes_photos = True
    """Otherwise it takes the caller's vectors, and there are no pictures."""

    is_fitted = False
    """Whether its basis is learnt from the collection's photos, and so changes with them."""

    can_learn = False
    """Whether door frames may join people's photos: that needs liveness and a fixed basis."""

    minimum_people = 0
    """How many people a collection needs before it can answer."""

    restriction = ""
    """What its licence restricts, as a sentence. A user must accept that before any use."""

    def __init__(self, name: str, version: str = "1") -> None:
        self.name = name
        self.version = version  # vectors of two versions are never compared

    @abstractmethod
    def encoder(
        self, options: Options, models: ModelStore, arrays: StoredArrays | None = None
    ) -> "ProbeEncoder":
        """The space as one collection uses it. `arrays` is a fitted space's stored generation."""

    def complete(self, options: Options) -> Options:
        """A new collection's options, checked, with what the space itself fixes filled in."""
        if options.dimension and not 2 <= options.dimension <= limits.DIMENSION:
            bounds = f"from 2 to {limits.DIMENSION}"
            raise invalid(f"The dimension must be {bounds}, not {options.dimension}.")
        if options.mesh_step or options.mesh_irregular:
            raise invalid(f"Mesh options are for the `mesh` space, not for `{self.name}`.")
        return options

    def require_license(self, *, accepted: bool) -> None:
        if self.restriction and not accepted:
            raise FacewardError(
                Reason.LICENSE_NOT_ACCEPTED,
                f"{self.restriction} To use the `{self.name}` space on those terms, add "
                "--accept-license (accept_license in the API).",
            )


class ProbeEncoder(ABC):
    """One space as one collection uses it. `Space.encoder` makes it."""

    def __init__(self, space: Space, options: Options, models: ModelStore) -> None:
        self.space = space
        self.options = options
        self._models = models

    @property
    @abstractmethod
    def basis(self) -> Basis: ...

    @property
    @abstractmethod
    def rule(self) -> Rule: ...

    @property
    def dimension(self) -> int:
        """Zero while a fitted space has no basis."""
        return self.options.dimension

    @property
    def extractor(self) -> FaceExtractor:
        """Raises if photos cannot be encoded here, for want of a model or in `vector`."""
        if self.options.detector:
            return self._models.load(load_extractor)
        return WholePictureExtractor()

    def missing_model(self) -> str | None:
        """Why a model that it needs is unavailable. Never waits, and starts loading them."""
        return self._models.problem(load_extractor) if self.options.detector else None

    def load_models(self) -> None:
        """Loads and runs the models that it needs, so that no call has to. Raises if one fails."""
        if self.options.detector:
            Image.new("RGB", (112, 112)).save(file := io.BytesIO(), "JPEG")
            self.extractor.capture(file.getvalue(), enrolling=False)

    def fitted_to(self, people: Mapping[str, Sequence[Pixels]]) -> Self:
        """The encoder of a collection that holds these crops. Only a fitted space's differs."""
        return self

    def lasting_probe(self, crop: Pixels) -> Probe | None:
        """None in a fitted space, whose basis may change before the crop is stored."""
        return probe_of(self.basis, crop)

    def read(self, face: PhotoOrVector) -> EncodedProbe:
        if not isinstance(face, bytes):
            return EncodedProbe(Probe(self.checked(face)))
        return self.encode(self.extractor.capture(face, enrolling=False))

    def encode(self, capture: Capture) -> EncodedProbe:
        """The second half of `read`, for a caller who has checks of its own to make before it."""
        if capture.refusal or capture.crop is None:
            return EncodedProbe(None, capture)
        return EncodedProbe(probe_of(self.basis, capture.crop), capture)

    def for_keeping(self, photo: bytes, *, enrolling: bool) -> EncodedProbe:
        """A usable photo has a `lasting_probe`, or none. Enrollment has the higher bar."""
        capture = self.extractor.capture(photo, enrolling=enrolling)
        if capture.refusal or capture.crop is None:
            return EncodedProbe(None, capture)
        probe = self.lasting_probe(capture.crop)
        if enrolling and probe and (refusal := self.rule.quality_refusal(probe)):
            return EncodedProbe(None, replace(capture, refusal=refusal))
        return EncodedProbe(probe, capture)

    def checked(self, vector: Vector) -> Vector:
        """A caller's embedding, scaled to unit length."""
        message = f"This collection is in the `{self.space.name}` space, which takes photos."
        raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
