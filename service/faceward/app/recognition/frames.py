"""From a picture or vector that a caller sends, to the little that a decision needs of it."""

from dataclasses import dataclass

from faceward.access import Caller, Permission, Role
from faceward.arrays import Pixels
from faceward.errors import FacewardError
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.values import Probe
from faceward.spaces.encoder import PhotoOrVector
from faceward.timing import stage
from faceward.vision.capture import Box, Measure
from faceward.vision.liveness import LivenessNetworks, framing_refusal


@dataclass(frozen=True, slots=True)
class Frame:
    """One face. It has a probe or else a refusal, and never the whole picture."""

    probe: Probe | None = None
    refusal: FacewardError | None = None
    box: Box | None = None
    crop: Pixels | None = None
    measures: tuple[Measure, ...] = ()
    liveness_score: float | None = None  # None if it was not checked


def read_frame(
    replica: Replica, caller: Caller, collection: str, face: PhotoOrVector
) -> tuple[LoadedCollection, Frame]:
    """The collection is as it stands after the reading, which takes time."""
    caller.require(Permission.DECIDE)
    while True:
        loaded = replica.collection(caller, collection)
        loaded.searchable()
        frame = _read(replica, caller, loaded, face)
        if replica.collection(caller, collection) is loaded:
            return loaded, frame


def sees_scenes(loaded: LoadedCollection) -> bool:
    """Whether the collection takes whole frames. A vector or a bare crop cannot be checked."""
    return loaded.options.detector and loaded.space.takes_photos


def _read(replica: Replica, caller: Caller, loaded: LoadedCollection, face: PhotoOrVector) -> Frame:
    checked = caller.role is Role.DOOR and caller.liveness and sees_scenes(loaded)
    networks = replica.models.load(LivenessNetworks) if checked else None
    encoded = loaded.encoder.read(face)
    if (capture := encoded.capture) is None:
        return Frame(encoded.probe)
    refusal = capture.refusal or (framing_refusal(capture) if networks else None)
    if refusal:
        return Frame(None, refusal, capture.box, capture.crop)
    score = None
    if networks:
        assert capture.scene
        with stage("liveness"):
            score = networks.score(capture.scene)
    return Frame(encoded.probe, None, capture.box, capture.crop, capture.measures, score)
