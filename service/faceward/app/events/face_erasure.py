"""Erasing the kept faces that show a person, though their events name nobody or someone else."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from faceward.app.events import likeness, own_faces
from faceward.gallery.gallery import Gallery
from faceward.replica.collection import LoadedCollection
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from faceward_storage.audit_trail import event_faces, events
from faceward_storage.database import Session, Write
from faceward_storage.galleries.people import PersonRecord


@dataclass(slots=True)
class _Unmatched:
    """A collection's unmatched faces, by their events' IDs, which are in commit order."""

    last_id: int = 0
    probes: dict[int, Probe] = field(default_factory=dict)
    candidates: dict[int, str] = field(default_factory=dict)

    def read_new(self, session: Session, loaded: LoadedCollection) -> None:
        is_fitted = loaded.space.is_fitted  # which keeps no vectors
        for face in event_faces.unmatched(session, loaded.record.id, self.last_id, crops=is_fitted):
            self.last_id = max(self.last_id, face.event_id)
            if face.candidate:
                self.candidates[face.event_id] = face.candidate
            if probe := own_faces.probe_in(loaded, face):
                self.probes[face.event_id] = probe


@dataclass(slots=True)
class _Found:
    """Of the faces up to `last_id`."""

    last_id: int = 0
    theirs: set[int] = field(default_factory=set)
    other_tries: set[int] = field(default_factory=set)


class FaceErasure:
    """Finds the faces that name some people or match them, and the other tries of those faces.

    That can take seconds, so `search` before the write. `erase` then examines only newer faces.
    """

    def __init__(self) -> None:
        self._unmatched: dict[LoadedCollection, _Unmatched] = {}
        self._found: dict[object, _Found] = {}

    def erase(
        self,
        write: Write,
        loaded: LoadedCollection,
        people: Sequence[PersonRecord],
        *,
        enrolled_here: bool = True,
    ) -> None:
        """Call it before the people go, and with them the faces that name them."""
        if loaded.record.keep_faces_days:
            events.lock(write.connection)  # so that no replica stores another face meanwhile
        if found := self.search(write, loaded, people, enrolled_here=enrolled_here):
            event_faces.erase(write, sorted(found))

    def search(
        self,
        session: Session,
        loaded: LoadedCollection,
        people: Sequence[PersonRecord],
        *,
        enrolled_here: bool = True,
    ) -> set[int]:
        if not loaded.record.keep_faces_days or (gallery := loaded.gallery) is None:
            return set()
        faces = self._unmatched.setdefault(loaded, _Unmatched())
        faces.read_new(session, loaded)
        asked = frozenset((person.person_id, person.template) for person in people)
        found = self._found.setdefault((loaded, asked, enrolled_here), _Found())
        if faces.last_id > found.last_id:
            ids = {person.person_id for person in people if enrolled_here}
            new = {i: probe for i, probe in faces.probes.items() if i > found.last_id}
            theirs = {i for i, candidate in faces.candidates.items() if candidate in ids}
            theirs |= likeness.showing(gallery, new, likeness.templates_of(loaded, people))
            theirs -= found.theirs
            found.theirs |= theirs
            found.other_tries |= _tries(gallery, faces, theirs, faces.probes)
            found.other_tries |= _tries(gallery, faces, found.theirs - theirs, new)
            if found.theirs:
                found.other_tries |= _grouped_with(session, loaded, gallery, found.theirs)
            found.last_id = faces.last_id
        return found.theirs | found.other_tries


def _tries(
    gallery: Gallery, faces: _Unmatched, theirs: set[int], among: dict[int, Probe]
) -> set[int]:
    vectors = (faces.probes[i].vector for i in theirs & faces.probes.keys())
    templates = [("", make_template(gallery.rule, vector[None])) for vector in vectors]
    others = {i: probe for i, probe in among.items() if i not in theirs} if templates else {}
    return likeness.showing(gallery, others, templates)


def _grouped_with(
    session: Session, loaded: LoadedCollection, gallery: Gallery, theirs: set[int]
) -> set[int]:
    """As Review shows them."""
    limit = likeness.FACES_GROUPED
    awaiting = event_faces.unknown(session, loaded.record.id, limit, reviewed_too=False)
    if theirs.isdisjoint(face.event_id for face in awaiting):
        return set()
    groups = likeness.grouped(gallery, awaiting)
    return {i for group in groups if not theirs.isdisjoint(group) for i in group}
