"""Which kept faces show one person."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.gallery.gallery import Gallery
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.scoring.values import Probe, Template
from faceward_storage.audit_trail.event_faces import KeptFace
from faceward_storage.galleries.people import PersonRecord

FACES_GROUPED = 500  # the newest that await review
_CLOSEST_COMPARED = 500
_NEAR_MISS_RATE = 0.05
# Scoring is far slower than measuring distances, so it goes from the nearest face outwards.
_MOST_MISSES_IN_A_ROW = 200
_DISTANCES_AT_ONCE = 4_000_000


def vectors_of(faces: Iterable[KeptFace]) -> dict[int, Vector]:
    return {face.event_id: np.frombuffer(face.packed, "<f4") for face in faces if face.packed}


def templates_of(
    loaded: LoadedCollection, people: Iterable[PersonRecord]
) -> list[tuple[str, Template]]:
    """From their records, since those who have withdrawn their consent are in no gallery."""
    dimension = loaded.dimension
    return [
        (person.person_id, template)
        for person in people
        if dimension and codec.is_template(person.template or b"", dimension)
        if (template := codec.template_of(person, dimension))
    ]


def showing(
    gallery: Gallery,
    probes: Mapping[int, Probe],
    people: Sequence[tuple[str, Template]],
    *,
    nearly: bool = False,
    identify_only: bool = False,
) -> set[int]:
    """The keys of the faces that Identify or Verify would accept for one of these people.

    `nearly` adds their near misses, and with those up to one stranger in twenty.
    """
    if not (probes and people):
        return set()
    keys, faces = list(probes), np.array([probe.vector for probe in probes.values()])
    points = np.concatenate([template.vectors for _, template in people])
    owners = [person for person in people for _ in person[1].vectors]
    nearest, distances = _nearest(faces, points)
    calibration = gallery.calibration
    threshold = calibration.threshold
    if not identify_only:
        threshold = min(threshold, calibration.verify_threshold)
    if nearly:
        share = min(max(len(gallery), 1) / len(people), 1)  # The rate is for the gallery's size.
        threshold = min(threshold, gallery.threshold_at(_NEAR_MISS_RATE * share))
    found, misses = set(), 0
    for row in np.argsort(distances).tolist():
        if gallery.output(probes[keys[row]], *owners[nearest[row]], second_id=True) >= threshold:
            found.add(keys[row])
            misses = 0
        elif (misses := misses + 1) == _MOST_MISSES_IN_A_ROW:
            break
    return found


def _nearest(faces: Vectors, points: Vectors) -> tuple[list[int], Vector]:
    """Each face's nearest point, and the square of its distance."""
    squares, nearest = np.vecdot(points, points), []
    for part in np.array_split(faces, len(faces) * len(points) // _DISTANCES_AT_ONCE + 1):
        nearest += (squares - 2 * part @ points.T).argmin(axis=1).tolist()
    offsets = faces - points[nearest]
    return nearest, np.vecdot(offsets, offsets)


def grouped(gallery: Gallery, faces: list[KeptFace]) -> list[list[int]]:
    """Event IDs by face. Each is compared with the most similar of the groups' newest faces."""
    vectors = vectors_of(faces)
    groups: list[list[int]] = []
    compared: list[list[int]] = []  # the groups that have a vector, which is a row of `newest`
    newest = np.empty((len(vectors), gallery.dimension), np.float32)
    for event_id, _, _ in faces:
        vector = vectors.get(event_id)
        if vector is not None and compared:
            closest = int((newest[: len(compared)] @ vector).argmax())
            if gallery.show_one_face(newest[closest], vector):
                compared[closest].append(event_id)
                continue
        groups.append([event_id])
        if vector is not None:
            newest[len(compared)] = vector
            compared.append(groups[-1])
    return groups


def same_face(gallery: Gallery, faces: list[KeptFace], event_id: int) -> list[int]:
    vectors = vectors_of(faces)
    if (own := vectors.get(event_id)) is None:
        return [event_id]
    ids, similarities = np.array(list(vectors)), np.array(list(vectors.values())) @ own
    closest = ids[np.argsort(-similarities)[:_CLOSEST_COMPARED]].tolist()
    same = {i for i in closest if i == event_id or gallery.show_one_face(own, vectors[i])}
    return [i for i in vectors if i in same]
