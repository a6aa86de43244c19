"""Measures how often strangers get in by sharing a flaw with people who were enrolled with it.

    python -m benchmarks.accuracy.shared_flaws [FACES] [--embeddings FOLDER]
        [--space NAME] [--first N]

The flawed photos bypass enrollment's checks, as photos stored by an earlier version did.
"""

import argparse
import io
import itertools
from dataclasses import replace

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import face_sets
from benchmarks.accuracy.face_sets import NEURAL_SPACES, cached, embed, encoder_of
from benchmarks.accuracy.fit_constants import observations
from benchmarks.accuracy.flaws import FLAWS
from benchmarks.tables import header, row
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.values import Probe
from faceward.training.flaw_training import train_detector
from tools.testbed.made_up import admitted, gallery_of

PEOPLE, PICTURES = 200, 600
DRAWS = {1: 12, 3: 4, 20: 3, PEOPLE: 4}  # by the number of flawed people
CLAIMS = 4  # by each stranger in each draw, at most


def held_out(arguments):
    """Of people who had no part in the fit: photos to spoil, and the vectors of the others."""
    faces = face_sets.load(arguments, "lfw_dev", arguments.space)
    names = sorted(observations(arguments, arguments.space).tested_names)
    photos = [faces.people[name][0] for name in names]
    clean = [faces.enroll[photo] for photo in photos[PICTURES:] if photo in faces.enroll]
    return photos[:PICTURES], np.array(clean)


def flawed_faces(arguments, flaw, photos):
    """The vectors of those that a door takes, and the share that enrollment refuses."""

    def embed_all():
        random, results = np.random.default_rng(0), []
        for photo in photos:
            with Image.open(photo.path) as image:
                flaw.apply(image.convert("RGB"), random).save(file := io.BytesIO(), "BMP")
            results.append(embed(arguments.space, file.getvalue()))
        return results

    results = cached(arguments, f"{flaw.apply.__name__}-{arguments.space}", embed_all)
    vectors = np.array([vector for vector, _ in results if vector is not None])
    return vectors, np.mean([not taken for _, taken in results])


def strangers_admitted(rule, clean, flawed, count):
    """At Identify and at Verify, of strangers with the flaw whom the door did not refuse."""
    random, identify, verify = np.random.default_rng(0), [], []
    for _ in range(DRAWS[count]):
        enrolled, strangers = np.split(random.permutation(flawed), [count])
        others = random.choice(clean, PEOPLE - count, replace=False)
        gallery = gallery_of(np.vstack([enrolled, others])[:, None], rule)
        identify.append(admitted(gallery, strangers))
        verify += [
            gallery.verify(f"s{claim}", Probe(stranger)).person_id is not None
            for stranger in strangers
            for claim in random.permutation(count)[:CLAIMS]
        ]
    return np.mean(identify), np.mean(verify)


def rates(rule, clean, flawed):
    """For each number of flawed people that the usable pictures allow."""
    counts = [count for count in DRAWS if len(flawed) >= count + 50]
    return [strangers_admitted(rule, clean, flawed, count) for count in counts]


def rule_without(kinds, rule, seen):
    detector = train_detector(
        seen.bank.without(kinds), np.concatenate(seen.fitted), len(seen.fitted)
    )
    return NeuralRule(replace(rule.constants, flaws=detector))


def cell(identify, verify):
    return f"{identify:.2%}, {verify:.3%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    face_sets.add_arguments(parser)
    parser.add_argument("--space", choices=NEURAL_SPACES, default="sface")
    parser.add_argument("--first", type=int, help="only so many of the flaws")
    arguments = parser.parse_args()
    rule, seen = encoder_of(arguments.space).rule, observations(arguments, arguments.space)
    photos, clean = held_out(arguments)

    print(f"Strangers admitted at Identify and at Verify, by the flawed people among {PEOPLE}:")
    header("Flaw", "Refused at enrollment", *DRAWS, "Worst of these, left out of the fit")
    for name, flaw in itertools.islice(FLAWS.items(), arguments.first):
        flawed, refused = flawed_faces(arguments, flaw, photos)
        known = [cell(*pair) for pair in rates(rule, clean, flawed)]
        unknown = known and rates(rule_without(flaw.resembles, rule, seen), clean, flawed)
        worst = [cell(*np.max(unknown, axis=0))] if unknown else ["–"]
        row(name, f"{refused:.0%}", *known, *["–"] * (len(DRAWS) - len(known)), *worst)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
