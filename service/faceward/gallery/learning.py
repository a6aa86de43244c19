"""Which of a door's frames join a person's photos. The service and `evaluate` both ask here."""

from typing import NamedTuple

import numpy as np

from faceward.arrays import Vectors
from faceward.gallery.gallery import Gallery
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe, Template

MOST_LEARNT = 8
"""The most learnt photos that a person keeps."""

_FAR_INSIDE = 0.05  # as a share of the acceptance interval's width
_CLEAR_OF_OTHERS = 0.15  # by which the person's output must exceed the runner-up's
_SAME_VIEW = 0.9  # a frame with this cosine to one of the person's photos adds nothing
_ADDS_MORE = 0.05  # than the photo that it replaces, so that the photos settle


class LearntTemplate(NamedTuple):
    """A template whose last row is the new frame."""

    template: Template
    dropped_row: int | None  # the learnt photo that made room, as a row of the old template


def learn(gallery: Gallery, person_id: str, probe: Probe) -> bool:
    """Lets a gallery in memory learn a frame, as the service would. Says whether it did."""
    if change := change_for(gallery, person_id, probe):
        gallery.put([(person_id, change.template)])
    return change is not None


def change_for(gallery: Gallery, person_id: str, probe: Probe) -> LearntTemplate | None:
    """The person's template with this frame in it, if the frame is safe and adds something.

    The caller vouches that the frame is live, and that its pixels are good enough to enroll.
    """
    template = gallery.template(person_id)
    if template is None or (template.vectors @ probe.vector).max() > _SAME_VIEW:
        return None
    vectors = np.concatenate([template.vectors, probe.vector[None]])
    is_learnt = [row in template.learnt for row in range(len(template.vectors))] + [True]
    dropped = None
    if len(template.learnt) >= MOST_LEARNT:
        if (dropped := _least_useful(vectors, template.learnt)) is None:
            return None
        vectors = np.delete(vectors, dropped, axis=0)
        del is_learnt[dropped]
    if not _is_safe(gallery, person_id, probe, template):
        return None
    learnt = np.flatnonzero(is_learnt).tolist()
    return LearntTemplate(make_template(gallery.rule, vectors, template.lambdas, learnt), dropped)


def _least_useful(vectors: Vectors, learnt: tuple[int, ...]) -> int | None:
    """The learnt row that is most like another, if the last row adds clearly more than it."""
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -1)
    likeness = cosines[:, :-1].max(axis=1)
    row = max(learnt, key=lambda row: likeness[row])
    return row if likeness[-1] < likeness[row] - _ADDS_MORE else None


def _is_safe(gallery: Gallery, person_id: str, probe: Probe, template: Template) -> bool:
    verdict = gallery.identify(probe)
    if verdict.person_id != person_id or verdict.scores is None:
        return False
    output, threshold = verdict.scores.output, verdict.scores.threshold
    if output < threshold + _FAR_INSIDE * (1 - threshold) or gallery.rule.quality_refusal(probe):
        return False
    # It must match without the learnt photos too, so that one cannot vouch for the next.
    if gallery.output(probe, person_id, make_template(gallery.rule, template.enrolled)) < threshold:
        return False
    rival = gallery.runner_up(probe, person_id)
    return rival is None or rival.output < min(threshold, output - _CLEAR_OF_OTHERS)
