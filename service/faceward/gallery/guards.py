"""The enrollment guards: one face under two IDs, and two faces under one."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vectors
from faceward.errors import FacewardError, Reason
from faceward.gallery.people import Neighbour
from faceward.scoring.values import Guards

_BLOCK = 512


def screen(
    guards: Guards,
    candidates: Sequence[tuple[str, Vectors]],
    stored: Mapping[int, Neighbour],
    own_photos: Mapping[str, Vectors],
) -> list[list[FacewardError | None]]:
    """An answer for each photo of each candidate: None, or why it is refused.

    `stored` has the enrolled person that a photo is too like, by the photo's place among all the
    candidates' photos. `own_photos` has the stored photos of the candidates who are enrolled.
    """
    photos = np.concatenate([vectors for _, vectors in candidates])
    earlier = _earlier_within(photos, guards.same_within)
    passed: dict[int, str] = {}  # row -> the ID that it will be enrolled under
    rows_of: dict[str, list[int]] = {}
    answers, start = [], 0
    for person_id, vectors in candidates:
        rows = range(start, start + len(vectors))
        start = rows.stop
        owners: dict[int, str] = {}
        for row in rows:
            near = [
                Neighbour(d, passed[r])
                for r, d in earlier.get(row, ())
                if r in passed and d * guards.stretch(photos[row], photos[r]) <= guards.same_within
            ]
            near += [stored[row]] if row in stored else []
            # A photo that is nearest to its own person passes, or twins could never add one.
            if near and (owner := min(near).person_id) != person_id:
                owners[row] = owner
        enrolled = person_id in own_photos
        if not enrolled and 2 * len(owners) > len(rows):
            # Else the one poor photo that slips through would enroll the face a second time.
            alike = _belonging(photos[list(owners)], vectors, guards.other_beyond)
            owners = dict.fromkeys(compress(rows, alike), min(owners.values())) | owners
        refusals = {row: _already_enrolled(owner) for row, owner in owners.items()}
        new = [row for row in rows if row not in refusals]
        known = rows_of.setdefault(person_id, [])
        if new and (enrolled or known or len(new) > 1):
            anchors = photos[known]
            if enrolled:
                anchors = np.concatenate([anchors, own_photos[person_id]])
            belongs = _belonging(anchors, photos[new], guards.other_beyond)
            refusals |= {new[i]: _not_this_person(person_id) for i in np.flatnonzero(~belongs)}
        for row in new:
            if row not in refusals:
                passed[row] = person_id
                known.append(row)
        answers.append([refusals.get(row) for row in rows])
    return answers


def _already_enrolled(owner: str) -> FacewardError:
    return FacewardError(
        Reason.ALREADY_ENROLLED,
        f"This face is already enrolled as {owner!r}. If these are two people, such as twins, "
        "an admin can override the check.",
    )


def _not_this_person(person_id: str) -> FacewardError:
    return FacewardError(
        Reason.NOT_THIS_PERSON,
        f"This face is unlike the other photos of {person_id!r}. If it is the same person, "
        "an admin can override the check.",
    )


def _squared_distances(a: Vectors, b: Vectors) -> NDArray[np.float64]:
    x, y = a.astype(np.float64), b.astype(np.float64)
    squares: NDArray[np.float64] = x @ (-2 * y.T)
    squares += np.vecdot(x, x)[:, None]
    squares += np.vecdot(y, y)
    return squares


def _earlier_within(photos: Vectors, reach: float) -> dict[int, list[tuple[int, float]]]:
    """For each row that has any, the earlier rows within reach and their distances."""
    pairs: dict[int, list[tuple[int, float]]] = {}
    for start in range(0, len(photos), _BLOCK):
        squares = _squared_distances(photos[start : start + _BLOCK], photos[: start + _BLOCK])
        for place in np.flatnonzero(squares <= reach**2).tolist():
            row, other = divmod(place, squares.shape[1])
            if other < start + row:
                distance = max(float(squares[row, other]), 0.0) ** 0.5
                pairs.setdefault(start + row, []).append((other, distance))
    return pairs


def _belonging(anchors: Vectors, photos: Vectors, reach: float) -> NDArray[np.bool_]:
    """Which photos are linked, directly or through each other, to the person's known ones.

    A new person has none. The photo with the most links stands in, so that a wrong photo that
    happens to come first does not shut out the right ones.
    """
    linked = _squared_distances(photos, photos) <= reach**2
    if len(anchors):
        belongs = (_squared_distances(anchors, photos) <= reach**2).any(axis=0)
    else:
        belongs = linked[linked.sum(axis=1).argmax()]
    while ((grown := belongs | linked[belongs].any(axis=0)) != belongs).any():
        belongs = grown
    return np.asarray(belongs)
