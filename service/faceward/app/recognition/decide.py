"""Identify and Verify, and what follows every decision that can open a door."""

import contextlib
from collections.abc import Callable

from faceward.app.audit import AuditTrail
from faceward.app.events.event import Event
from faceward.app.recognition.calibrations import DoorCalibrations
from faceward.app.recognition.frames import Frame, FrameReader, sees_scenes
from faceward.app.recognition.learning import Learning
from faceward.app.recognition.outcome import Answer, Outcome, answer_to, outcome_of
from faceward.app.recognition.questions import Claim, Question
from faceward.errors import FacewardError
from faceward.gallery.values import Decision, Liveness, Verdict
from faceward.permissions import Caller, Permission, Role
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.spaces.encoder import PhotoOrVector
from faceward.timing import stage
from faceward.vision.liveness import LivenessNetworks

Observer = Callable[[Caller, str, Outcome, float], None]
"""Is told of each decision, whole: the caller, the collection's name, and the key's threshold."""


def unusable(frame: Frame) -> Outcome:
    assert frame.refusal
    verdict = Verdict(Decision.UNUSABLE, reason=frame.refusal.reason, detail=frame.refusal.message)
    return Outcome(verdict, Liveness.NOT_CHECKED)


class Recognition:
    def __init__(self, replica: Replica, trail: AuditTrail, observer: Observer, cores: int) -> None:
        self.frames = FrameReader(replica, cores)
        self.replica = replica
        self.calibrations = DoorCalibrations(replica)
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

    def margin(self, caller: Caller, frame: Frame) -> float | None:
        """How far the frame's liveness score lies above the door's threshold, if it was checked."""
        if frame.liveness_score is None:
            return None
        return frame.liveness_score - self.calibrations.threshold(caller.name)

    def _decide(
        self, caller: Caller, collection: str, face: PhotoOrVector, claim: Claim | None
    ) -> Answer:
        loaded, frame = self.frames.read(caller, collection, face)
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
            if (margin := self.margin(caller, frame)) is not None:
                liveness = Liveness.LIVE if margin >= 0 else Liveness.NOT_LIVE
            outcome = outcome_of(caller, loaded, verdict, liveness)
        return self.conclude(caller, loaded, question, outcome, frame, frame.liveness_score)

    def conclude(
        self,
        caller: Caller,
        loaded: LoadedCollection,
        question: Question,
        outcome: Outcome,
        frame: Frame,
        liveness_score: float | None = None,
    ) -> Answer:
        """Records a decision, which rests on `frame`, and lets the door and the gallery learn."""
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
        is_live = outcome.liveness is Liveness.LIVE
        if liveness_score is not None and (person_id or not is_live):
            counted = None if outcome.barred else outcome.recognised
            self.calibrations.add(caller.name, counted, liveness_score, passed=is_live)
        if person_id and is_live and loaded.record.learn:
            self.learning.offer(caller, loaded, person_id, frame)
        threshold = self.calibrations.threshold(caller.name)
        self._observer(caller, loaded.record.name, outcome, threshold)
        badge = person_id and (question.badge or loaded.directory.badge_of(person_id))
        return answer_to(caller, outcome, frame.box, badge)
