"""Measures misses and strangers admitted in a neural space and in vector, with default settings.

    python -m benchmarks.accuracy.open_set [FACES] [--embeddings FOLDER]
        [--space NAME] [--only TABLE...]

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

from benchmarks.accuracy import face_sets, trials
from benchmarks.accuracy.trials import Errors, draws, verdict_for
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
PEER_THRESHOLDS = (("opencv", "OpenCV's", 0.363), ("opencv", "deepface's", 0.407))


def small_set(faces, people, photos=5, most_strangers=None):
    return draws(
        faces, photos, people, SMALL_SET_DRAWS, in_order=False, most_strangers=most_strangers
    )


def service(load):
    """Through gRPC, in the default space"""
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
    photos = [*draw.probes, *draw.strangers]
    with ThreadPoolExecutor(2) as doors:
        names = doors.map(lambda photo: client.identify(photo.path).person_id, photos)
        return Errors().note(draw, dict(zip(photos, map(verdict_for, names), strict=True)))


def protocol(load):
    """All of lfw_dev, without the doubtful names"""
    faces = load("lfw_dev").without_doubtful()
    yield "Photos", "People", "Strangers admitted", "Misses", "After Augment"
    for photos in (1, 3):
        [draw] = draws(faces, photos)
        plain, augmented, _ = trials.identify(faces, [draw])
        yield photos, len(draw.enrolled), plain.admitted, plain.missed, brief(augmented)


def growth(load):
    """As templates gain photos: the same 100 people of lfw_dev, at a stated 1%"""
    faces = load("lfw_dev").without_doubtful()
    dealt = draws(faces, 6, 100, 6, in_order=False)
    yield "People with six photos, not one", "Strangers admitted", "Misses"
    for many in (0, 20, 100):
        errors = Errors()
        for draw in dealt:
            people = enumerate(draw.enrolled.items())
            kept = {i: own if place < many else own[:1] for place, (i, own) in people}
            gallery = trials.enrolled(faces, replace(draw, enrolled=kept), rates=Rates(0.01))
            errors.note(draw, trials.door(faces, draw, gallery))
        yield many, errors.admitted, errors.missed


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


def brief(errors):
    return f"{errors.admitted.rate:.2%}, {errors.missed.rate:.1%}" if errors else "the same"


def rates(load):
    """Other stated rates, on lfw_dev without the doubtful names"""
    faces = load("lfw_dev").without_doubtful()
    yield "Photos", "Stated rate", "Strangers admitted", "Misses", "Threshold"
    for photos in (3, 1):
        [draw] = draws(faces, photos)
        gallery = trials.enrolled(faces, draw)
        for rate in (0.001, 0.01, 0.05):
            gallery.rates, errors = Rates(stranger=rate), Errors()
            errors.note(draw, trials.door(faces, draw, gallery))
            threshold = f"{gallery.calibration.threshold:.3f}"
            yield photos, f"{rate:.1%}", errors.admitted, errors.missed, threshold


def peers(load):
    """The peers' pipelines at their fixed thresholds, on lfw_dev without the doubtful names"""
    yield "Pipeline", "Threshold", "Photos", "Strangers admitted", "Misses"
    for peer, label, threshold in PEER_THRESHOLDS:
        faces = load("lfw_dev", peer).without_doubtful()
        for photos in (1, 3):
            [draw] = draws(faces, photos)
            errors = trials.at_threshold(faces, draw, trials.best_cosine(faces, draw), threshold)
            yield peer, f"{threshold} ({label})", photos, errors.admitted, errors.missed


def equal_rate(load):
    """Misses at a threshold set afterwards for 0.3%: 20 draws of 250 people, no doubtful names"""
    yield "Pipeline", "1 photo", "3 photos", "3 photos, without those whom the guards stopped"
    for pipeline in ("opencv", "sface", "insightface", "arcface"):
        faces, cells = load("lfw_dev", pipeline).without_doubtful(), []
        for photos in (1, 3):
            misses = [
                _misses_at_equal_rate(faces, draw)
                for draw in draws(faces, photos, 250, 20, in_order=False)
            ]
            of_everyone, of_the_enrolled = np.mean(misses, axis=0)
            cells.append(f"{of_everyone:.2%}")
        yield pipeline, *cells, f"{of_the_enrolled:.2%}" if faces.rule else ""


def _misses_at_equal_rate(faces, draw):
    """Of all the draw's people, and of those who got enrolled."""
    if faces.rule:
        gallery = trials.enrolled(faces, draw)
        score = trials.scored(faces, gallery)
        enrolled = replace(draw, probes=[p for p in draw.probes if p.person_id in gallery])
    else:
        score, enrolled = trials.best_cosine(faces, draw), draw
    return [trials.at_rate(faces, each, score, EQUAL_RATE).missed.rate for each in (draw, enrolled)]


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
        errors = Errors()
        errors.note(draw, trials.door(faces, draw, gallery))
        yield (
            f"{people:,}",
            errors.admitted,
            errors.missed,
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
        errors = trials.verify(load(name), dealt, claims)
        yield name, photos, errors.admitted, errors.missed


def visits(load):
    """Visits, on lfw_dev with 200 people and one photo each"""
    faces = load("lfw_dev")
    dealt = [(draw, trials.enrolled(faces, draw)) for draw in draws(faces, 1, 200, 20)]
    yield "Frames", "Stated rate", "Strangers admitted", "Misses"
    for rate in (0.001, 0.05):
        for _, gallery in dealt:
            gallery.rates = Rates(stranger=rate)
        for label, frames, repeats in (("1", 1, 1), ("1, 16 times", 1, 16), ("4 to 10", 10, 1)):
            errors = trials.visits(faces, dealt, frames, repeats)
            yield label, f"{rate:.1%}", errors.admitted, errors.missed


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
        errors = Errors()
        for draw in draws(faces, 1, people, count, most_strangers=4000 // count):
            gallery = trials.enrolled(faces, draw, rule=VectorRule(), rates=Rates(stranger=0.01))
            errors.note(draw, trials.door(faces, draw, gallery))
        cells.append(f"{errors.admitted.rate:.2%}, {errors.missed.rate:.0%}")
    yield "The network's, of lfw_dev", faces.dimension, *cells, "", ""


TABLES = {
    table.__name__: table
    for table in (
        *(protocol, service, galleries, growth, rates, peers, equal_rate),
        *(crowd, verify, visits, guards, vectors),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    face_sets.add_arguments(parser)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--space", choices=face_sets.NEURAL_SPACES, default="sface")
    arguments = parser.parse_args()

    @functools.cache
    def load(name, pipeline=arguments.space):
        return face_sets.load(arguments, name, pipeline)

    for name in arguments.only:
        print(f"\n### {TABLES[name].__doc__}")
        rows = TABLES[name](load)
        header(*next(rows))
        for cells in rows:
            row(*cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
