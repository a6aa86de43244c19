"""Keeping someone who has withdrawn from being enrolled under another ID.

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
    "consent: a later date, or another reference. An admin can override this for a look-alike."
)


def refuse(
    session: Session,
    loaded: LoadedCollection,
    enrollments: Sequence[PendingEnrollment],
    source: LoadedCollection | None,
) -> None:
    """`source` is the collection that the people are copied from, if they are."""
    gallery, joiners = loaded.gallery, list(filter(_gives_an_id_a_face, enrollments))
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

    # The source has told its own people apart, twins included.
    others = (each for each in person_ids if source is None or each not in source)
    withdrawn = people.get(session, loaded.record.id, others).values()
    for pending in matching(joiners, withdrawn):
        if holder := next((each for each in withdrawn if matching([pending], [each])), None):
            pending.refuse(_refusal(holder, pending.prepared.details.consent))


def _gives_an_id_a_face(pending: PendingEnrollment) -> bool:
    """A banned person's copy must arrive, since it shuts out their face under any other ID too."""
    prepared = pending.prepared
    if prepared.override_guards or (prepared.original and prepared.original.rights.is_banned):
        return False
    return pending.before is None or prepared.replace_photos


def _refusal(holder: PersonRecord, given: str | None) -> FacewardError:
    if withdrawals.renewed(holder, given, "").rights.withdrawal_time:
        return FacewardError(Reason.CONSENT_REQUIRED, _MESSAGE)
    return FacewardError(
        Reason.ALREADY_ENROLLED,
        f"This face is that of {holder.person_id!r}, who has withdrawn their consent. Give them "
        "the new one with `person update`, and another ID with `person rename`.",
        other_person_id=holder.person_id,
    )
