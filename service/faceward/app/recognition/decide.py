"""Identify, Verify and a visit's frames: every decision that can open a door."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from faceward import checks
from faceward.access import Caller, Permission, Role
from faceward.app.audit import AuditTrail
from faceward.errors import Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision, Scores, Verdict
from faceward.gallery.visit import Visit
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.values import Probe
from faceward.spaces.encoder import EncodedProbe, PhotoOrVector
from faceward.timing import stage
from faceward.vision.capture import Box


@dataclass(frozen=True, slots=True)
class Answer:
    """A decision as its caller may see it."""

    decision: Decision
    person_id: str | None
    reason: Reason | None
    detail: str
    box: Box | None
    scores: Scores | None


Observer = Callable[[Caller, str, Verdict], None]
"""Is told of each decision, whole, with the caller and the collection's name."""


def _unusable(reading: EncodedProbe) -> Verdict:
    assert reading.capture and reading.capture.refusal
    refusal = reading.capture.refusal
    return Verdict(Decision.UNUSABLE, reason=refusal.reason, detail=refusal.message)


class Recognition:
    def __init__(self, replica: Replica, trail: AuditTrail, observer: Observer) -> None:
        self.replica = replica
        self._trail = trail
        self._observer = observer

    def identify(self, caller: Caller, collection: str, face: PhotoOrVector) -> Answer:
        return self._decide(caller, collection, face, "identify", "", Gallery.identify)

    def verify(
        self, caller: Caller, collection: str, person_id: str, face: PhotoOrVector
    ) -> Answer:
        claimed = checks.person_id(person_id)
        return self._decide(
            caller, collection, face, "verify", claimed, lambda g, probe: g.verify(claimed, probe)
        )

    def read(
        self, caller: Caller, collection: str, face: PhotoOrVector
    ) -> tuple[LoadedCollection, EncodedProbe]:
        """The collection is as it stands after the reading, which takes time."""
        caller.require(Permission.DECIDE)
        while True:
            loaded = self.replica.collection(caller, collection)
            loaded.searchable()
            reading = loaded.encoder.read(face)
            if self.replica.collection(caller, collection) is loaded:
                return loaded, reading

    def _decide(
        self,
        caller: Caller,
        collection: str,
        face: PhotoOrVector,
        action: str,
        claimed: str,
        judge: Callable[[Gallery, Probe], Verdict],
    ) -> Answer:
        loaded, reading = self.read(caller, collection, face)
        with stage("decide"):
            verdict = (
                judge(loaded.searchable(), reading.probe) if reading.probe else _unusable(reading)
            )
        return self.tell(caller, loaded, action, verdict, reading, claimed)

    def tell(
        self,
        caller: Caller,
        loaded: LoadedCollection,
        action: str,
        verdict: Verdict,
        reading: EncodedProbe,
        claimed: str = "",
    ) -> Answer:
        """Records a decision, and strips it of what a door could climb on."""
        name, person_id = loaded.record.name, verdict.person_id
        self._trail.note(caller, action, name, person_id or claimed, verdict.decision.name)
        self._observer(caller, name, verdict)
        if caller.role is Role.DOOR:
            plain = verdict.decision is Decision.NO_MATCH  # hides whether a claimed ID exists
            verdict = Verdict(verdict.decision) if plain else replace(verdict, scores=None)
        box = reading.capture.box if reading.capture else None
        return Answer(
            verdict.decision, person_id, verdict.reason, verdict.detail, box, verdict.scores
        )


class DoorVisit:
    """The frames of one visit. It gives exactly one answer, from `add` or from `close`."""

    def __init__(self, recognition: Recognition, caller: Caller, collection: str) -> None:
        self._recognition = recognition
        self._caller = caller
        self._collection = collection
        self._loaded: LoadedCollection | None = None
        self._visit: Visit | None = None
        self._reading = EncodedProbe(None)  # the latest usable one, or else the latest
        self.frames = 0
        self.answered = False

    def add(self, face: PhotoOrVector) -> Answer | None:
        loaded, reading = self._recognition.read(self._caller, self._collection, face)
        self.frames += 1
        if loaded is not self._loaded:  # frames of two generations cannot be fused
            self._loaded, self._visit = loaded, None
        if reading.probe or self._visit is None:
            self._reading = reading
        if reading.probe is None:
            return None
        self._visit = self._visit or Visit(loaded.searchable())
        with stage("decide"):
            verdict = self._visit.add(reading.probe)
        return self._tell(loaded, verdict) if verdict else None

    def close(self) -> Answer | None:
        if self.answered or self._loaded is None:
            return None
        loaded = self._recognition.replica.collection(self._caller, self._collection)
        verdict = self._visit.close() if self._visit else _unusable(self._reading)
        if verdict.person_id and verdict.person_id not in loaded:  # erased since the last frame
            verdict = Verdict(Decision.NO_MATCH)
        return self._tell(loaded, verdict)

    def _tell(self, loaded: LoadedCollection, verdict: Verdict) -> Answer:
        self.answered = True
        return self._recognition.tell(
            self._caller, loaded, "identify_stream", verdict, self._reading
        )
