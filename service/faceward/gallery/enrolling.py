"""Enrolling into a gallery in memory, through the guards that the service applies."""

from collections.abc import Mapping, Sequence
from itertools import islice

from faceward.arrays import Vectors
from faceward.errors import FacewardError
from faceward.gallery.gallery import Gallery
from faceward.gallery.guards import Candidate, screen
from faceward.scoring.templates import with_photos

_PEOPLE_AT_A_TIME = 64  # the guards learn from those already enrolled


def enroll(
    gallery: Gallery,
    people: Mapping[str, Vectors],
    lengths: Mapping[str, Sequence[float]] | None = None,
) -> dict[str, list[FacewardError | None]]:
    """Adds the photos that pass. Returns for each photo None, or why the guards refused it.

    `lengths` has those of each person's probes, which a fitted space needs.
    """
    refusals: dict[str, list[FacewardError | None]] = {}
    remaining = iter(people.items())
    while batch := list(islice(remaining, _PEOPLE_AT_A_TIME)):
        templates = []
        candidates = [Candidate(i, rows, lengths[i] if lengths else ()) for i, rows in batch]
        screened = screen(gallery, candidates)
        for (person_id, vectors), answers in zip(batch, screened, strict=True):
            refusals[person_id] = answers
            if len(passed := vectors[[answer is None for answer in answers]]):
                template = with_photos(gallery.rule, gallery.template(person_id), passed)
                templates.append((person_id, template))
        gallery.put(templates)
    gallery.recalibrate()
    return refusals
