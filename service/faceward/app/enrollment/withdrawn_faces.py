"""Keeping an import from enrolling someone who has withdrawn, under a former or a new ID.

They are out of the search, so the enrollment guards do not know their face.
"""

from collections.abc import Iterable, Sequence

from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.events import likeness
from faceward.app.people import withdrawals
from faceward.errors import FacewardError, Reason
from faceward.replica.collection import LoadedCollection
from faceward_storage.database import Session
from faceward_storage.galleries import people
from faceward_storage.galleries.people import PersonRecord

# It names nobody, since they have not agreed to be recognised.
_MESSAGE = (
    "This face is that of someone who has withdrawn their consent, under another ID. Give a new "
    "consent: a later date, or another reference."
)


def refuse(
    session: Session, loaded: LoadedCollection, enrollments: Sequence[PendingEnrollment]
) -> None:
    gallery = loaded.gallery
    joiners = [
        each
        for each in enrollments
        if each.prepared.staff_list and not (each.before or each.prepared.override_guards)
    ]
    if gallery is None or not joiners or not (person_ids := loaded.withdrawn):
        return

    def matching(
        some: Sequence[PendingEnrollment], among: Iterable[PersonRecord]
    ) -> list[PendingEnrollment]:
        owners = [each for each in some for _ in each.probes]
        probes = dict(enumerate(probe for each in some for probe in each.probes.values()))
        templates = likeness.templates_of(loaded, among)
        rows = likeness.showing(gallery, probes, templates, identify_only=True)
        return list({owners[row].person_id: owners[row] for row in rows}.values())

    withdrawn = people.get(session, loaded.record.id, person_ids).values()
    for pending in matching(joiners, withdrawn):
        given = pending.prepared.details.consent
        still = (p for p in withdrawn if withdrawals.renewed(p, given, "").rights.withdrawal_time)
        if matching([pending], still):
            pending.refuse(FacewardError(Reason.CONSENT_REQUIRED, _MESSAGE))
