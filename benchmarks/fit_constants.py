"""Fits the constants of gallery/sface_rule.py on half of lfw_dev's people, and tries the rest.

python -m benchmarks.fit_constants [FACES] [--embeddings FOLDER]
"""

import argparse
from dataclasses import replace
from hashlib import sha256

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import accuracy_faces
from benchmarks.accuracy_trials import draws, enrolled, scored
from benchmarks.tables import header, row
from faceward.gallery.sample import SAMPLE_PEOPLE
from faceward.scoring.tail import Tail

GALLERIES = ((1, 30), (1, 100), (1, 300), (3, 30), (3, 100))  # photos, people
RATES = (0.05, 0.01, 0.003)
DRAWS = 6


def half(faces, which):
    people = {
        name: photos
        for name, photos in faces.people.items()
        if sha256(name.encode()).digest()[1] % 2 == which and name not in accuracy_faces.DOUBTFUL
    }
    return replace(faces, people=people)


def observe(faces):
    """For each kind of gallery: its strangers' outputs, and the spread among its own people."""
    seen = {}
    for photos, people in GALLERIES:
        outputs, spreads = [], []
        for draw in draws(faces, photos, people, DRAWS):
            gallery = enrolled(faces, draw)
            score = scored(faces, gallery)
            outputs += [score(photo)[1] for photo in draw.strangers if photo in faces.door]
            sample = [(i, gallery.template(i)) for i in draw.enrolled if i in gallery]
            spreads.append(gallery.rule.calibrate(sample[:SAMPLE_PEOPLE]).spread)
        seen[photos, people] = np.array(outputs), np.mean(spreads)
    return seen


def fit(seen):
    """A straight line through log(1 − output) against the log of the share of pairs."""
    points = [
        (rate / people, 1 - np.quantile(outputs, 1 - rate))
        for (_, people), (outputs, _) in seen.items()
        for rate in RATES
    ]
    slope, intercept = np.polyfit(*np.log(points).T, deg=1)
    return Tail(np.exp(intercept), slope), max(spread for _, spread in seen.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    accuracy_faces.add_arguments(parser)
    faces = accuracy_faces.load(parser.parse_args(), "lfw_dev")
    tail, spread = fit(observe(half(faces, 0)))
    print(f"STRANGERS = Tail(scale={tail.scale:.3f}, slope={tail.slope:.4f})")
    print(f"USUAL_SPREAD = {spread:.3f}\n")
    print("Strangers of the other half who reach the fitted tail, without the rule's margins:")
    header("Photos", "People", *(f"At {rate:.1%}" for rate in RATES))
    for (photos, people), (outputs, _) in observe(half(faces, 1)).items():
        reached = [np.mean(outputs >= 1 - tail.gap(rate / people)) for rate in RATES]
        row(photos, people, *(f"{share:.2%}" for share in reached))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
