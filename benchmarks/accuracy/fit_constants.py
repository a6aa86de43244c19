"""Fits the built-in spaces' constants on half of lfw_dev's people, and tries them on the rest.

    python -m benchmarks.accuracy.fit_constants [FACES] [--embeddings FOLDER]
        [--space NAME...] [--write]

`faceward model add` runs the same fit on a site's own model and faces. The fit is seeded, but CPUs
round the networks differently. So without `--write`, this fails only if the package's constants
differ from the fit by more than `MOST_DIFFERENCE`.
"""

import argparse
import sys

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import face_sets
from benchmarks.accuracy.face_sets import DOUBTFUL, NEURAL_SPACES, cached, encoder_of, photos_in
from benchmarks.tables import header, row
from faceward.scoring.neural_constants import shipped_constants
from faceward.training.fit import fit_observed, observe
from tools.testbed.data import ROOT

SHIPPED = ROOT / "service" / "faceward" / "scoring" / "shipped"
MOST_DIFFERENCE = {"Cosines": 0.002, "Likenesses": 0.01, "Log flaw factors": 0.05}


def observations(arguments, space):
    def make():
        encoder, crops = encoder_of(space), {}
        for name, photos in photos_in(arguments.faces / "lfw_dev").items():
            files = () if name in DOUBTFUL else (photo.path.read_bytes() for photo in photos)
            captures = (encoder.extractor.capture(file, enrolling=False) for file in files)
            crops[name] = [capture.crop for capture in captures if not capture.refusal]
        return observe(encoder.basis.project, crops)

    return cached(arguments, f"fit-{space}", make)


def effects(constants, bank):
    """What the constants decide, by the names of `MOST_DIFFERENCE`."""
    flaws, flawed = constants.flaws, bank.flawed[:, 0]
    cosines = [constants.tail.gap(share) for share in (1e-4, 1e-6, 1e-8)]
    cosines += [constants.usual_spread, constants.usual_agreement]
    cosines += [constants.same_person, constants.other_person]
    likeness = constants.likeness.predict(bank.lengths[:, 0], flaws.severity(flawed))
    factors = [flaws.gap_factor(faces[:2], flaws.clean_mean) for faces in bank.flawed]
    return np.array(cosines), likeness, np.log(factors)


def differences(first, second, bank):
    """The largest among the cosines, and the means over the bank's flaws."""
    pairs = zip(effects(first, bank), effects(second, bank), strict=True)
    cosines, likeness, factors = (np.abs(one - other) for one, other in pairs)
    return cosines.max(), likeness.mean(), factors.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    face_sets.add_arguments(parser)
    parser.add_argument("--space", nargs="+", choices=NEURAL_SPACES, default=NEURAL_SPACES)
    parser.add_argument("--write", action="store_true", help="replace the package's constants")
    arguments = parser.parse_args()
    header(
        *("Space", "People fitted", "People tested", "Refitted"),
        *("Stated", "Strangers admitted", "Misses"),
        *(f"{name} differ by" for name in MOST_DIFFERENCE),
    )
    differing = []
    for space in arguments.space:
        seen = observations(arguments, space)
        fit = fit_observed(seen)
        report, apart = fit.report, differences(fit.constants, shipped_constants(space), seen.bank)
        rates = (report.stranger_rate, report.strangers_admitted, report.misses)
        cells = *(f"{rate:.2%}" for rate in rates), *(f"{each:.4f}" for each in apart)
        row(space, report.fitted_people, report.tested_people, report.refitted, *cells)
        if arguments.write:
            (SHIPPED / f"{space}.json").write_text(fit.constants.to_json(), encoding="utf-8")
        elif np.greater(apart, list(MOST_DIFFERENCE.values())).any():
            differing.append(space)
    if differing:
        sys.exit(f"The package's constants are not the fit's for {' and '.join(differing)}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
