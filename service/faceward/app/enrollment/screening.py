"""Holding new photos against the faces that are enrolled: banned people, and the guards."""

from collections.abc import Iterable, Sequence

import numpy as np

from faceward import checks
from faceward.app.enrollment.pending import PendingEnrollment
from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision
from faceward.scoring.values import Probe


class BannedFaces:
    """Recognises banned people as readily as a door with only them enrolled would.

    The guard against a second ID is less sensitive, since it has everyone to tell apart.
    """

    def __init__(self, gallery: Gallery, banned: Iterable[str]) -> None:
        gallery.recalibrate()
        self._gallery = gallery
        self._templates = {i: template for i in banned if (template := gallery.template(i))}
        self._owners = [i for i, template in self._templates.items() for _ in template.vectors]
        self._vectors = np.array([row for t in self._templates.values() for row in t.vectors])
        rate = gallery.rates.stranger * len(gallery) / max(len(self._templates), 1)
        self._threshold = gallery.threshold_at(min(rate, checks.HIGHEST_RATE))
        self._guards = gallery.guards

    def refuse_in(self, pending: PendingEnrollment) -> None:
        """Refuses the whole enrollment, or its other photos would let the same person in."""
        for probe in pending.probes.values():
            if owner := self._owner(probe, pending.person_id):
                pending.refuse(
                    FacewardError(
                        Reason.BANNED,
                        f"This face is that of {owner!r}, who is banned. Only an officer or an "
                        "admin can lift a ban.",
                    )
                )
                return

    def _owner(self, probe: Probe, person_id: str) -> str | None:
        if not self._owners:
            return None
        distances = np.linalg.norm(self._vectors - probe.vector, axis=1)
        owner, distance = self._owners[distances.argmin()], distances.min()
        if distance > self._guards.other_beyond:
            return None
        # A photo that is nearest to its own person passes, or a twin could never add one.
        own = self._gallery.template(person_id)
        if own and np.linalg.norm(own.vectors - probe.vector, axis=1).min() <= distance:
            return None
        output = self._gallery.output(probe, owner, self._templates[owner])
        return owner if distance <= self._guards.same_within or output >= self._threshold else None


def apply_guards(gallery: Gallery, enrollments: Sequence[PendingEnrollment]) -> None:
    """Refuses photos that show someone under another ID, or not the person of this one."""
    candidates = [(pending.person_id, pending.vectors) for pending in enrollments]
    for pending, answers in zip(enrollments, gallery.screen(candidates), strict=True):
        for photo_id, refusal in zip(list(pending.new), answers, strict=True):
            if refusal:
                pending.refuse_photo(photo_id, refusal)


def refuse_another_person(gallery: Gallery | None, pending: PendingEnrollment) -> None:
    """In a copy, two collections may have given one ID to two people."""
    if not set(pending.prepared.photo_ids).isdisjoint(photo.photo_id for photo in pending.stored):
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
