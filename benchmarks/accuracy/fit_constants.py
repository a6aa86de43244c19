"""Fits the built-in spaces' constants on half of lfw_dev's people, and tries them on the rest.

    python -m benchmarks.accuracy.fit_constants [FACES] [--embeddings FOLDER]
        [--space NAME...] [--write]

`faceward model add` runs the same fit on a site's own model and faces.
"""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import face_sets
from benchmarks.accuracy.face_sets import DOUBTFUL, NEURAL_SPACES, cached, encoder_of, photos_in
from benchmarks.tables import header, row
from faceward.training.fit import fit_observed, observe
from tools.testbed.data import ROOT

SHIPPED = ROOT / "service" / "faceward" / "scoring" / "shipped"


def observations(arguments, space):
    def make():
        encoder, crops = encoder_of(space), {}
        for name, photos in photos_in(arguments.faces / "lfw_dev").items():
            files = () if name in DOUBTFUL else (photo.path.read_bytes() for photo in photos)
            captures = (encoder.extractor.capture(file, enrolling=False) for file in files)
            crops[name] = [capture.crop for capture in captures if not capture.refusal]
        return observe(encoder.basis.project, crops)

    return cached(arguments, f"fit-{space}", make)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    face_sets.add_arguments(parser)
    parser.add_argument("--space", nargs="+", choices=NEURAL_SPACES, default=NEURAL_SPACES)
    parser.add_argument("--write", action="store_true", help="replace the package's constants")
    arguments = parser.parse_args()
    header("Space", "People fitted", "People tested", "Stated", "Strangers admitted", "Misses")
    for space in arguments.space:
        fit = fit_observed(observations(arguments, space))
        report = fit.report
        rates = (report.stranger_rate, report.strangers_admitted, report.misses)
        row(space, report.fitted_people, report.tested_people, *(f"{r:.2%}" for r in rates))
        if arguments.write:
            (SHIPPED / f"{space}.json").write_text(fit.constants.to_json(), encoding="utf-8")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
