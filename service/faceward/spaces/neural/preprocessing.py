"""Finds how an unknown embedder takes its picture, by trying the usual ways on real faces."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from faceward import limits
from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.onnx_runner import Preprocessing
from faceward.spaces.neural.added import open_basis

USUAL_SCALINGS = ((127.5, 127.5), (0.0, 1.0), (0.0, 255.0), (114.0, 57.6))
"""Mean and scale: to −1…1, none, to 0…1, and ImageNet's, averaged over the channels."""

_PEOPLE, _PHOTOS = 40, 3
_CLEARLY = 1.01  # A later candidate must win by this factor, so a tie goes to the usual one.


def choose_preprocessing(
    file: Path,
    people: Mapping[str, Sequence[Pixels]],
    bgr: bool | None = None,
    scaling: tuple[float, float] | None = None,
) -> Preprocessing:
    """The way that best tells these people apart. What is given is not searched for.

    A wrong channel order costs only about 7% of the separation, but all candidates see the same
    crops, so a few dozen crops show it.
    """
    sample = [crops[:_PHOTOS] for crops in people.values() if len(crops) > 1][:_PEOPLE]
    if len(sample) < 2:
        raise invalid(
            "Checking a model needs at least two people with two usable photos each, and many more "
            "to calibrate it. The folder must have one subfolder per person."
        )
    scalings = [scaling] if scaling else USUAL_SCALINGS
    best = _best(file, sample, [Preprocessing(bool(bgr), *each) for each in scalings])
    if bgr is None:
        best = _best(file, sample, [best, Preprocessing(True, best.mean, best.scale)])
    return best


def _best(file: Path, sample: list[Sequence[Pixels]], ways: list[Preprocessing]) -> Preprocessing:
    best, best_separation = ways[0], 0.0
    for way in ways:
        if (separation := _separation(file, way, sample)) > best_separation * _CLEARLY:
            best, best_separation = way, separation
    return best


def _separation(file: Path, way: Preprocessing, sample: list[Sequence[Pixels]]) -> float:
    """How far one person's cosines lie above two people's, in the spread of the latter."""
    basis = open_basis(file, way)
    if not 2 <= basis.dimension <= limits.DIMENSION:
        raise invalid(
            f"{file.name} gives {basis.dimension:,} numbers for a face, and an embedding has "
            f"2 to {limits.DIMENSION:,}."
        )
    try:
        vectors = basis.project([crop for crops in sample for crop in crops]).vectors
    except FacewardError as error:
        if error.reason is not Reason.INVALID_VECTOR:
            raise
        return 0.0
    owners = np.repeat(range(len(sample)), [len(crops) for crops in sample])
    first, second = np.triu_indices(len(owners), 1)
    cosines, same = (vectors @ vectors.T)[first, second], owners[first] == owners[second]
    return float((cosines[same].mean() - cosines[~same].mean()) / (cosines[~same].std() + 1e-6))
