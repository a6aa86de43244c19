"""Strangers admitted and misses in the fitted spaces, through the real fit, guards and gallery.

    python -m benchmarks.accuracy.classical [FACES] [--part protocol|stress|fitting] [--draws N]

`protocol` is the small-set protocol, `stress` its harder variants, and `fitting` the cost of a fit.
"""

import argparse
import threading
import time
import tracemalloc
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits

from benchmarks.tables import header, row
from faceward import limits
from faceward.batch.folders import people_in
from faceward.evaluation.copies import without_copies
from faceward.evaluation.protocol import Photo, ProtocolOverrides, choose, deal
from faceward.gallery.enrolling import enroll
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Rates
from faceward.inference.store import YUNET, ModelStore
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from faceward.spaces.base import Options
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE, fit_generation
from faceward.spaces.registry import SPACES
from faceward.vision.extractor import DetectingExtractor, WholePictureExtractor
from tools.testbed.data import MODELS, SHARED

FITTERS = {name: space.fitter for name, space in SPACES.items() if space.is_fitted}
MOST_STRANGERS = 500  # pictures in one draw


@dataclass(frozen=True)
class Case:
    label: str
    faces: str
    photos: int = 5
    people: int = 0  # enrolled; zero holds a quarter out
    fitted_on: int = 0  # the others are enrolled after the fit; zero fits on everyone
    mistakes: int = 0  # so many wrong labels, and one person enrolled twice
    blur: float = 0  # of the strangers' pictures, in pixels
    detector: bool = False
    effort: float = 1  # its share of the draws


PROTOCOL = [Case("", "orl"), Case("", "cmu_amp")]
STRESS = [
    *(
        Case(label, faces, **changes)
        for label, changes in {
            "smallest gallery": {"people": MINIMUM_PEOPLE},
            "smallest gallery, one photo": {"people": MINIMUM_PEOPLE, "photos": 1},
            "one photo": {"photos": 1},
            "3 wrong labels, a person twice": {"mistakes": 3, "effort": 0.5},
            f"fitted on the first {MINIMUM_PEOPLE}": {"fitted_on": MINIMUM_PEOPLE},
            "blurred strangers": {"blur": 2, "effort": 0.5},
        }.items()
        for faces in ("orl", "cmu_amp")
    ),
    Case("fitted on the first 20", "orl", fitted_on=20, effort=0.5),
    Case("aligned", "orl", detector=True, effort=0.5),
    Case("aligned, 30 people", "lfw_dev", photos=3, people=30, detector=True, effort=0.25),
    Case("aligned, 800 people", "lfw_dev", photos=1, people=800, detector=True, effort=0.05),
]


@cache
def read(folder):
    """Each person's photos, with only the last of any files that are byte for byte the same."""
    people = without_copies({i: paths[::-1] for i, paths in people_in(folder).items()})
    return {i: [Photo(i, path) for path in sorted(paths)] for i, paths in people.items()}


@cache
def extractor(detector):
    return (
        DetectingExtractor(ModelStore(MODELS).path(YUNET)) if detector else WholePictureExtractor()
    )


@cache
def crop_of(photo, detector):
    capture = extractor(detector).capture(photo.path.read_bytes(), enrolling=False)
    return None if capture.refusal else capture.crop


def gallery_of(generation, people, lambdas=()):
    basis, rule = generation.basis, generation.rule
    gallery = Gallery(basis.dimension, rule, Rates())
    gallery.put(
        (person_id, make_template(rule, basis.project(crops).vectors, lambdas))
        for person_id, crops in people.items()
    )
    gallery.recalibrate()
    return gallery


def past_the_guards(fitter, options, people):
    """As in a batch: the first few make a generation, whose guards screen the rest."""
    if len(people) <= MINIMUM_PEOPLE:
        return people
    first = dict(list(people.items())[:MINIMUM_PEOPLE])
    generation = fit_generation(fitter, options, first)
    rest = {i: generation.basis.project(people[i]) for i in people if i not in first}
    vectors = {i: own.vectors for i, own in rest.items()}
    lengths = {i: own.lengths.tolist() for i, own in rest.items()}
    passed = {
        i: [crop for crop, refusal in zip(people[i], refusals, strict=True) if not refusal]
        for i, refusals in enroll(gallery_of(generation, first), vectors, lengths).items()
    }
    return first | {i: crops for i, crops in passed.items() if crops}


def with_mistakes(draw, count):
    """Takes the mislabelled photos and the second enrollment from the probes."""
    ids = list(draw.enrolled)
    spare = {i: [photo for photo in draw.probes if photo.person_id == i] for i in ids}
    enrolled = {"again": spare[ids[-1]][:3]} | {i: list(draw.enrolled[i]) for i in ids}
    for owner, label in zip(ids[:count], ids[count:], strict=False):
        enrolled[label].append(spare[owner][0])
    used = {photo for photos in enrolled.values() for photo in photos}
    probes = [photo for photo in draw.probes if photo not in used and photo.person_id != ids[-1]]
    return replace(draw, enrolled=enrolled, probes=probes)


class Share:
    """Counts by the person in the picture: draws reuse people, who are thus the real sample."""

    def __init__(self):
        self._counts = defaultdict(lambda: np.zeros(2))

    def add(self, photo, happened):
        self._counts[photo.person_id] += happened, 1

    def percent(self):
        happened, tries = np.sum(list(self._counts.values()), axis=0)
        return 100 * happened / tries

    def with_interval(self, digits):
        """95%, by a bootstrap over people."""
        counts = np.array(list(self._counts.values()))
        sums = np.random.default_rng(0).choice(counts, (2_000, len(counts))).sum(axis=1)
        low, high = np.quantile(100 * sums[:, 0] / sums[:, 1], [0.025, 0.975])
        return f"{self.percent():.{digits}f}% ({low:.{digits}f}–{high:.{digits}f})"


def measure(fitter, case, folder, draws, *, augment=False):
    people, options = read(folder / case.faces), Options(detector=case.detector)
    protocol = choose(
        people, ProtocolOverrides(case.photos, draws=max(1, round(draws * case.effort)))
    )
    protocol = replace(protocol, enrolled_people=case.people or protocol.enrolled_people)
    shares, dice = defaultdict(Share), np.random.default_rng(0)

    def probes(basis, photos, blur=0):
        """None for a picture that the extractor refused."""
        crops = {p: crop for p in photos if (crop := crop_of(p, case.detector)) is not None}
        pictures = [ndimage.gaussian_filter(c, blur) if blur else c for c in crops.values()]
        points = dict(zip(crops, map(Probe, *basis.project(pictures)), strict=True))
        return [(photo, points.get(photo)) for photo in photos]

    for draw in deal(people, protocol):
        order = dice.permutation(list(draw.enrolled)).tolist()
        draw = replace(draw, enrolled={i: draw.enrolled[i] for i in order})
        draw = with_mistakes(draw, case.mistakes) if case.mistakes else draw
        offered = {
            i: crops
            for i, photos in draw.enrolled.items()
            if (crops := [c for p in photos if (c := crop_of(p, case.detector)) is not None])
        }
        enrolled = offered if case.mistakes else past_the_guards(fitter, options, offered)
        fitted = dict(list(enrolled.items())[: case.fitted_on or None])
        generation = fit_generation(fitter, options, fitted)
        gallery = gallery_of(generation, enrolled)
        galleries = {"": gallery}
        if augment:
            galleries["augmented "] = gallery_of(generation, enrolled, (0.25, 0.5, 0.75))
        for photo, probe in probes(generation.basis, draw.probes):
            for name, each in galleries.items():
                found = probe and each.identify(probe).person_id
                shares[name + "misses"].add(photo, found != photo.person_id)
        strangers = dice.permutation(draw.strangers)[:MOST_STRANGERS]
        for photo, probe in probes(generation.basis, strangers, case.blur):
            for name, each in galleries.items():
                shares[name + "admitted"].add(photo, bool(probe and each.identify(probe).person_id))
            for rate in (0.01, 0.05) if augment else ():
                shares[rate].add(photo, bool(probe and gallery.identify_at(probe, rate).person_id))
            if augment:
                claimed = dice.choice(list(enrolled))
                shares["verify"].add(
                    photo, bool(probe and gallery.verify(claimed, probe).person_id)
                )
    return shares


def protocol(folder, fitters, draws):
    header(
        *("Space", "Set", "Strangers admitted", "Misses", "With Algorithm 1"),
        *("Admitted at 1%", "at 5%", "by Verify"),
    )
    for name, fitter in fitters.items():
        for case in PROTOCOL:
            shares = measure(fitter, case, folder, draws or 150, augment=True)
            row(
                f"`{name}`",
                case.faces,
                shares["admitted"].with_interval(2),
                shares["misses"].with_interval(0),
                both(shares, "augmented "),
                *(f"{shares[rate].percent():.1f}%" for rate in (0.01, 0.05)),
                f"{shares['verify'].percent():.3f}%",
            )


def both(shares, prefix=""):
    return (
        f"{shares[prefix + 'admitted'].percent():.2f}% / {shares[prefix + 'misses'].percent():.0f}%"
    )


def stress(folder, fitters, draws):
    header("Admitted / misses", "Set", *(f"`{name}`" for name in fitters))
    for case in STRESS:
        results = (measure(fitter, case, folder, draws or 20) for fitter in fitters.values())
        row(case.label, case.faces, *map(both, results))


def cost(fitter, people):
    """CPU seconds of a fit in another thread, and this thread's longest wait meanwhile."""
    seconds, longest = [], 0.0

    def fit():
        fit_generation(fitter, Options(), people)
        seconds.append(time.thread_time())

    thread = threading.Thread(target=fit)
    thread.start()
    while thread.is_alive():
        before = time.perf_counter()
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - before)
    return seconds[0], longest


def fitting(folder, fitters, _):
    most = limits.FITTED_PHOTOS
    header("Space", "200 photos", f"{most:,} photos", "Peak memory", "Stored", "Longest stall")
    faces = [crop_of(photo, False) for photos in read(folder / "orl").values() for photo in photos]
    # Shifted copies stand in for a gallery larger than any set here.
    crops = [np.roll(faces[n % len(faces)], n // len(faces), axis=1) for n in range(most)]
    large = {f"s{n}": crops[n : n + 5] for n in range(0, most, 5)}
    small = dict(list(large.items())[:40])
    for name, fitter in fitters.items():
        (few, _), (many, stall) = cost(fitter, small), cost(fitter, large)
        tracemalloc.start()
        arrays = fit_generation(fitter, Options(), large).arrays()
        sizes = tracemalloc.get_traced_memory()[1], sum(a.nbytes for a in arrays.values())
        tracemalloc.stop()
        megabytes = (f"{size / 1e6:.0f} MB" for size in sizes)
        row(f"`{name}`", f"{few:.2f} s", f"{many:.1f} s", *megabytes, f"{stall * 1e3:.0f} ms")


def main():
    parts = {part.__name__: part for part in (protocol, stress, fitting)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--part", choices=parts, action="append")
    parser.add_argument("--space", choices=FITTERS, action="append")
    parser.add_argument("--draws", type=int)
    arguments = parser.parse_args()
    fitters = {name: FITTERS[name] for name in arguments.space or FITTERS}
    with threadpool_limits(1):
        for name in arguments.part or parts:
            parts[name](arguments.faces, fitters, arguments.draws)


if __name__ == "__main__":
    main()
