"""Draws of the open-set protocol, decided in process by the gallery that the server uses."""

import random
from dataclasses import dataclass, field, replace

import numpy as np

from faceward.app.synthesis.synthesiser import DEFAULT_LAMBDA
from faceward.evaluation.protocol import Protocol, deal
from faceward.evaluation.report import share
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Rates
from faceward.gallery.visit import Visit
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from tools.testbed.made_up import SFACE_RULE

VISITOR_PICTURES = 4


@dataclass
class Count:
    """How often something happened, and on which pictures it could have."""

    events: int = 0
    tries: list = field(default_factory=list)

    def note(self, photo, happened):
        self.events += bool(happened)
        self.tries.append(photo)

    @property
    def rate(self):
        return self.events / len(self.tries)

    def __str__(self):
        found = share(self.events, self.tries)
        digits = 1 if found.high >= 0.03 else 2 if found.high >= 0.0005 else 4
        rate, low, high = (f"{100 * x:.{digits}f}" for x in (self.rate, found.low, found.high))
        return f"{rate}% ({low}–{high})"


@dataclass
class Outcome:
    admitted: Count = field(default_factory=Count)
    missed: Count = field(default_factory=Count)

    def note(self, draw, who):
        """`who` gives the person that a picture is matched as, or None."""
        for photo in draw.probes:
            self.missed.note(photo, who(photo) != photo.person_id)
        for photo in draw.strangers:
            self.admitted.note(photo, who(photo) is not None)


def draws(faces, photos, people=None, count=1, *, in_order=True, most_strangers=None):
    """Without `people`, everyone who has a picture to spare is enrolled."""
    people = people or sum(len(pictures) > photos for pictures in faces.people.values())
    protocol = Protocol(photos, people, len(faces.people) - people, count, 0, in_order)
    dice = random.Random(0)
    return [
        replace(draw, strangers=dice.sample(draw.strangers, most_strangers))
        if most_strangers
        else draw
        for draw in deal(faces.people, protocol)
    ]


def enrolled(faces, draw, refused=None, rule=None, rates=None):
    """One person after another through the guards, whose refusals `refused` counts."""
    gallery = Gallery(128, rule or SFACE_RULE, rates or Rates())
    for person_id, photos in draw.enrolled.items():
        if not (usable := [photo for photo in photos if photo in faces.enroll]):
            continue
        vectors = np.array([faces.enroll[photo] for photo in usable])
        passed = [refusal is None for refusal in gallery.screen([(person_id, vectors)])[0]]
        for photo, accepted in zip(usable, passed, strict=True) if refused else ():
            refused.note(photo, not accepted)
        if any(passed):
            gallery.put([(person_id, make_template(gallery.rule, vectors[passed]))])
    gallery.recalibrate()
    return gallery


def augment(gallery, draw):
    """Stores Algorithm 1's points for everyone. Algorithm 2's faces are never stored."""
    known = [(i, gallery.template(i)) for i in draw.enrolled if i in gallery]
    gallery.put((i, replace(template, lambdas=(DEFAULT_LAMBDA,))) for i, template in known)
    gallery.recalibrate()


def door(faces, gallery):
    return lambda photo: (
        gallery.identify(Probe(faces.door[photo])).person_id if photo in faces.door else None
    )


def identify(faces, dealt):
    """The outcome, the outcome after Augment, and the rightful photos that the guards refused."""
    plain, augmented, refused = Outcome(), Outcome(), Count()
    for draw in dealt:
        gallery = enrolled(faces, draw, refused)
        plain.note(draw, door(faces, gallery))
        points = gallery.points
        augment(gallery, draw)
        if gallery.points > points:
            augmented.note(draw, door(faces, gallery))
    return plain, augmented if augmented.missed.tries else None, refused


def verify(faces, dealt, claims):
    """Each stranger claims to be `claims` of the enrolled people."""
    outcome, dice = Outcome(), random.Random(0)
    for draw in dealt:
        gallery = enrolled(faces, draw)

        def passes(photo, claim, gallery=gallery):
            return photo in faces.door and gallery.verify(claim, Probe(faces.door[photo])).person_id

        for photo in draw.probes:
            outcome.missed.note(photo, not passes(photo, photo.person_id))
        for photo in draw.strangers:
            for claim in dice.sample(list(draw.enrolled), claims):
                outcome.admitted.note((photo, claim), passes(photo, claim))
    return outcome


def visits(faces, dealt, frames, repeats=1):
    """A visit shows `frames` different pictures of one person, each `repeats` times running."""
    outcome = Outcome()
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
                outcome.missed.note(person_id, matched != person_id)
            else:
                outcome.admitted.note(person_id, matched)
    return outcome


def guards(faces, dealt):
    """How many faces are caught when offered under a new ID, and when added to another person."""
    twice, foreign, dice = Count(), Count(), random.Random(0)
    for draw in dealt:
        gallery = enrolled(faces, draw)
        for photos, count in ((draw.probes, twice), (draw.strangers, foreign)):
            for photo in (photo for photo in photos if photo in faces.enroll):
                person_id = "newcomer" if count is twice else dice.choice(list(draw.enrolled))
                [[refusal]] = gallery.screen([(person_id, faces.enroll[photo][None])])
                count.note(photo, refusal)
    return twice, foreign


def scored(faces, gallery):
    """Faceward's nearest person and output for a picture, whatever the interval."""

    def score(photo):
        scores = gallery.identify(Probe(faces.door[photo])).scores
        return scores.candidate, scores.output

    return score


def best_cosine(faces, draw):
    """The same from the best cosine over the enrolled photos, which is what the peers use."""
    photos = [p for pictures in draw.enrolled.values() for p in pictures if p in faces.enroll]
    rows = np.array([faces.enroll[photo] for photo in photos])

    def score(photo):
        cosines = rows @ faces.door[photo]
        return photos[cosines.argmax()].person_id, cosines.max()

    return score


def at_threshold(faces, draw, score, threshold):
    def who(photo):
        person_id, value = score(photo) if photo in faces.door else (None, -1)
        return person_id if value > threshold else None

    outcome = Outcome()
    outcome.note(draw, who)
    return outcome


def at_rate(faces, draw, score, rate):
    """At the lowest threshold that admits no more than this share of the draw's strangers."""
    values = sorted(score(photo)[1] for photo in draw.strangers if photo in faces.door)
    return at_threshold(faces, draw, score, values[-1 - int(rate * len(draw.strangers))])
