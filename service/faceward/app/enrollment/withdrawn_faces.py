"""Keeping someone who has withdrawn from being enrolled under another ID.

They are out of the search, so the enrollment guards do not know their face.
"""

from collections.abc import Sequence

from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.events import likeness
from faceward.errors import FacewardError, Reason
from faceward.replica.collection import LoadedCollection
from faceward_storage.database import Session
from faceward_storage.galleries import people

# It names nobody, since they have not agreed to be recognised.
_MESSAGE = (
    "This face is that of someone who has withdrawn their consent, under another ID. If they "
    "consent again, give it to that ID with `person update`, and use `person rename` for a new ID. "
    "An admin can let a look-alike through with `--override-guards`."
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

    # The source has told its own people apart, twins included.
    others = (each for each in person_ids if source is None or each not in source)
    withdrawn = people.get(session, loaded.record.id, others).values()
    owners = [each for each in joiners for _ in each.probes]
    probes = dict(enumerate(probe for each in joiners for probe in each.probes.values()))
    templates = likeness.templates_of(loaded, withdrawn)
    for row in likeness.showing(gallery, probes, templates, identify_only=True):
        owners[row].refuse(FacewardError(Reason.CONSENT_REQUIRED, _MESSAGE))


def _gives_an_id_a_face(pending: PendingEnrollment) -> bool:
    """A banned person's copy must arrive, since it shuts out their face under any other ID too."""
    prepared = pending.prepared
    if prepared.override_guards or (prepared.original and prepared.original.rights.is_banned):
        return False
    return pending.before is None or prepared.replace_photos
