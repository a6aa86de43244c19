"""Learning from visits: `python -m benchmarks.accuracy.learning [--nuaa FOLDER]`.

It replays pictures through the gallery that the server uses, without the liveness check.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import trials
from benchmarks.accuracy.face_sets import (
    NEURAL_SPACES,
    Faces,
    add_arguments,
    cached,
    embed,
    encoder_of,
    load,
)
from benchmarks.nuaa import frames_by_sitting
from benchmarks.tables import header, row
from faceward.evaluation.acquisition import Placed
from faceward.evaluation.protocol import Draw, Photo
from faceward.evaluation.replay import later_visits, pool, replay
from faceward.evaluation.trial import enroll_draw
from faceward.gallery.gallery import Gallery
from faceward.gallery.learning import learn
from faceward.gallery.values import Rates
from faceward.scoring.templates import unit, with_photos
from faceward.scoring.values import Probe

RATE = Rates().stranger
NUAA_EVERY = 20  # Neighbouring frames of a video are nearly the same picture.
NUAA_DRAWS = 20
AMPLE_LENGTH = 100.0
MORPHS, MORPH_STEPS = 100, 20


def learn_every_match(gallery, person_id, probe):
    """With no guard and no anchor, to show what those prevent."""
    template = with_photos(gallery.rule, gallery.template(person_id), probe.vector[None])
    gallery.put([(person_id, template)])
    return True


def lfw(arguments, pipeline):
    """Everyone with a picture to spare enrolls their first."""
    faces = load(arguments, "lfw_dev", pipeline).without_doubtful()
    return faces, trials.draws(faces, photos=1)


def nuaa(arguments, space):
    """Whoever sat more than once enrolls one frame, and visits with those of the other sittings."""
    people = {
        person: [[Photo(person, file) for file in frames[::NUAA_EVERY]] for frames in sittings]
        for person, sittings in frames_by_sitting(arguments.nuaa / "ClientRaw").items()
    }
    photos = [photo for sittings in people.values() for sitting in sittings for photo in sitting]
    embedded = cached(
        arguments,
        f"nuaa-{space}",
        lambda: {photo: embed(space, photo.path.read_bytes()) for photo in photos},
    )
    door = {photo: vector for photo, (vector, _) in embedded.items() if vector is not None}
    enroll = {photo: vector for photo, (vector, taken) in embedded.items() if taken}
    strangers = [photo for photo in photos if len(people[photo.person_id]) == 1]
    dice, draws = random.Random(0), []
    for _ in range(NUAA_DRAWS):
        enrolled, probes = {}, []
        for person, sittings in people.items():
            first, *later = dice.sample(sittings, len(sittings))
            if later and (accepted := [photo for photo in first if photo in enroll]):
                enrolled[person] = [dice.choice(accepted)]
                probes += [photo for sitting in later for photo in sitting]
        draws.append(Draw(enrolled, probes, strangers))
    return Faces({}, door, enroll, encoder_of(space).rule), draws


def place(faces, draw):
    """`faces.enroll` says which frames are good enough, so their length must not refuse them."""
    shown = [photo for photo in (*draw.probes, *draw.strangers) if photo in faces.door]
    probes = {photo: Probe(faces.door[photo], AMPLE_LENGTH) for photo in shown}
    enrolling = {photo: Probe(vector) for photo, vector in faces.enroll.items()}
    return Placed(faces.dimension, faces.rule, enrolling, probes, faces.enroll.keys())


def percent(share):
    return f"{share.rate:.2%} of {share.tries:,}"


def gains(name, space, faces, draws):
    """Prints its rows, and returns the share of strangers admitted with learning."""
    result = pool([replay(place(faces, draw), draw, RATE) for draw in draws])
    lines = ("Off", result.without_learning, 0), ("On", result.with_learning, result.photos_learnt)
    for title, rates, photos in lines:
        shares = rates.misses, rates.later_misses, rates.strangers_admitted
        row(name, f"`{space}`", title, *map(percent, shares), rates.wrong_person.count, photos)
    return result.with_learning.strangers_admitted.rate


def morphs(space, draw, placed):
    """Chains from an enrolled photo to a stranger's, in equal steps between their embeddings.

    That is an attacker's best case: every step is a flawless picture, and passes as live.
    """
    known = [own[0] for own in draw.enrolled.values() if own[0] in placed.enrolling][:MORPHS]
    draw = Draw({photo.person_id: [photo] for photo in known}, [], draw.strangers)
    strangers = [photo for photo in draw.strangers if photo in placed.probes]
    for title, rule in (("Learning every match", learn_every_match), ("Learning", learn)):
        gallery = Gallery(placed.dimension, placed.rule, Rates())
        enroll_draw(gallery, draw, placed)
        admitted = []
        for own, other in zip(known, strangers, strict=False):
            start, end = placed.enrolling[own].vector, placed.probes[other]
            enrolled = gallery.template(own.person_id)
            for share in np.linspace(0, 1, MORPH_STEPS, endpoint=False).tolist():
                probe = Probe(unit((1 - share) * start + share * end.vector), end.length)
                if gallery.identify(probe).person_id == own.person_id:
                    rule(gallery, own.person_id, probe)
            admitted.append(gallery.identify(end).person_id == own.person_id)
            gallery.put([(own.person_id, enrolled)] if enrolled else [])
        row(f"`{space}`", title, f"{sum(admitted)} of {len(admitted)}")


def insightface(arguments, rate):
    """Its own pipeline and the best cosine, with a threshold set afterwards to this rate."""
    faces, (draw,) = lfw(arguments, "insightface")
    score = trials.best_cosine(faces, draw)
    all_visits, later = (
        trials.at_rate(faces, each, score, rate) for each in (draw, later_visits(draw))
    )
    counts = all_visits.missed, later.missed, all_visits.admitted
    cells = [f"{count.rate:.2%} of {len(count.tries):,}" for count in counts]
    row("lfw_dev", "InsightFace", "Off", *cells, "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--nuaa", type=Path, help="the folder that holds ClientRaw")
    arguments = parser.parse_args()

    header(
        *("Set", "Space", "Learning", "Misses", "Misses from the fourth visit on"),
        *("Strangers admitted", "Wrong person", "Photos learnt"),
    )
    admitted = {space: gains("lfw_dev", space, *lfw(arguments, space)) for space in NEURAL_SPACES}
    insightface(arguments, admitted["arcface"] + 1e-9)  # so that rounding costs it no stranger
    for space in NEURAL_SPACES if arguments.nuaa else ():
        gains("NUAA", space, *nuaa(arguments, space))

    header("Space", "Rule", "Strangers admitted after a morph towards them")
    for space in NEURAL_SPACES:
        faces, (draw,) = lfw(arguments, space)
        morphs(space, draw, place(faces, draw))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
