"""The demo's round in one space: enroll, augment and identify, all through the client."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from faceward.client import Applicant, Client
from faceward.errors import FacewardError, Reason
from faceward.v1.synthesis_pb2 import AugmentResponse

PHOTOS = 5
_STRIP = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # the λ values of the paper's Fig. 4


@dataclass(frozen=True, slots=True)
class Counts:
    people_enrolled: int
    photos_enrolled: int
    points_stored: int
    morphs_accepted: int
    morphs_rejected: int
    unseen_photos: int
    identified: int
    mistaken: int
    stranger_photos: int
    strangers_admitted: int


@dataclass(frozen=True, slots=True)
class Round:
    counts: Counts
    strips: list[tuple[str, AugmentResponse]]  # a title and the faces


def play(client: Client, space: str, people: Mapping[str, Sequence[Path]], shown: int) -> Round:
    """People with photos to spare enroll their first five, and the rest are strangers.

    The strips are of the `shown`-th person enrolled, counting round. Algorithm 2 has a strip for
    an accepted pair and one for a rejected pair, which may be of other people.
    """
    known = {person: photos for person, photos in people.items() if len(photos) > PHOTOS}
    client.create_collection(space=space)
    outcomes = list(client.enroll_many(Applicant(i, known[i][:PHOTOS]) for i in known))
    enrolled = [outcome.person_id for outcome in outcomes if not outcome.reason]
    if not enrolled:
        message = f"Nobody could be enrolled. Each person needs over {PHOTOS} photos of their face."
        raise FacewardError(Reason.GALLERY_TOO_SMALL, message)
    client.wait_until_settled()
    points = [face for person in enrolled for face in client.augment(person, store=True).faces]
    morphs = {person: face for person in enrolled for face in client.augment(person, 2).faces}
    client.wait_until_settled()

    unseen = [(i, client.identify(photo).person_id) for i in known for photo in known[i][PHOTOS:]]
    strangers = [client.identify(photo) for i in people if i not in known for photo in people[i]]
    counts = Counts(
        people_enrolled=len(enrolled),
        photos_enrolled=sum(person.photo_count for person in client.list_people()),
        points_stored=len(points),
        morphs_accepted=sum(face.accepted for face in morphs.values()),
        morphs_rejected=sum(not face.accepted for face in morphs.values()),
        unseen_photos=len(unseen),
        identified=sum(answer == person for person, answer in unseen),
        mistaken=sum(answer not in (person, None) for person, answer in unseen),
        stranger_photos=len(strangers),
        strangers_admitted=sum(map(bool, strangers)),
    )
    person = enrolled[shown % len(enrolled)]
    pairs = {}
    for accepted, verdict in ((True, "an accepted"), (False, "a rejected")):
        examples = [i for i in (person, *morphs) if i in morphs and morphs[i].accepted == accepted]
        if examples:
            title = f"Algorithm 2, towards the nearest other person: {verdict} pair"
            pairs[title] = client.augment(examples[0], 2, _STRIP)
    strips = {
        "Algorithm 1, between two photos of one person": client.augment(person, 1, _STRIP),
        **pairs,
        "the path to an unseen photo": client.path_to_probe(person, known[person][PHOTOS], steps=6),
        "pseudo-rotations": client.rotate(
            person, yaw=(-30, -15, 15, 30), pitch=(-15, 15), roll=(-10, 10)
        ),
    }
    return Round(counts, [(f"{space}: {title}", faces) for title, faces in strips.items()])
