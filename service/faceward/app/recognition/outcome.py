"""What a verdict on a face comes to, and how much of that each reader is told."""

from dataclasses import dataclass

from faceward.entry.permissions import Caller, Role
from faceward.errors import Reason
from faceward.gallery.values import Decision, Liveness, Scores, Verdict
from faceward.replica.collection import LoadedCollection
from faceward.vision.capture import Box

_NOT_LIVE = "The face may be on paper or a screen. Look at the camera yourself, in even light."
_MAY_NOT_ENTER = "This person is recognised, but may not enter."
_NOBODY = Scores("", 0.0, 0.0, -1.0, 1.0)


@dataclass(frozen=True, slots=True)
class Outcome:
    """A decision with all that is known about it."""

    verdict: Verdict
    liveness: Liveness
    recognised: str | None = None  # whose face it was, whether or not the door opens
    barred: Reason | None = None  # why that person may not enter
    near_miss: bool = False

    @property
    def candidate(self) -> str:
        """Whom an event names when there is no match."""
        verdict = self.verdict
        if verdict.scores is None or verdict.decision is Decision.MATCH:
            return ""
        return verdict.scores.candidate if self.recognised or self.near_miss else ""

    @property
    def reason(self) -> Reason | None:
        return self.verdict.reason or (Reason.NEAR_MISS if self.near_miss else None)


@dataclass(frozen=True, slots=True)
class Answer:
    """A decision as its caller may see it."""

    verdict: Verdict
    person_id: str | None
    liveness: Liveness
    box: Box | None
    badge: str | None  # on MATCH alone


def outcome_of(
    caller: Caller, loaded: LoadedCollection, verdict: Verdict, liveness: Liveness
) -> Outcome:
    """Applies liveness and the rules of entry to the gallery's verdict.

    Both lookups are made for every face, so that the time taken tells a door nothing.
    """
    scores = verdict.scores or _NOBODY
    barred = loaded.directory.refusal(scores.candidate, caller, scores.time)
    near_miss = loaded.searchable().is_near_miss(scores)
    recognised = scores.candidate if verdict.decision is not Decision.NO_MATCH else ""
    if not recognised:
        barred = None
    if verdict.reason is Reason.SEVERAL_PEOPLE:
        pass  # It stands whoever they are, and whether or not they are live.
    elif liveness is Liveness.NOT_LIVE:
        verdict = Verdict(Decision.UNUSABLE, verdict.scores, Reason.NOT_LIVE, _NOT_LIVE)
    elif barred:
        verdict = Verdict(Decision.NO_MATCH, verdict.scores, barred, _MAY_NOT_ENTER)
    near_miss &= verdict.decision is Decision.NO_MATCH and not recognised
    return Outcome(verdict, liveness, recognised or None, barred, near_miss)


def answer_to(caller: Caller, outcome: Outcome, box: Box | None, badge: str | None) -> Answer:
    """A door gets no scores, which an attacker could use to refine a fake step by step.

    It gets no reason for NO_MATCH either, which would show who is enrolled or banned.
    """
    verdict = whole = outcome.verdict
    if caller.role is Role.DOOR:
        verdict = (
            Verdict(Decision.NO_MATCH)
            if whole.decision is Decision.NO_MATCH
            else Verdict(whole.decision, None, whole.reason, whole.detail)
        )
    return Answer(verdict, whole.person_id, outcome.liveness, box, badge)
