"""Who is enrolled, who comes back and who is a stranger, in each seeded draw."""

import math
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from faceward import limits
from faceward.errors import FacewardError, Reason, invalid

MOST_DRAWS = 1_000
_USUAL_PHOTOS = 5
_USUAL_STRANGER_SHARE = 0.25
_USUAL_DRAWS = 20
_PEOPLE_FOR_ONE_DRAW = 200


@dataclass(frozen=True, slots=True, order=True)
class Photo:
    person_id: str
    path: Path


People = Mapping[str, Sequence[Photo]]


@dataclass(frozen=True, slots=True)
class ProtocolOverrides:
    """What the user has fixed. None leaves the choice to `choose`."""

    photos: int | None = None
    stranger_share: float | None = None
    draws: int | None = None
    seed: int = 0
    in_order: bool = False


@dataclass(frozen=True, slots=True)
class Protocol:
    photos: int  # enrolled for each person
    enrolled_people: int
    stranger_people: int
    draws: int
    seed: int
    in_order: bool  # each person enrolls their first photos, not random ones


@dataclass(frozen=True, slots=True)
class Draw:
    enrolled: People
    probes: Sequence[Photo]  # the enrolled people's other photos
    strangers: Sequence[Photo]


def choose(people: People, overrides: ProtocolOverrides, least_enrolled: int = 1) -> Protocol:
    """Anyone without a photo to spare is a stranger, and more are held out to reach the share."""
    _check(overrides)
    counts = [len(photos) for photos in people.values()]
    several = [count for count in counts if count > 1] or [2]
    if max(counts, default=0) == 1:
        raise FacewardError(
            Reason.GALLERY_TOO_SMALL,
            "An evaluation needs several photos of each person: some to enroll, and others to try "
            "at the door. Nobody here has 2 different photos. Give each person a subfolder.",
        )
    photos = overrides.photos or min(_USUAL_PHOTOS, statistics.median_low(several) // 2)
    eligible = sum(count > photos for count in counts)
    share = _USUAL_STRANGER_SHARE if overrides.stranger_share is None else overrides.stranger_share
    enrolled = min(eligible, len(people) - math.ceil(round(share * len(people), 6)))
    if overrides.stranger_share is None:  # a small folder needs its people more as enrolled ones
        enrolled = max(enrolled, min(eligible, least_enrolled, len(people) - 1))
    if enrolled < least_enrolled:
        raise FacewardError(
            Reason.GALLERY_TOO_SMALL,
            f"This space must enroll at least {least_enrolled}, with others left as strangers, and "
            f"each enrolled person needs {photos + 1} different photos or more, so that one is "
            f"left to try. People found: {len(people)}; with that many photos: {eligible}; "
            f"left to enroll: {enrolled}. Give each person a subfolder.",
        )
    settled = overrides.in_order and enrolled == eligible  # every draw would be the same
    draws = overrides.draws or (
        1 if settled or len(people) >= _PEOPLE_FOR_ONE_DRAW else _USUAL_DRAWS
    )
    return Protocol(
        photos, enrolled, len(people) - enrolled, draws, overrides.seed, overrides.in_order
    )


def deal(people: People, protocol: Protocol) -> list[Draw]:
    dice, k = random.Random(protocol.seed), protocol.photos
    ids = sorted(people)
    eligible = [person_id for person_id in ids if len(people[person_id]) > k]
    draws = []
    for _ in range(protocol.draws):
        chosen = {
            i: people[i] if protocol.in_order else dice.sample(people[i], len(people[i]))
            for i in sorted(dice.sample(eligible, protocol.enrolled_people))
        }
        draws.append(
            Draw(
                enrolled={person_id: photos[:k] for person_id, photos in chosen.items()},
                probes=[photo for photos in chosen.values() for photo in photos[k:]],
                strangers=[photo for i in ids if i not in chosen for photo in people[i]],
            )
        )
    return draws


def _check(overrides: ProtocolOverrides) -> None:
    if overrides.photos is not None and not 1 <= overrides.photos <= limits.PHOTOS_PER_PERSON:
        raise invalid(f"The photos enrolled must be from 1 to {limits.PHOTOS_PER_PERSON}.")
    if overrides.draws is not None and not 1 <= overrides.draws <= MOST_DRAWS:
        raise invalid(f"The draws must be from 1 to {MOST_DRAWS:,}.")
    if overrides.stranger_share is not None and not 0 <= overrides.stranger_share < 1:
        raise invalid("The strangers' share must be at least 0 and below 1, such as 0.25.")
