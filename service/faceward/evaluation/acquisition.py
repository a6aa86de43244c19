"""From files to points in a space, by the server's own camera, basis and fit."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from enum import StrEnum, auto

from faceward.arrays import Pixels
from faceward.client.values import read_photo
from faceward.errors import FacewardError
from faceward.evaluation.protocol import Draw, Photo
from faceward.scoring.rule import Rule
from faceward.scoring.values import Probe
from faceward.spaces.space import ProbeEncoder, probe_of
from faceward.vision import quality


class Stage(StrEnum):
    """Where a photo is shown. Enrollment has the higher bar, and may spend more time."""

    ENROLLMENT = auto()
    DOOR = auto()


Use = tuple[Photo, Stage]


@dataclass(frozen=True, slots=True)
class Placed:
    """One draw's usable photos in a space."""

    dimension: int
    rule: Rule
    enrolling: Mapping[Photo, Probe]
    probes: Mapping[Photo, Probe]
    learnable: Set[Photo]  # the probes whose pictures are good enough to enroll


def uses(draw: Draw) -> list[Use]:
    enrolled = [(photo, Stage.ENROLLMENT) for photos in draw.enrolled.values() for photo in photos]
    return enrolled + [(photo, Stage.DOOR) for photo in (*draw.probes, *draw.strangers)]


class Acquired:
    """What each photo yielded. It is looked at once for each stage, however many draws use it."""

    def __init__(self, encoder: ProbeEncoder) -> None:
        self._encoder = encoder
        encoder.load_models()  # A missing model is no fault of a photo.
        self._crops: dict[Use, Pixels] = {}  # a fitted space has other vectors in every draw
        self._points: dict[Use, Probe] = {}  # a pretrained space's
        self._learnable: set[Photo] = set()
        self.refusals: dict[Use, FacewardError] = {}

    def look(self, use: Use) -> None:
        """Safe to call from many threads."""
        try:
            crop, probe = self._read(use)
        except FacewardError as refusal:
            # A copy, since the original's traceback would keep the whole picture in memory.
            self.refusals[use] = FacewardError(refusal.reason, refusal.message)
            return
        if probe:
            self._points[use] = probe
        else:
            self._crops[use] = crop

    def crop(self, use: Use) -> Pixels:
        return self._read(use)[0]

    def _read(self, use: Use) -> tuple[Pixels, Probe | None]:
        """There is no probe yet in a fitted space."""
        photo, stage = use
        encoded = self._encoder.for_keeping(
            read_photo(photo.path), enrolling=stage is Stage.ENROLLMENT
        )
        capture = encoded.capture
        assert capture
        if stage is Stage.DOOR and quality.fit_to_enroll(capture.measures):
            self._learnable.add(photo)
        if capture.refusal:
            raise capture.refusal
        assert capture.crop is not None
        return capture.crop, encoded.probe

    def place(self, draw: Draw) -> Placed:
        """A fitted space learns from this draw's enrolled photos alone, as a collection does."""
        usable = [use for use in uses(draw) if use not in self.refusals]
        people: dict[str, list[Pixels]] = {}
        for photo, stage in usable:
            if stage is Stage.ENROLLMENT and (photo, stage) in self._crops:
                people.setdefault(photo.person_id, []).append(self._crops[photo, stage])
        encoder = self._encoder.fitted_to(people)
        basis = encoder.basis
        points = {use: self._points.get(use) or probe_of(basis, self._crops[use]) for use in usable}
        return Placed(
            basis.dimension,
            encoder.rule,
            enrolling={use[0]: points[use] for use in usable if use[1] is Stage.ENROLLMENT},
            probes={use[0]: points[use] for use in usable if use[1] is Stage.DOOR},
            learnable=self._learnable,
        )
