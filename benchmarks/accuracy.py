"""Measures misses and strangers admitted in the sface and vector spaces, with default settings.

    python -m benchmarks.accuracy [FACES] [--embeddings FOLDER] [--only TABLE...]

Brackets hold 95% Clopper–Pearson intervals over the distinct pictures.
"""

import argparse
import functools
import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import accuracy_faces
from benchmarks import accuracy_trials as trials
from benchmarks.accuracy_trials import Outcome, draws
from benchmarks.tables import header, row
from faceward.client import Applicant
from faceward.demo.scratch_server import ScratchServer
from faceward.gallery.values import Rates
from faceward.scoring.templates import unit
from faceward.scoring.vector_rule import VectorRule
from tools.testbed import made_up
from tools.testbed.data import MODELS

SMALL_SET_DRAWS = 150
EQUAL_RATE = 0.003
PEER_THRESHOLDS = {"OpenCV's 0.363": 0.363, "deepface's 0.407": 0.407}


def small_set(faces, people, photos=5, most_strangers=None):
    return draws(
        faces, photos, people, SMALL_SET_DRAWS, in_order=False, most_strangers=most_strangers
    )


def service(load):
    """Through gRPC"""
    faces = load("lfw_dev")
    yield "Set", "Photos", "People", "Strangers admitted", "Misses", "After Augment"
    for photos in (3, 1):
        [draw] = draws(faces, photos)
        with (
            tempfile.TemporaryDirectory() as home,
            ScratchServer(Path(home), models=MODELS) as server,
            server.client() as client,
        ):
            people = (Applicant(i, [p.path for p in own]) for i, own in draw.enrolled.items())
            enrolled = [each.person_id for each in client.enroll_many(people) if each.photo_count]
            plain = at_the_door(client, draw)
            for person_id in enrolled:
                client.augment(person_id, 1, store=True)
                client.augment(person_id, 2)
            # One photo has no edge, so Augment has stored nothing.
            augmented = at_the_door(client, draw) if photos > 1 else None
        yield "lfw_dev", photos, len(draw.enrolled), plain.admitted, plain.missed, brief(augmented)


def at_the_door(client, draw):
    client.wait_until_settled()
    photos, outcome = [*draw.probes, *draw.strangers], Outcome()
    with ThreadPoolExecutor(2) as doors:
        names = doors.map(lambda photo: client.identify(photo.path).person_id, photos)
        outcome.note(draw, dict(zip(photos, names, strict=True)).get)
    return outcome


def galleries(load):
    """In process"""
    lfw, orl, cmu = load("lfw_dev"), load("orl"), load("cmu_amp")
    rows = [
        ("lfw_dev", photos, draws(lfw, photos, people, count, most_strangers=strangers))
        for photos in (3, 1)
        for people, count, strangers in (
            (1, 1500, 10),
            (2, 1000, 15),
            (20, 150, 100),
            (200, 15, 1500),
        )
    ]
    rows.append(("orl", 5, small_set(orl, 30)))
    rows += [
        ("cmu_amp", photos, small_set(cmu, people, photos, most_strangers=200))
        for photos in (5, 1)
        for people in (10, 3, 2, 1)
    ]
    yield (
        "Set",
        "Photos",
        "People",
        "Strangers admitted",
        "Misses",
        "After Augment",
        "Guards refused",
    )
    for name, photos, dealt in rows:
        plain, augmented, refused = trials.identify(load(name), dealt)
        people = len(dealt[0].enrolled)
        yield (
            name,
            photos,
            people,
            plain.admitted,
            plain.missed,
            brief(augmented),
            f"{refused.rate:.2%}",
        )


def brief(outcome):
    return f"{outcome.admitted.rate:.2%}, {outcome.missed.rate:.1%}" if outcome else "the same"


def dial(load):
    """The dial, on lfw_dev"""
    faces = load("lfw_dev")
    yield "Photos", "Stated rate", "Strangers admitted", "Misses", "Threshold"
    for photos in (3, 1):
        [draw] = draws(faces, photos)
        gallery = trials.enrolled(faces, draw)
        for rate in (0.001, 0.01, 0.05):
            gallery.rates, outcome = Rates(stranger=rate), Outcome()
            outcome.note(draw, trials.door(faces, gallery))
            threshold = f"{gallery.calibration.threshold:.3f}"
            yield photos, f"{rate:.1%}", outcome.admitted, outcome.missed, threshold


def peers(load):
    """Beside OpenCV's pipeline with the best cosine, on lfw_dev"""
    ours, theirs = load("lfw_dev"), load("lfw_dev", peer=True)
    yield "Photos", "Pipeline", "Threshold", "Strangers admitted", "Misses", "Misses ÷ OpenCV's"
    for photos in (3, 1):
        [draw] = draws(ours, photos)
        cosine = trials.best_cosine(theirs, draw)
        for label, threshold in PEER_THRESHOLDS.items():
            found = trials.at_threshold(theirs, draw, cosine, threshold)
            yield photos, "OpenCV", label, found.admitted, found.missed, ""
        output = trials.scored(ours, trials.enrolled(ours, draw))
        peer = trials.at_rate(theirs, draw, cosine, EQUAL_RATE)
        own = trials.at_rate(ours, draw, output, EQUAL_RATE)
        label, ratio = f"set afterwards for {EQUAL_RATE:.1%}", own.missed.rate / peer.missed.rate
        yield photos, "OpenCV", label, peer.admitted, peer.missed, ""
        yield photos, "Faceward", label, own.admitted, own.missed, f"{ratio:.2f}"


def pooled(load):
    """The same over 20 random draws of 250 people, without the doubtful names: misses at 0.3%"""
    ours, theirs = load("lfw_dev"), load("lfw_dev", peer=True)
    sure = {i: own for i, own in ours.people.items() if i not in accuracy_faces.DOUBTFUL}
    yield "Photos", "OpenCV", "Faceward", "Ratio", "Lowest and highest of a draw"
    for photos in (3, 1):
        misses = []
        for draw in draws(replace(ours, people=sure), photos, 250, 20, in_order=False):
            output = trials.scored(ours, trials.enrolled(ours, draw))
            sides = (theirs, trials.best_cosine(theirs, draw)), (ours, output)
            misses.append([trials.at_rate(f, draw, s, EQUAL_RATE).missed.rate for f, s in sides])
        peer, own = np.transpose(misses)
        spread = f"{min(own / peer):.2f}–{max(own / peer):.2f}"
        yield (
            photos,
            f"{peer.mean():.2%}",
            f"{own.mean():.2%}",
            f"{own.sum() / peer.sum():.2f}",
            spread,
        )


def crowd(load):
    """lfw_dev with one photo each, among distractors drawn to its mean and covariance"""
    faces = load("lfw_dev")
    [draw] = draws(faces, 1)
    gallery, real = trials.enrolled(faces, draw), np.array(list(faces.enroll.values()))
    dice = np.random.default_rng(0)
    yield "People", "Strangers admitted", "Misses", "Threshold"
    for people in (10_000, 100_000):
        drawn = dice.multivariate_normal(real.mean(0), np.cov(real.T), (people - len(gallery), 1))
        gallery.put(made_up.templates(gallery.rule, unit(drawn), f"distractor-{people}-"))
        gallery.recalibrate()
        outcome = Outcome()
        outcome.note(draw, trials.door(faces, gallery))
        yield (
            f"{people:,}",
            outcome.admitted,
            outcome.missed,
            f"{gallery.calibration.threshold:.3f}",
        )


def verify(load):
    """Verify, at a stated 0.01%"""
    lfw = load("lfw_dev")
    rows = (
        ("lfw_dev", 3, draws(lfw, 3), 60),
        ("lfw_dev", 1, draws(lfw, 1), 100),
        ("orl", 5, draws(load("orl"), 5, 30, 20, in_order=False), 30),
        ("cmu_amp", 5, draws(load("cmu_amp"), 5, 10, 30, in_order=False), 10),
    )
    yield "Set", "Photos", "False claims passed", "True claims refused"
    for name, photos, dealt, claims in rows:
        outcome = trials.verify(load(name), dealt, claims)
        yield name, photos, outcome.admitted, outcome.missed


def visits(load):
    """Visits, on lfw_dev with 200 people and one photo each"""
    faces = load("lfw_dev")
    dealt = [(draw, trials.enrolled(faces, draw)) for draw in draws(faces, 1, 200, 20)]
    yield "Frames", "Stated rate", "Strangers admitted", "Misses"
    for rate in (0.001, 0.05):
        for _, gallery in dealt:
            gallery.rates = Rates(stranger=rate)
        for label, frames, repeats in (("1", 1, 1), ("1, 16 times", 1, 16), ("4 to 10", 10, 1)):
            outcome = trials.visits(faces, dealt, frames, repeats)
            yield label, f"{rate:.1%}", outcome.admitted, outcome.missed


def guards(load):
    """Wrong photos that the enrollment guards catch"""
    lfw = load("lfw_dev")
    rows = (
        ("lfw_dev", 3, draws(lfw, 3)),
        ("lfw_dev", 1, draws(lfw, 1)),
        ("orl", 5, draws(load("orl"), 5, 30, 10, in_order=False)),
        ("cmu_amp", 5, draws(load("cmu_amp"), 5, 10, 10, in_order=False)),
    )
    yield "Set", "Photos", "An enrolled face under a new ID", "A stranger added to a person"
    for name, photos, dealt in rows:
        yield name, photos, *trials.guards(load(name), dealt)


def vectors(load):
    """The vector space at a stated 1%, one vector each: strangers admitted, misses"""
    sizes = ((10, 40), (100, 8), (2_000, 2), (20_000, 1))  # people, draws
    yield "Embeddings", "Dimensions", *(f"{people:,} people" for people, _ in sizes)
    for shape, dimension in itertools.product(made_up.SHAPES, (16, 128, 2048)):
        cells = []
        for people, count in sizes:
            if people * dimension > 10**7:
                cells.append("")
                continue
            admitted, missed = [], []
            for seed in range(count):
                noise = 0.1 if dimension == 16 else 0.3
                population = made_up.Population(shape, dimension, noise=noise, seed=seed)
                photos = population.photos(people, 2)
                gallery = made_up.gallery_of(photos[:, :1], VectorRule(), stranger=0.01)
                admitted.append(made_up.admitted(gallery, population.photos(4000 // count)[:, 0]))
                missed.append(made_up.missed(gallery, photos[:500, 1]))
            cells.append(f"{np.mean(admitted):.2%}, {np.mean(missed):.0%}")
        yield shape, dimension, *cells
    faces, cells = load("lfw_dev"), []
    for people, count in sizes[:2]:
        outcome = Outcome()
        for draw in draws(faces, 1, people, count, most_strangers=4000 // count):
            gallery = trials.enrolled(faces, draw, rule=VectorRule(), rates=Rates(stranger=0.01))
            outcome.note(draw, trials.door(faces, gallery))
        cells.append(f"{outcome.admitted.rate:.2%}, {outcome.missed.rate:.0%}")
    yield "SFace's, of lfw_dev", 128, *cells, "", ""


TABLES = {
    table.__name__: table
    for table in (service, galleries, dial, peers, pooled, crowd, verify, visits, guards, vectors)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    accuracy_faces.add_arguments(parser)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    load = functools.cache(functools.partial(accuracy_faces.load, arguments))
    for name in arguments.only:
        print(f"\n### {TABLES[name].__doc__}")
        rows = TABLES[name](load)
        header(*next(rows))
        for cells in rows:
            row(*cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
