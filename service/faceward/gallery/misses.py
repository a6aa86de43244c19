"""How often enrolled people would be missed at each stranger rate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from faceward.arrays import Vector
from faceward.gallery.gallery import Gallery
from faceward.scoring.templates import make_template
from faceward.scoring.values import Guards, Probe

_PHOTOS_A_PERSON = 4  # so that nobody with many photos decides the estimate
_COPY_WITHIN = Guards().same_within


class Misses(NamedTuple):
    tries: int
    people: int
    by_rate: dict[float, int]


def enrolled_photos(gallery: Gallery) -> Iterator[tuple[str, Vector]]:
    """Some photos of each sampled person who has several."""
    for person_id in gallery.sample:
        if (template := gallery.template(person_id)) and len(template.vectors) > 1:
            yield from ((person_id, photo) for photo in template.enrolled[:_PHOTOS_A_PERSON])


def count(gallery: Gallery, faces: Iterable[tuple[str, Vector]], rates: Sequence[float]) -> Misses:
    """Tries each face against its person's photos, less that face if it is one of them."""
    impostors, outputs, people = gallery.impostors(), [], set()
    for person_id, face in faces:
        if (template := gallery.template(person_id)) is None:
            continue
        others = template.vectors[np.linalg.norm(template.vectors - face, axis=1) > _COPY_WITHIN]
        if len(others):
            rest = make_template(gallery.rule, others)
            outputs.append(impostors.output(Probe(face), person_id, rest))
            people.add(person_id)
    thresholds = {rate: gallery.threshold_at(rate) for rate in rates}
    missed = {rate: sum(each < bar for each in outputs) for rate, bar in thresholds.items()}
    return Misses(len(outputs), len(people), missed)
