"""One visit to a door: its frames as they arrive, and its one decision."""

from collections.abc import Sequence
from dataclasses import replace

from faceward import limits
from faceward.app.recognition.decide import Recognition, unusable
from faceward.app.recognition.frames import Frame, WholeFrame
from faceward.app.recognition.outcome import Answer, Outcome, outcome_of
from faceward.app.recognition.questions import Claim, Question
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.gallery.values import Decision, Liveness, Verdict
from faceward.gallery.visit import Visit
from faceward.process.timing import stage
from faceward.replica.collection import LoadedCollection
from faceward.spaces.space import PhotoOrVector
from faceward.text import checks
from faceward.vision.liveness_check import Check, is_hand_held

# What a camera or its network can do to one frame. The next may well be whole.
_FAULTS_OF_A_FRAME = (Reason.DAMAGED_PICTURE, Reason.EMPTY_FILE, Reason.NOT_A_PICTURE)


class DoorVisit:
    """The frames of one visit. It is recorded exactly once, by `add`, `close` or `abandon`."""

    def __init__(
        self,
        recognition: Recognition,
        caller: Caller,
        collection: str,
        visit_id: str,
        claim: Claim | None = None,
    ) -> None:
        """Without a claim, the face is searched for."""
        checks.text(visit_id, "visit ID", limits.ID_CHARACTERS)
        self.visit_id = visit_id
        self.claim = claim
        self.frames = 0
        self.is_decided = False
        self._recognition = recognition
        self._caller = caller
        self._collection = collection
        self._loaded: LoadedCollection | None = None
        self._visit: Visit | None = None
        self._subject: str | None = None  # whom `_visit` verifies
        self._usable: list[Frame] = []
        self._last_unusable = Frame()

    def add(
        self, caller: Caller, face: PhotoOrVector, whole: WholeFrame | None = None
    ) -> Answer | None:
        """`caller` is the key as it is now: its settings may have changed since the last frame."""
        self._follow(caller)
        loaded, frame = self._read(face, whole)
        self.frames += 1
        if loaded is not self._loaded:  # frames of two generations cannot be fused
            self._loaded, self._visit, self._usable = loaded, None, []
        if frame.probe is None:
            self._last_unusable = frame
            return None
        if self._visit is None:
            self._subject = self._question(loaded).subject
            self._visit = Visit(
                loaded.searchable(),
                self._may_enter,
                claimed=self._subject,
                share_of_rate=self.claim.share_of_rate if self.claim else 1,
                may_end_early=not (frame.check and frame.check.awaits_view),
            )
        self._usable.append(frame)
        with stage("decide"):
            verdict = self._visit.add(frame.probe, frame.check.margin if frame.check else None)
        return self._conclude(verdict) if verdict else None

    def close(self, caller: Caller) -> Answer | None:
        """Decides on the frames so far, unless the visit has had its answer."""
        if self.is_decided or self._loaded is None:
            return None
        self._follow(caller)
        loaded = self._recognition.replica.collection(caller, self._collection)
        if loaded is not self._loaded and self._visit:
            verdict = Verdict(Decision.NO_MATCH, detail="The collection has changed.")
            return self._record(loaded, Outcome(verdict, Liveness.NOT_CHECKED), Frame())
        return self._conclude(self._visit.close() if self._visit else None)

    def abandon(self) -> None:
        """Records a visit whose stream broke. No door will open for it, so it is no match."""
        if self.is_decided or self._visit is None:
            return
        verdict = self._visit.close()
        if verdict.person_id and self._may_enter(verdict.person_id):
            is_picture = self._liveness(self._visit) is Liveness.NOT_LIVE
            verdict = verdict if is_picture else replace(verdict, decision=Decision.NO_MATCH)
        self._conclude(verdict)

    def _follow(self, caller: Caller) -> None:
        caller.require(Permission.DECIDE if self.claim else Permission.IDENTIFY)
        self._caller = caller

    def _question(self, loaded: LoadedCollection) -> Question:
        return Question.of(loaded, self.claim, self.visit_id)

    def _read(
        self, face: PhotoOrVector, whole: WholeFrame | None
    ) -> tuple[LoadedCollection, Frame]:
        replica = self._recognition.replica
        try:
            return self._recognition.read(self._caller, self._collection, face, whole)
        except FacewardError as error:
            if error.reason not in _FAULTS_OF_A_FRAME:
                raise
            # A new error, since the traceback of this one holds the file.
            refusal = FacewardError(error.reason, error.message)
            return replica.collection(self._caller, self._collection), Frame(refusal=refusal)

    def _may_enter(self, person_id: str) -> bool:
        assert self._loaded is not None
        return self._loaded.directory.refusal(person_id, self._caller) is None

    def _liveness(self, visit: Visit) -> Liveness:
        made = [each.check for each in self._usable if each.check]
        return Liveness.NOT_LIVE if is_hand_held(made) else visit.liveness

    def _conclude(self, verdict: Verdict | None) -> Answer:
        assert self._loaded is not None
        if self._visit is None or verdict is None:
            return self._record(self._loaded, unusable(self._last_unusable), self._last_unusable)
        if self._question(self._loaded).subject != self._subject:
            verdict = Verdict(Decision.NO_MATCH, detail="The badge has changed hands.")
        outcome = outcome_of(self._caller, self._loaded, verdict, self._liveness(self._visit))
        is_one_face = verdict.reason is not Reason.SEVERAL_PEOPLE
        made = [each.check for each in self._usable if each.check and is_one_face]
        frame = self._usable[self._visit.deciding_frame]
        if not outcome.verdict.person_id:  # Else the box would show which frame scored best.
            frame = replace(frame, box=self._usable[-1].box)
        return self._record(self._loaded, outcome, frame, made)

    def _record(
        self, loaded: LoadedCollection, outcome: Outcome, frame: Frame, made: Sequence[Check] = ()
    ) -> Answer:
        self.is_decided, self._usable, self._visit = True, [], None
        question = self._question(loaded)
        return self._recognition.conclude(self._caller, loaded, question, outcome, frame, made)
