"""One draw: enroll through the guards, then bring everyone to the door."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from faceward.app.synthesis.synthesiser import DEFAULT_LAMBDA
from faceward.errors import FacewardError
from faceward.evaluation.acquisition import Acquired, Placed
from faceward.evaluation.protocol import Draw, Photo
from faceward.gallery.enrolling import enroll
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Calibration, Decision, Rates, Verdict
from faceward.methods.sdf import in_half_unit_band, sdf_filter
from faceward.methods.synthesis import distances_to
from faceward.scoring.values import Probe, Template

OTHER_RATES = (1e-4, 1e-3, 1e-2, 5e-2)
"""Stranger rates that are tried beside the one asked for."""


@dataclass(frozen=True, slots=True)
class Tally:
    """What one way of deciding did, in counts of tries."""

    nearest_right: int = 0
    matched: int = 0
    mistaken: int = 0  # an enrolled person matched as another
    ambiguous: int = 0  # of enrolled people's tries
    admitted: int = 0  # strangers


@dataclass(frozen=True, slots=True)
class Attempt:
    """One usable photo at the door, under the settings asked for."""

    photo: Photo
    stranger: bool
    decision: Decision
    nearest: Photo  # the enrolled photo that it is most like
    output: float
    threshold: float


@dataclass(frozen=True, slots=True)
class Trial:
    probes: int  # tries by enrolled people, refused photos included
    strangers: int
    attempts: list[Attempt]
    tally: Tally
    augmented: Tally
    literal_band: Tally
    by_rate: dict[float, Tally]
    guarded: dict[Photo, FacewardError]
    calibration: Calibration


def run_trial(acquired: Acquired, draw: Draw, rate: float) -> Trial:
    placed = acquired.place(draw)
    gallery = Gallery(placed.dimension, placed.rule, Rates(stranger=rate))
    templates, rows, guarded = enroll_draw(gallery, draw, placed)
    calibration = gallery.calibration

    def at_door(decide: Callable[[Probe], Verdict]) -> dict[Photo, Verdict]:
        return {photo: decide(probe) for photo, probe in placed.probes.items()}

    def tally_at(other: float) -> Tally:
        return count(draw, at_door(lambda probe: gallery.identify_at(probe, other)))

    verdicts = at_door(gallery.identify)
    tally = count(draw, verdicts)
    by_rate = {other: tally if other == rate else tally_at(other) for other in OTHER_RATES}
    attempts = []
    for photo, verdict in verdicts.items():
        if scores := verdict.scores:
            vectors = templates[scores.candidate].vectors
            row = int(distances_to(vectors, placed.probes[photo].vector).argmin())
            stranger, nearest = photo.person_id not in draw.enrolled, rows[scores.candidate][row]
            attempts.append(
                Attempt(photo, stranger, verdict.decision, nearest, scores.output, scores.threshold)
            )
    literal_band = count(draw, _by_literal_band(verdicts, templates, placed.probes))
    gallery.put((i, replace(t, lambdas=(DEFAULT_LAMBDA,))) for i, t in templates.items())
    gallery.recalibrate()
    return Trial(
        probes=len(draw.probes),
        strangers=len(draw.strangers),
        attempts=attempts,
        tally=tally,
        augmented=count(draw, at_door(gallery.identify)),
        literal_band=literal_band,
        by_rate=by_rate | {rate: tally},
        guarded=guarded,
        calibration=calibration,
    )


def enroll_draw(
    gallery: Gallery, draw: Draw, placed: Placed
) -> tuple[dict[str, Template], dict[str, list[Photo]], dict[Photo, FacewardError]]:
    """Each person's template, the photo in each of its rows, and what the guards refused."""
    usable = {
        i: [p for p in photos if p in placed.enrolling] for i, photos in draw.enrolled.items()
    }
    probes = {i: [placed.enrolling[p] for p in ps] for i, ps in usable.items() if ps}
    offered = {i: np.array([probe.vector for probe in own]) for i, own in probes.items()}
    lengths = {i: [probe.length for probe in own] for i, own in probes.items()}
    guarded = {
        photo: refusal
        for person_id, refusals in enroll(gallery, offered, lengths).items()
        for photo, refusal in zip(usable[person_id], refusals, strict=True)
        if refusal
    }
    templates = {i: template for i in offered if (template := gallery.template(i))}
    rows = {i: [photo for photo in usable[i] if photo not in guarded] for i in templates}
    return templates, rows, guarded


def _by_literal_band(
    verdicts: Mapping[Photo, Verdict],
    templates: Mapping[str, Template],
    probes: Mapping[Photo, Probe],
) -> dict[Photo, Verdict]:
    """The same nearest person, judged by the paper's plain filter and its fixed ±½."""
    filters = {person_id: sdf_filter(template.vectors) for person_id, template in templates.items()}
    literal = {}
    for photo, verdict in verdicts.items():
        if scores := verdict.scores:
            accepted = in_half_unit_band(float(filters[scores.candidate] @ probes[photo].vector))
            literal[photo] = Verdict(Decision.MATCH if accepted else Decision.NO_MATCH, scores)
    return literal


def count(draw: Draw, verdicts: Mapping[Photo, Verdict]) -> Tally:
    """A photo without a verdict was refused, and so is neither matched nor admitted."""
    own = [(photo.person_id, verdicts[photo]) for photo in draw.probes if photo in verdicts]
    strangers = [verdicts[photo] for photo in draw.strangers if photo in verdicts]
    return Tally(
        nearest_right=sum(v.scores is not None and v.scores.candidate == i for i, v in own),
        matched=sum(v.person_id == i for i, v in own),
        mistaken=sum(v.person_id not in (i, None) for i, v in own),
        ambiguous=sum(v.decision is Decision.AMBIGUOUS for _, v in own),
        admitted=sum(v.decision is Decision.MATCH for v in strangers),
    )
