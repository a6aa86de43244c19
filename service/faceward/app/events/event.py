"""A decision as the audit trail is told of it."""

from dataclasses import dataclass

from faceward.arrays import Pixels, Vector
from faceward.errors import Reason
from faceward.gallery.values import Decision, Liveness


@dataclass(frozen=True, slots=True)
class Event:
    action: str
    decision: Decision
    person_id: str = ""  # on MATCH alone
    candidate: str = ""  # otherwise: who was refused, nearly matched or claimed
    reason: Reason | None = None
    liveness: Liveness = Liveness.NOT_CHECKED
    visit_id: str = ""
    # Stored only if the collection keeps faces.
    crop: Pixels | None = None
    vector: Vector | None = None
