"""The enrollment guards: a banned face, one face under two IDs, and two faces under one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vectors
from faceward.errors import FacewardError, Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.owners import OwnerSearch, squared_distances

# A face is refused whole if one in so many of its photos is. Each photo is another chance for a
# rightful newcomer to resemble someone.
_ONE_IN = 3

Answers: TypeAlias = list[FacewardError | None]
"""For each photo of a candidate: None, or why it is refused."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """Photos that are offered for one ID."""

    person_id: str
    vectors: Vectors
    lengths: Sequence[float] = ()  # of the probes, which only a fitted space needs
    may_resemble: Callable[[str], bool] | None = None  # who is known to be someone else
    one_person: bool = False  # the photos are known to show this person, and nobody else
    replacing: bool = False  # the person's stored photos may be of someone else


def screen(
    gallery: Gallery,
    candidates: Sequence[Candidate],
    shut_out: Collection[str] = (),
    dry_run_gallery: Gallery | None = None,
) -> list[Answers]:
    """Refuses every photo that a door would match to someone else, or that is not this person's.

    The candidates are judged as if they came one after the other. Those who are banned or
    `shut_out` are recognised more readily than a door would. `dry_run_gallery` holds those whom a
    dry run would have stored so far.

    The caller keeps other enrollments out meanwhile; people may be removed.
    """
    counts = [len(candidate.vectors) for candidate in candidates]
    if not any(counts):
        return [[] for _ in candidates]
    photos = np.concatenate([candidate.vectors for candidate in candidates])
    search = OwnerSearch(gallery, dry_run_gallery, shut_out, photos, counts)
    search.search([candidate.person_id for candidate in candidates])
    answers, start = [], 0
    for candidate, count in zip(candidates, counts, strict=True):
        search.catch_up()
        refusals = _refusals(search, candidate, start)
        search.let_in(candidate.person_id, [start + i for i in range(count) if i not in refusals])
        answers.append([refusals.get(i) for i in range(count)])
        start += count
    return answers


def _refusals(
    search: OwnerSearch, candidate: Candidate, first_row: int
) -> dict[int, FacewardError]:
    """By the photo's place among the candidate's."""
    person_id, vectors, count = candidate.person_id, candidate.vectors, len(candidate.vectors)
    owners: dict[int, str] = {}
    for i, length in enumerate(candidate.lengths or [1.0] * count):
        for owner in search.owners(first_row + i, length, person_id, count):
            if candidate.may_resemble and candidate.may_resemble(owner):
                continue
            if (
                owner in search.banned
            ):  # All are refused, or the others would let the same person in.
                return dict.fromkeys(range(count), _banned(owner))
            owners.setdefault(i, owner)
    own = None if candidate.replacing else search.template(person_id)
    reach = search.guards.other_beyond
    if owners and own is None:
        # Else the one poor photo that slips through would enroll the face a second time.
        for i, owner in (matched := owners.copy()).items():
            alike = candidate.one_person | _belonging(vectors[i : i + 1], vectors, reach)
            face = list(compress(range(count), alike))
            if owner in search.shut_out or len(face) <= _ONE_IN * len(matched.keys() & face):
                owners = dict.fromkeys(face, owner) | owners
    refusals = {i: _already_enrolled(owner, bool(own)) for i, owner in owners.items()}
    left = [i for i in range(count) if i not in refusals]
    if left and not candidate.one_person and (own or len(left) > 1):
        belongs = _belonging(own.enrolled if own else vectors[:0], vectors[left], reach)
        refusals |= dict.fromkeys(compress(left, ~belongs), _not_this_person(person_id, bool(own)))
    return refusals


def _banned(owner: str) -> FacewardError:
    return FacewardError(
        Reason.BANNED,
        f"This face is that of {owner!r}, who is banned. Only an officer or an admin can lift "
        "a ban.",
        other_person_id=owner,
    )


def _already_enrolled(owner: str, enrolled: bool) -> FacewardError:
    remedy = (
        "If photos were swapped, an admin can correct them with `faceward person add --replace`."
        if enrolled
        else "If their ID has changed, use `faceward person rename`."
    )
    return FacewardError(
        Reason.ALREADY_ENROLLED,
        f"This face is already enrolled as {owner!r}. {remedy} If these are two people, such as "
        "twins, an admin can override the check.",
        other_person_id=owner,
    )


def _not_this_person(person_id: str, enrolled: bool) -> FacewardError:
    message = (
        f"This face is unlike the other photos of {person_id!r}. If it is the same person, "
        "an admin can override the check."
    )
    if enrolled:
        message += " If those are wrong, an admin can use `faceward person add --replace`."
    return FacewardError(Reason.NOT_THIS_PERSON, message)


def _belonging(anchors: Vectors, photos: Vectors, reach: float) -> NDArray[np.bool_]:
    """Which photos are linked, directly or through each other, to the person's known ones.

    A new person has none. The photo with the most links stands in, so that a wrong photo that
    happens to come first does not shut out the right ones.
    """
    linked = squared_distances(photos, photos) <= reach**2
    if len(anchors):
        belongs = (squared_distances(anchors, photos) <= reach**2).any(axis=0)
    else:
        belongs = linked[linked.sum(axis=1).argmax()]
    while ((grown := belongs | linked[belongs].any(axis=0)) != belongs).any():
        belongs = grown
    return np.asarray(belongs)
