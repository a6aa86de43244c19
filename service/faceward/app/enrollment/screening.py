"""Holding new photos against the faces that are enrolled, by the guards that apply to each."""

from collections.abc import Sequence
from datetime import datetime

from faceward.app.enrollment.pending import PendingEnrollment
from faceward.app.people import returns
from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.guards import Candidate, screen
from faceward.gallery.values import Decision
from faceward.replica.collection import LoadedCollection
from faceward.scoring.values import Guards

_COPY_WITHIN = Guards().same_within


def apply_guards(
    loaded: LoadedCollection,
    enrollments: Sequence[PendingEnrollment],
    source: LoadedCollection | None,
    dry_run_gallery: Gallery | None,
) -> None:
    """Refuses photos that show someone under another ID, or not the person of this one.

    `source` is the collection that the people are copied from, if they are.
    """
    gallery = loaded.gallery
    for pending in enrollments:
        if source is not None and pending.before:
            _refuse_another_person(gallery, pending)
    guarded = [pending for pending in enrollments if pending.new and pending.outcome is None]
    if gallery is None or not guarded:
        return
    for pending in guarded:
        if pending.prepared.replace_photos:
            pending.also_held_by = _holders(gallery, pending)
    candidates = [_candidate(loaded, pending, source) for pending in guarded]
    answers = screen(gallery, candidates, loaded.directory.shut_out(), dry_run_gallery)
    for pending, refusals in zip(guarded, answers, strict=True):
        for photo_id, refusal in zip(list(pending.new), refusals, strict=True):
            if refusal and refusal.reason is Reason.BANNED:
                pending.refuse(refusal)
            elif refusal:
                pending.refuse_photo(photo_id, refusal)
        only_learnt = pending.new and pending.prepared.learnt.issuperset(pending.new)
        if only_learnt and not pending.before:  # Nobody is enrolled on learnt photos alone.
            pending.refuse(next(filter(None, refusals)))


def refuse_successors(
    loaded: LoadedCollection, enrollments: Sequence[PendingEnrollment], now: datetime
) -> None:
    """A leaver's new photo lets a list restore them, so it has to pass as it would at a door.

    The ordinary guard is made to let a person's odd photos in, and lets some other people's too.
    """
    gallery = loaded.gallery
    for pending in enrollments:
        if pending.prepared.staff_list and returns.has_left(pending.before, now):
            for photo_id, photo in list(pending.new.items()):
                verdict = None
                if gallery is not None and photo.probe:
                    verdict = gallery.verify(pending.person_id, photo.probe)
                if verdict is None or verdict.decision is not Decision.MATCH:
                    message = f"{pending.person_id!r} has left, and this face does not match them."
                    pending.refuse_photo(photo_id, FacewardError(Reason.NOT_THIS_PERSON, message))


def _candidate(
    loaded: LoadedCollection, pending: PendingEnrollment, source: LoadedCollection | None
) -> Candidate:
    prepared = pending.prepared
    # A banned person's copy must arrive, since it shuts out their face under any other ID too.
    overridden = prepared.override_guards or (
        prepared.original is not None and prepared.original.rights.is_banned
    )

    def may_resemble(other: str) -> bool:
        if other in loaded.directory.banned:
            return source is not None and other in source.directory.banned
        # The source has told its own people apart, twins included.
        told_apart = source is not None and other in source
        return overridden or told_apart or other in pending.also_held_by.values()

    return Candidate(
        pending.person_id,
        pending.vectors,
        [probe.length for probe in pending.probes.values()],
        may_resemble,
        one_person=overridden or source is not None,
        replacing=prepared.replace_photos,
    )


def _holders(gallery: Gallery, pending: PendingEnrollment) -> dict[str, str]:
    """Who else has the very same picture, by photo ID, as when two people's were swapped."""
    probes = pending.probes.items()
    nearest = {i: gallery.runner_up(probe, pending.person_id) for i, probe in probes}
    return {i: s.candidate for i, s in nearest.items() if s and s.distance <= _COPY_WITHIN}


def _refuse_another_person(gallery: Gallery | None, pending: PendingEnrollment) -> None:
    """In a copy, two collections may have given one ID to two people."""
    stored = {photo.photo_id for photo in pending.stored}
    if pending.stored_as or not stored.isdisjoint(pending.prepared.photo_ids):
        return
    probes = [probe for i, probe in pending.probes.items() if i not in pending.prepared.learnt]
    if gallery is not None and probes:
        verdicts = [gallery.verify(pending.person_id, probe) for probe in probes]
        if 2 * sum(verdict.decision is Decision.MATCH for verdict in verdicts) >= len(verdicts):
            return
    pending.refuse(
        FacewardError(
            Reason.NOT_THIS_PERSON,
            f"The destination already has someone under the ID {pending.person_id!r}, and their "
            "photos do not match these. If they are one person, delete them there and copy again.",
        )
    )
