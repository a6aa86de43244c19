"""Identify and Verify, and what follows every decision that can open a door."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from faceward.app.audit import AuditTrail
from faceward.app.events.event import Event
from faceward.app.recognition.calibrations import DoorCalibrations
from faceward.app.recognition.frames import Frame, FrameReader, WholeFrame, sees_scenes
from faceward.app.recognition.learning import Learning
from faceward.app.recognition.outcome import Answer, Outcome, answer_to, outcome_of
from faceward.app.recognition.questions import Claim, Question
from faceward.app.recognition.scenes import Scenes
from faceward.entry.permissions import Caller, Permission, Role
from faceward.errors import FacewardError, Reason
from faceward.gallery.values import Decision, Liveness, Verdict
from faceward.process.timing import stage
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.spaces.space import PhotoOrVector
from faceward.vision.liveness import LivenessNetworks
from faceward.vision.liveness_check import Check
from faceward.vision.view.candidates import Sighting

Observer = Callable[[Caller, str, Outcome, float], None]
"""Is told of each decision, whole: the caller, the collection's name, and the key's threshold."""

_NO_COLOUR = (
    "The picture has no colour, and this door cannot yet tell a live face without it: add light."
)


def unusable(frame: Frame) -> Outcome:
    assert frame.refusal
    verdict = Verdict(Decision.UNUSABLE, reason=frame.refusal.reason, detail=frame.refusal.message)
    return Outcome(verdict, Liveness.NOT_CHECKED)


class Recognition:
    def __init__(self, replica: Replica, trail: AuditTrail, observer: Observer, cores: int) -> None:
        self.replica = replica
        self.calibrations = DoorCalibrations(replica)
        self._frames = FrameReader(replica, self.calibrations, cores)
        self.scenes = Scenes(replica, self.calibrations, trail)
        self.learning = Learning(replica)
        self._trail = trail
        self._observer = observer

    def identify(self, caller: Caller, collection: str, face: PhotoOrVector) -> Answer:
        caller.require(Permission.IDENTIFY)
        return self._decide(caller, collection, face, None)

    def verify(self, caller: Caller, collection: str, claim: Claim, face: PhotoOrVector) -> Answer:
        return self._decide(caller, collection, face, claim)

    def warm_up(self) -> None:
        """Loads the liveness networks if a door needs them. `liveness_problem` tells a failure."""
        if self._has_checked_doors():
            with contextlib.suppress(FacewardError):
                self.replica.models.load(LivenessNetworks)

    def liveness_problem(self) -> str | None:
        """Why doors that check liveness cannot be served, if there are any. Never waits."""
        return self.replica.models.problem(LivenessNetworks) if self._has_checked_doors() else None

    def _has_checked_doors(self) -> bool:
        names = {each.record.name for each in self.replica.collections if sees_scenes(each)}
        return any(
            key.role == Role.DOOR and key.liveness and names.intersection(key.collections or names)
            for key in self.replica.keys.records.values()
        )

    def read(
        self, caller: Caller, collection: str, face: PhotoOrVector, whole: WholeFrame | None = None
    ) -> tuple[LoadedCollection, Frame]:
        loaded, frame = self._frames.read(caller, collection, face, whole)
        if frame.empty_scene:
            self.scenes.add(caller, loaded, Sighting(frame.empty_scene, time.time()))
        return loaded, frame

    def _decide(
        self, caller: Caller, collection: str, face: PhotoOrVector, claim: Claim | None
    ) -> Answer:
        loaded, frame = self.read(caller, collection, face)
        question = Question.of(loaded, claim)
        if frame.probe is None:
            return self.conclude(caller, loaded, question, unusable(frame), frame)
        with stage("decide"):
            gallery, claimed = loaded.searchable(), question.subject
            # A face that is not live is searched for too: the audit trail says whose picture it is.
            verdict = (
                gallery.verify(claimed, frame.probe) if claimed else gallery.identify(frame.probe)
            )
            liveness = Liveness.NOT_CHECKED
            if frame.check:
                liveness = Liveness.LIVE if frame.check.margin >= 0 else Liveness.NOT_LIVE
            outcome = outcome_of(caller, loaded, verdict, liveness)
        checks = [frame.check] if frame.check else []
        return self.conclude(caller, loaded, question, outcome, frame, checks)

    def conclude(
        self,
        caller: Caller,
        loaded: LoadedCollection,
        question: Question,
        outcome: Outcome,
        frame: Frame,
        checks: Sequence[Check] = (),
    ) -> Answer:
        """Records a decision, which rests on `frame`, and lets the door and the gallery learn.

        `checks` are those of all its frames, if they show one face.
        """
        outcome = _blaming_colour(outcome, checks)
        person_id = outcome.verdict.person_id
        event = Event(
            question.action,
            outcome.verdict.decision,
            person_id=person_id or "",
            candidate=""
            if person_id
            else outcome.recognised or question.claimed or outcome.candidate,
            reason=outcome.reason,
            liveness=outcome.liveness,
            visit_id=question.visit_id or "",
            crop=frame.crop,
            vector=frame.probe.vector if frame.probe else None,
        )
        self._trail.decision(caller, loaded, event)
        if checks:
            self._learn(caller, loaded, outcome, frame, checks)
        threshold = self.calibrations.of(caller.name).by_day.threshold
        self._observer(caller, loaded.record.name, outcome, threshold)
        badge = person_id and (question.badge or loaded.directory.badge_of(person_id))
        return answer_to(caller, outcome, frame.box, badge)

    def _learn(
        self,
        door: Caller,
        loaded: LoadedCollection,
        outcome: Outcome,
        frame: Frame,
        checks: Sequence[Check],
    ) -> None:
        person_id, is_live = outcome.verdict.person_id, outcome.liveness is Liveness.LIVE
        known = None if outcome.barred else outcome.recognised
        visit = Check.of_visit(checks)
        self.scenes.add(door, loaded, visit.sighting(time.time(), is_known=bool(known)))
        if person_id or not is_live:
            self.calibrations.add_try(door.name, known, visit, passed=is_live)
        is_clear = visit.is_clear and frame.check and frame.check.is_clear
        if person_id and is_clear and loaded.record.learn:
            self.learning.offer(door, loaded, person_id, frame)


def _blaming_colour(outcome: Outcome, checks: Sequence[Check]) -> Outcome:
    """A face that failed for want of colour is no attack on record. The door stays shut."""
    if outcome.verdict.reason is not Reason.NOT_LIVE or not checks:
        return outcome
    if not all(check.lacks_colour for check in checks):
        return outcome
    verdict = replace(outcome.verdict, reason=Reason.NO_COLOUR, detail=_NO_COLOUR)
    return replace(outcome, verdict=verdict, liveness=Liveness.NOT_CHECKED)
