"""Enrolling into a gallery in memory, through the guards that the service applies."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from faceward.arrays import Vectors
from faceward.errors import FacewardError
from faceward.gallery.gallery import Gallery
from faceward.scoring.rule import Rule
from faceward.scoring.templates import make_template
from faceward.scoring.values import Template

_PEOPLE_AT_A_TIME = 64  # the guards learn from those already enrolled


def with_photos(rule: Rule, template: Template | None, vectors: Vectors) -> Template:
    """A person's template once these photos have joined it."""
    if template is None:
        return make_template(rule, vectors)
    return make_template(
        rule, np.concatenate([template.vectors, vectors]), template.lambdas, template.learnt
    )


def enroll(
    gallery: Gallery, people: Mapping[str, Vectors]
) -> dict[str, list[FacewardError | None]]:
    """Adds the photos that pass. Returns for each photo None, or why the guards refused it."""
    refusals: dict[str, list[FacewardError | None]] = {}
    remaining = iter(people.items())
    while batch := list(islice(remaining, _PEOPLE_AT_A_TIME)):
        templates = []
        for (person_id, vectors), answers in zip(batch, gallery.screen(batch), strict=True):
            refusals[person_id] = answers
            if len(passed := vectors[[answer is None for answer in answers]]):
                template = with_photos(gallery.rule, gallery.template(person_id), passed)
                templates.append((person_id, template))
        gallery.put(templates)
    gallery.recalibrate()
    return refusals
