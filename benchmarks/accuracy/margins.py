"""What the neural rule's margins buy and cost, each in one case of the kind that it is for.

python -m benchmarks.accuracy.margins [FACES] [--embeddings FOLDER] [--space NAME]
"""

import argparse
import functools
from dataclasses import replace

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import face_sets, shared_flaws, trials
from benchmarks.accuracy.flaws import FLAWS
from benchmarks.tables import header, row
from faceward.gallery.values import Rates
from faceward.scoring.margins import MARGINS
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.values import DEFAULT_STRANGER_RATE

NEVER = (8, 9)  # a range that no cosine or severity reaches


def people(arguments, rule, name, photos, size, draws, rate):
    faces, errors = face_sets.load(arguments, name, arguments.space), trials.Errors()
    faces = faces.without_doubtful()
    for draw in trials.draws(faces, photos, size, draws, in_order=False):
        gallery = trials.enrolled(faces, draw, rule=rule, rates=Rates(rate))
        errors.note(draw, trials.door(faces, draw, gallery))
    return f"{errors.admitted.rate:.2%}, {errors.missed.rate:.1%}"


def flawed(arguments, rule, flaw, count):
    photos, clean = shared_flaws.held_out(arguments)
    vectors, _ = shared_flaws.flawed_faces(arguments, FLAWS[flaw], photos)
    return f"{shared_flaws.strangers_admitted(rule, clean, vectors, count)[0]:.2%}"


def on_people(name, photos, size, draws, rate=DEFAULT_STRANGER_RATE):
    run = functools.partial(people, name=name, photos=photos, size=size, draws=draws, rate=rate)
    return f"{name}, {size} people × {photos} photos, at {rate:.1%}", run


def on_flaw(flaw, count):
    return f"{flaw}: {count} flawed", functools.partial(flawed, flaw=flaw, count=count)


# How to switch a margin off, and its case.
CASES = (
    ({"far_tail_power": 0}, on_people("lfw_dev", 1, 800, 3, 0.01)),
    ({"spread_power": 1}, on_flaw("Swirled", 200)),
    ({"caution": (0, 0)}, on_people("cmu_amp", 1, 3, 20)),
    ({"agreement_above_usual": NEVER}, on_people("cmu_amp", 5, 10, 20)),
    ({"camera_shown_by": 1e-3}, on_people("cmu_amp", 1, 2, 20)),
    ({"caution_if_all_flawed": 0}, on_flaw("Blur σ 3, then noise σ 5", 200)),
    ({"third_people_gain": 0}, on_flaw("Swirled", 20)),
    ({"flaw_powers": (1, 1)}, on_flaw("Mask and sunglasses", 3)),
    ({"many_photos": 0}, on_people("lfw_dev", 6, 100, 4, 0.01)),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    face_sets.add_arguments(parser)
    parser.add_argument("--space", choices=face_sets.NEURAL_SPACES, default="sface")
    arguments = parser.parse_args()
    constants = face_sets.encoder_of(arguments.space).rule.constants
    header("Margin", "Case", "Strangers admitted, misses", "Without it")
    for off, (case, run) in CASES:
        rules = NeuralRule(constants), NeuralRule(constants, replace(MARGINS, **off))
        row(f"`{', '.join(off)}`", case, *(run(arguments, rule) for rule in rules))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
