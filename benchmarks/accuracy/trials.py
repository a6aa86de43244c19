"""Draws of the open-set protocol, decided in process by the gallery that the server uses."""

import functools
import math
import random
from dataclasses import dataclass, field, replace

import numpy as np

from faceward.app.synthesis.synthesiser import DEFAULT_LAMBDA
from faceward.evaluation.protocol import Protocol, deal
from faceward.evaluation.share import share
from faceward.evaluation.trial import count
from faceward.gallery.enrolling import enroll
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Decision, Rates, Scores, Verdict
from faceward.gallery.visit import Visit
from faceward.scoring.values import Probe
from tools.testbed.made_up import screened

VISITOR_PICTURES = 4


@dataclass
class Count:
    """How often something happened, and on which pictures it could have."""

    events: int = 0
    tries: list = field(default_factory=list)

    def add(self, tries, events):
        self.events += events
        self.tries += tries

    def note(self, photo, happened):
        self.add([photo], bool(happened))

    @property
    def rate(self):
        return self.events / len(self.tries)

    def __str__(self):
        found = share(self.events, self.tries)
        digits = 1 if found.high >= 0.03 else 2 if found.high >= 0.0005 else 4
        rate, low, high = (f"{100 * x:.{digits}f}" for x in (self.rate, found.low, found.high))
        return f"{rate}% ({low}–{high})"


@dataclass
class Errors:
    admitted: Count = field(default_factory=Count)
    missed: Count = field(default_factory=Count)

    def note(self, draw, verdicts):
        """A picture without a verdict was refused."""
        tally = count(draw, verdicts)
        self.missed.add(draw.probes, len(draw.probes) - tally.matched)
        self.admitted.add(draw.strangers, tally.admitted)
        return self


def verdict_for(person_id):
    """For a decision that was not a gallery's, and of which only the person is known."""
    decision = Decision.MATCH if person_id else Decision.NO_MATCH
    return Verdict(decision, Scores(person_id, *[math.nan] * 4))


def draws(faces, photos, people=None, times=1, *, in_order=True, most_strangers=None):
    """Without `people`, everyone who has a picture to spare is enrolled."""
    people = people or sum(len(pictures) > photos for pictures in faces.people.values())
    protocol = Protocol(photos, people, len(faces.people) - people, times, 0, in_order)
    dice = random.Random(0)
    return [
        replace(draw, strangers=dice.sample(draw.strangers, most_strangers))
        if most_strangers
        else draw
        for draw in deal(faces.people, protocol)
    ]


def enrolled(faces, draw, refused=None, rule=None, rates=None):
    """A gallery of the draw's people. `refused` counts the photos that the guards refuse."""
    gallery = Gallery(faces.dimension, rule or faces.rule, rates or Rates())
    taken = {i: [p for p in own if p in faces.enroll] for i, own in draw.enrolled.items()}
    offered = {i: np.array([faces.enroll[p] for p in own]) for i, own in taken.items() if own}
    for person_id, refusals in enroll(gallery, offered).items():
        if refused:
            refused.add(taken[person_id], sum(map(bool, refusals)))
    return gallery


def augment(gallery, draw):
    """Stores Algorithm 1's points for everyone. Algorithm 2's faces are never stored."""
    known = [(i, gallery.template(i)) for i in draw.enrolled if i in gallery]
    gallery.put((i, replace(template, lambdas=(DEFAULT_LAMBDA,))) for i, template in known)
    gallery.recalibrate()


def usable(faces, draw):
    return [photo for photo in (*draw.probes, *draw.strangers) if photo in faces.door]


def door(faces, draw, gallery):
    return {photo: gallery.identify(Probe(faces.door[photo])) for photo in usable(faces, draw)}


def identify(faces, dealt):
    """The errors, those after Augment, and the rightful photos that the guards refused."""
    plain, augmented, refused = Errors(), Errors(), Count()
    for draw in dealt:
        gallery = enrolled(faces, draw, refused)
        plain.note(draw, door(faces, draw, gallery))
        points = gallery.points
        augment(gallery, draw)
        if gallery.points > points:
            augmented.note(draw, door(faces, draw, gallery))
    return plain, augmented if augmented.missed.tries else None, refused


def verify(faces, dealt, claims):
    """Each stranger claims to be `claims` of the enrolled people."""
    errors, dice = Errors(), random.Random(0)
    for draw in dealt:
        gallery = enrolled(faces, draw)

        def passes(photo, claim, gallery=gallery):
            return photo in faces.door and gallery.verify(claim, Probe(faces.door[photo])).person_id

        for photo in draw.probes:
            errors.missed.note(photo, not passes(photo, photo.person_id))
        for photo in draw.strangers:
            for claim in dice.sample(list(draw.enrolled), claims):
                errors.admitted.note((photo, claim), passes(photo, claim))
    return errors


def visits(faces, dealt, frames, repeats=1):
    """A visit shows `frames` different pictures of one person, each `repeats` times running."""
    errors = Errors()
    for draw, gallery in dealt:
        shown = {}
        for photo in [*draw.probes, *draw.strangers]:
            shown.setdefault(photo.person_id, []).append(photo)
        for person_id, photos in shown.items():
            if len(photos) < VISITOR_PICTURES:
                continue
            visit = Visit(gallery)
            for photo in photos[:frames]:
                for _ in range(repeats if photo in faces.door else 0):
                    visit.add(Probe(faces.door[photo]))
            matched = visit.close().person_id
            if person_id in draw.enrolled:
                errors.missed.note(person_id, matched != person_id)
            else:
                errors.admitted.note(person_id, matched)
    return errors


def guards(faces, dealt):
    """How many faces are caught when offered under a new ID, and when added to another person."""
    twice, foreign, dice = Count(), Count(), random.Random(0)
    for draw in dealt:
        gallery = enrolled(faces, draw)
        for photos, caught in ((draw.probes, twice), (draw.strangers, foreign)):
            for photo in (photo for photo in photos if photo in faces.enroll):
                person_id = "newcomer" if caught is twice else dice.choice(list(draw.enrolled))
                [[refusal]] = screened(gallery, (person_id, [faces.enroll[photo]]))
                caught.note(photo, refusal)
    return twice, foreign


def scored(faces, gallery):
    """Faceward's nearest person and output for a picture, whatever the interval."""

    @functools.cache
    def score(photo):
        scores = gallery.identify(Probe(faces.door[photo])).scores
        return scores.candidate, scores.output

    return score


def best_cosine(faces, draw):
    """The same from the best cosine over the enrolled photos, which is what the peers use."""
    photos = [p for pictures in draw.enrolled.values() for p in pictures if p in faces.enroll]
    rows = np.array([faces.enroll[photo] for photo in photos])

    @functools.cache
    def score(photo):
        cosines = rows @ faces.door[photo]
        return photos[cosines.argmax()].person_id, cosines.max()

    return score


def at_threshold(faces, draw, score, threshold):
    scores = {photo: score(photo) for photo in usable(faces, draw)}
    matched = {photo: verdict_for(i) for photo, (i, value) in scores.items() if value > threshold}
    return Errors().note(draw, matched)


def at_rate(faces, draw, score, rate):
    """At the lowest threshold that admits no more than this share of the draw's strangers."""
    values = sorted(score(photo)[1] for photo in draw.strangers if photo in faces.door)
    return at_threshold(faces, draw, score, values[-1 - int(rate * len(draw.strangers))])
