"""From a picture or vector that a caller sends, to the little that a decision needs of it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from faceward.app.recognition.calibrations import DoorCalibrations
from faceward.arrays import Pixels
from faceward.entry.permissions import Caller, Permission, Role
from faceward.errors import FacewardError, Reason
from faceward.process import spare_core
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.values import Probe
from faceward.spaces.space import PhotoOrVector
from faceward.vision.capture import Box, Capture, Measure
from faceward.vision.decode import read_picture
from faceward.vision.liveness import LivenessNetworks, framing_refusal
from faceward.vision.liveness_check import Check, CutOut
from faceward.vision.portraits import without_portraits
from faceward.vision.view.door_views import SCENE_SECONDS
from faceward.vision.view.small_frame import ENOUGH_PIXELS, Area, SmallFrame


@dataclass(frozen=True, slots=True)
class Frame:
    """One face. It has a probe or else a refusal, and never the whole picture."""

    probe: Probe | None = None
    refusal: FacewardError | None = None
    box: Box | None = None
    crop: Pixels | None = None
    measures: tuple[Measure, ...] = ()
    check: Check | None = None  # None if its liveness was not checked
    empty_scene: SmallFrame | None = None  # of a frame without a face, if the view can use one


class WholeFrame(NamedTuple):
    """What a door sends with a photo that it has cut out of the camera's frame."""

    picture: bytes
    photo: Area
    face: Area | None  # that the visit is about
    others: Sequence[Area]


def sees_scenes(loaded: LoadedCollection) -> bool:
    """Whether the collection takes whole frames. A vector or a bare crop cannot be checked."""
    return loaded.options.detector and loaded.space.takes_photos


def is_checked(caller: Caller, loaded: LoadedCollection) -> bool:
    return caller.role is Role.DOOR and caller.liveness and sees_scenes(loaded)


def read_small(picture: bytes, faces: Sequence[Area]) -> SmallFrame:
    return SmallFrame.of(read_picture(picture, ENOUGH_PIXELS)[0], None, faces)


class FrameReader:
    """Safe to call from many threads."""

    def __init__(self, replica: Replica, calibrations: DoorCalibrations, cores: int) -> None:
        self._replica = replica
        self._calibrations = calibrations
        self._cores = cores
        self._reads: list[None] = []  # one for each frame that is being read

    def read(
        self, caller: Caller, collection: str, face: PhotoOrVector, whole: WholeFrame | None = None
    ) -> tuple[LoadedCollection, Frame]:
        """The collection is as it stands after the reading, which takes time."""
        caller.require(Permission.DECIDE)
        self._reads.append(None)
        try:
            while True:
                loaded = self._replica.collection(caller, collection)
                loaded.searchable()
                frame = self._read(caller, loaded, face, whole)
                if self._replica.collection(caller, collection) is loaded:
                    return loaded, frame
        finally:
            self._reads.pop()

    def _read(
        self,
        caller: Caller,
        loaded: LoadedCollection,
        face: PhotoOrVector,
        whole: WholeFrame | None,
    ) -> Frame:
        encoder = loaded.encoder
        if not isinstance(face, bytes):
            return Frame(encoder.read(face).probe)
        if not is_checked(caller, loaded):
            return _frame(loaded, encoder.extractor.capture(face, enrolling=False), whole)
        networks, door = (
            self._replica.models.load(LivenessNetworks),
            self._calibrations.of(caller.name),
        )
        cut_out = CutOut(read_small(whole.picture, whole.others), whole.photo) if whole else None
        check = partial(door.check, networks, cut_out=cut_out)
        capture = encoder.extractor.capture(face, enrolling=False)
        capture = without_portraits(capture, encoder.extractor, lambda s: check(s).margin >= 0)
        if capture.faceless and not whole and time.time() - door.views.last_time >= SCENE_SECONDS:
            return Frame(refusal=capture.refusal, empty_scene=SmallFrame.of(capture.faceless))
        if capture.refusal or capture.scene is None:
            return _frame(loaded, capture, whole)
        if refusal := framing_refusal(capture):
            return _frame(loaded, replace(capture, refusal=refusal), whole)
        checking: Callable[[], Check] = partial(check, capture.scene)
        if 2 * len(self._reads) <= self._cores:  # A spare core checks while this thread embeds.
            checking = spare_core.start(checking)
        frame = _frame(loaded, capture, whole)
        return replace(frame, check=checking()) if frame.probe else frame


def _frame(loaded: LoadedCollection, capture: Capture, whole: WholeFrame | None) -> Frame:
    if whole and not capture.refusal and (refusal := _other_face(capture, whole)):
        capture = replace(capture, refusal=refusal)
    probe = loaded.encoder.encode(capture).probe
    return Frame(
        probe, capture.refusal, capture.box, capture.crop, capture.measures if probe else ()
    )


def _other_face(capture: Capture, whole: WholeFrame) -> FacewardError | None:
    """A neighbour's face in a cut-out must not open the door: it may be outside the door's zone."""
    if whole.face is None or capture.scene is None:
        return None
    offset = (
        capture.scene.area_of(capture.scene.face).within(whole.photo).centre - whole.face.centre
    )
    if abs(offset.real) < whole.face.width / 2 and abs(offset.imag) < whole.face.height / 2:
        return None
    message = "Another face stands out more than the one that was meant: one person at a time."
    return FacewardError(Reason.SEVERAL_FACES, message)
