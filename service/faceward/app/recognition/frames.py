"""From a picture or vector that a caller sends, to the little that a decision needs of it."""

from collections.abc import Callable
from dataclasses import dataclass

from faceward import spare_core
from faceward.arrays import Pixels
from faceward.errors import FacewardError
from faceward.permissions import Caller, Permission, Role
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.values import Probe
from faceward.spaces.encoder import PhotoOrVector, probe_of
from faceward.timing import stage
from faceward.vision.capture import Box, Capture, Measure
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


def sees_scenes(loaded: LoadedCollection) -> bool:
    """Whether the collection takes whole frames. A vector or a bare crop cannot be checked."""
    return loaded.options.detector and loaded.space.takes_photos


class FrameReader:
    """Safe to call from many threads."""

    def __init__(self, replica: Replica, cores: int) -> None:
        self._replica = replica
        self._cores = cores
        self._reads: list[None] = []  # one for each frame that is being read

    def read(
        self, caller: Caller, collection: str, face: PhotoOrVector
    ) -> tuple[LoadedCollection, Frame]:
        """The collection is as it stands after the reading, which takes time."""
        caller.require(Permission.DECIDE)
        self._reads.append(None)
        try:
            while True:
                loaded = self._replica.collection(caller, collection)
                loaded.searchable()
                frame = self._read(caller, loaded, face)
                if self._replica.collection(caller, collection) is loaded:
                    return loaded, frame
        finally:
            self._reads.pop()

    def _read(self, caller: Caller, loaded: LoadedCollection, face: PhotoOrVector) -> Frame:
        encoder = loaded.encoder
        if not isinstance(face, bytes):
            return Frame(Probe(encoder.checked(face)))
        checked = caller.role is Role.DOOR and caller.liveness and sees_scenes(loaded)
        networks = self._replica.models.load(LivenessNetworks) if checked else None
        capture = encoder.extractor.capture(face, enrolling=False)
        if refusal := capture.refusal or (framing_refusal(capture) if networks else None):
            return Frame(None, refusal, capture.box, capture.crop)
        assert capture.crop is not None
        await_score = self._start_check(networks, capture) if networks else None
        probe = probe_of(encoder.basis, capture.crop)
        score = await_score() if await_score else None
        return Frame(probe, None, capture.box, capture.crop, capture.measures, score)

    def _start_check(self, networks: LivenessNetworks, capture: Capture) -> Callable[[], float]:
        """With a core to spare, liveness is scored there while this thread embeds the face."""

        def score() -> float:
            assert capture.scene
            with stage("liveness"):
                return networks.score(capture.scene)

        return spare_core.start(score) if 2 * len(self._reads) <= self._cores else score
