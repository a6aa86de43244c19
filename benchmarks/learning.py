"""Learning from visits: `python -m benchmarks.learning [--nuaa FOLDER]`.

It replays pictures through the gallery that the server uses, without the liveness check.
"""

import argparse
import pickle
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy_faces import DOUBTFUL
from benchmarks.nuaa import frames_by_sitting
from benchmarks.tables import header, row
from faceward.batch.folders import people_in
from faceward.evaluation.acquisition import Acquired, uses
from faceward.evaluation.protocol import Draw, Photo
from faceward.evaluation.replay import pool, replay
from faceward.evaluation.trial import enroll_draw
from faceward.gallery.enrolling import with_photos
from faceward.gallery.gallery import Gallery
from faceward.gallery.learning import change_for, learn
from faceward.gallery.values import Rates
from faceward.inference.store import ModelStore
from faceward.scoring.templates import unit
from faceward.scoring.values import Probe
from faceward.spaces.base import Options
from faceward.spaces.registry import SPACES
from tools.testbed.data import MODELS, SHARED

RATE = Rates().stranger
NUAA_EVERY = 20  # Neighbouring frames of a video are nearly the same picture.
MORPHS, MORPH_STEPS = 200, 20


def learn_unless_balls_meet(gallery, person_id, probe):
    """Adds the paper's rule: the frame's ball must stay clear of the nearest other person's."""
    change, rival = change_for(gallery, person_id, probe), gallery.runner_up(probe, person_id)
    clear = change and (rival is None or rival.distance >= change.template.radius + rival.radius)
    return bool(clear) and learn(gallery, person_id, probe)


def learn_every_match(gallery, person_id, probe):
    """With no guard and no anchor, to show what those prevent."""
    template = with_photos(gallery.rule, gallery.template(person_id), probe.vector[None])
    gallery.put([(person_id, template)])
    return True


RULES = {"Learning": learn, "Learning with the ball rule": learn_unless_balls_meet}


def lfw_draws(faces):
    """Everyone with a picture to spare enrolls their first."""
    people = {
        person: [Photo(person, file) for file in files]
        for person, files in people_in(faces / "lfw_dev").items()
        if person not in DOUBTFUL
    }
    known = {person: photos for person, photos in people.items() if len(photos) > 1}
    enrolled = {person: photos[:1] for person, photos in known.items()}
    probes = [photo for photos in known.values() for photo in photos[1:]]
    return [Draw(enrolled, probes, [photos[0] for photos in people.values() if len(photos) == 1])]


def nuaa_draws(folder, count=30):
    """Whoever sat more than once enrolls one frame, and visits with those of the other sittings."""
    people = {
        person: [[Photo(person, file) for file in frames[::NUAA_EVERY]] for frames in sittings]
        for person, sittings in frames_by_sitting(folder / "ClientRaw").items()
    }
    strangers = [
        photo for sittings in people.values() if len(sittings) == 1 for photo in sittings[0]
    ]
    dice = random.Random(0)
    for _ in range(count):
        enrolled, probes = {}, []
        for person, sittings in people.items():
            first, *later = dice.sample(sittings, len(sittings))
            if later:
                enrolled[person] = [dice.choice(first)]
                probes += [photo for sitting in later for photo in sitting]
        yield Draw(enrolled, probes, strangers)


def place(space, draws, kept):
    """Each draw's embeddings, from the file `kept` if an earlier run has left one."""
    if kept and kept.exists():
        embedded = pickle.loads(kept.read_bytes())
    else:
        options = SPACES[space].complete(Options())
        acquired = Acquired(SPACES[space].encoder(options, ModelStore(MODELS)))
        for use in {use for draw in draws for use in uses(draw)}:
            acquired.look(use)
        embedded = [replace(acquired.place(draw), rule=None) for draw in draws]
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(pickle.dumps(embedded))
    rule = SPACES[space].encoder(SPACES[space].complete(Options()), ModelStore(MODELS)).rule
    return [replace(each, rule=rule) for each in embedded]


def percent(share):
    return f"{share.rate:.2%} of {share.tries:,}"


def gains(name, space, draws, placed):
    results = {
        title: pool([replay(*pair, RATE, rule) for pair in zip(placed, draws, strict=True)])
        for title, rule in RULES.items()
    }
    lines = [("No learning", results["Learning"].without_learning, 0)]
    lines += [(title, each.with_learning, each.photos_learnt) for title, each in results.items()]
    for title, rates, photos in lines:
        shares = rates.misses, rates.later_misses, rates.strangers_admitted
        row(name, f"`{space}`", title, *map(percent, shares), rates.wrong_person.count, photos)


def morphs(space, draw, placed):
    """Chains from an enrolled photo to a stranger's, in equal steps between their embeddings.

    That is an attacker's best case: every step is a flawless picture, and passes as live.
    """
    known = [photos[0] for photos in draw.enrolled.values() if photos[0] in placed.enrolling]
    strangers = [photo for photo in draw.strangers if photo in placed.probes]
    for title, rule in ({"Learning every match": learn_every_match} | RULES).items():
        gallery = Gallery(placed.dimension, placed.rule, Rates())
        enroll_draw(gallery, draw, placed)
        admitted = []
        for own, other in zip(known[:MORPHS], strangers, strict=False):
            start, end = placed.enrolling[own], placed.probes[other]
            enrolled = gallery.template(own.person_id)
            for share in np.linspace(0, 1, MORPH_STEPS, endpoint=False).tolist():
                probe = Probe(unit((1 - share) * start + share * end.vector), end.length)
                if gallery.identify(probe).person_id == own.person_id:
                    rule(gallery, own.person_id, probe)
            admitted.append(gallery.identify(end).person_id == own.person_id)
            gallery.put([(own.person_id, enrolled)] if enrolled else [])
        row(f"`{space}`", title, f"{sum(admitted)} of {len(admitted)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--nuaa", type=Path, help="the folder that holds ClientRaw")
    parser.add_argument("--embeddings", type=Path, help="a folder that keeps them between runs")
    arguments = parser.parse_args()
    sets = {"lfw_dev": lfw_draws(arguments.faces)}
    if arguments.nuaa:
        sets["NUAA"] = list(nuaa_draws(arguments.nuaa))

    header(
        *("Set", "Space", "Rule", "Misses", "Misses from the fourth visit on"),
        *("Strangers admitted", "Wrong person", "Photos learnt"),
    )
    placed = {}
    for name, draws in sets.items():
        for space in ("sface", "arcface"):
            kept = arguments.embeddings and arguments.embeddings / f"visits-{name}-{space}.pickle"
            placed[name, space] = place(space, draws, kept)
            gains(name, space, draws, placed[name, space])

    header("Space", "Rule", "Strangers admitted after a morph towards them")
    for space in ("sface", "arcface"):
        morphs(space, sets["lfw_dev"][0], placed["lfw_dev", space][0])


if __name__ == "__main__":
    main()
