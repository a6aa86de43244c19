"""Fits one generation of a fitted space: its basis, and the rule that keeps strangers out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.scoring.fitted_calibration import Fold, Strangers
from faceward.scoring.fitted_rule import FittedRule
from faceward.scoring.fitted_scoring import Photos
from faceward.spaces.base import Basis, FittedBasis, Fitter, Options
from faceward.spaces.fitted.crop_shape import CropShape

MINIMUM_PEOPLE = 5
"""With fewer, the gallery says too little about strangers for their rate to hold."""

FOLDS = 10

# Whoever is left out of the sample is projected into the basis, as a newcomer is.
SAMPLE_PEOPLE = 500
SAMPLE_PHOTOS = 1_000
FAIR_SHARE = 10  # photos of one person, where they must not outweigh the others


@dataclass(frozen=True, eq=False)
class Generation:
    basis: FittedBasis
    rule: FittedRule

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that `load_generation` needs, as numeric arrays."""
        parts = {"basis": self.basis.arrays(), "rule": self.rule.arrays()}
        return {f"{part}.{name}": array for part in parts for name, array in parts[part].items()}


def load_generation(fitter: Fitter, arrays: Mapping[str, NDArray[Any]]) -> Generation:
    def part(prefix: str) -> dict[str, NDArray[Any]]:
        return {n.removeprefix(prefix): arrays[n] for n in arrays if n.startswith(prefix)}

    return Generation(fitter.load(part("basis.")), FittedRule.load(part("rule.")))


def fit_generation(
    fitter: Fitter, options: Options, people: Mapping[str, Sequence[Pixels]]
) -> Generation:
    """The same people and photos give the same generation, in whatever order they come."""
    if len(people) < MINIMUM_PEOPLE:
        raise FacewardError(
            Reason.GALLERY_TOO_SMALL,
            f"This space needs {MINIMUM_PEOPLE} people, and {len(people)} are enrolled.",
        )
    sample = _sample(people)
    # One picture spans no axis, and all newcomers would land on it. Its negative adds one.
    basis = fitter.fit(sample if len(sample) > 1 else [*sample, [~sample[0][0]]], options)
    strangers = Strangers(len(sample))
    if len(sample) >= MINIMUM_PEOPLE:
        trials = [_trial(fitter, options, sample, fold) for fold in range(min(FOLDS, len(sample)))]
        strangers = Strangers.learn(trials, len(sample))
    return Generation(basis, FittedRule.of(_project(basis, sample), strangers))


def _sample(people: Mapping[str, Sequence[Pixels]]) -> list[list[Pixels]]:
    """A bounded share of the gallery, chosen by hash, with no photo twice and all in one frame."""
    sample: list[list[Pixels]] = []
    seen: set[bytes] = set()
    each = max(FAIR_SHARE, SAMPLE_PHOTOS // len(people))
    for person_id in sorted(people, key=lambda name: _digest(name.encode()))[:SAMPLE_PEOPLE]:
        crops = {_digest(crop.tobytes()): crop for crop in people[person_id]}
        if chosen := sorted(crops.keys() - seen)[:each]:
            sample.append([crops[digest] for digest in chosen])
            seen.update(crops)
        if sum(map(len, sample)) >= SAMPLE_PHOTOS:
            break
    frame = CropShape.around([crop for crops in sample for crop in crops])
    return [[frame.view(crop) for crop in crops] for crops in sample]


def _trial(fitter: Fitter, options: Options, sample: list[list[Pixels]], fold: int) -> Fold:
    known = [crops for place, crops in enumerate(sample) if place % FOLDS != fold]
    basis = fitter.fit(known, options)
    strangers = [crops[:FAIR_SHARE] for crops in sample[fold::FOLDS]]
    return Fold.of(_project(basis, known), _project(basis, strangers))


def _project(basis: Basis, people: list[list[Pixels]]) -> Photos:
    projection = basis.project([crop for crops in people for crop in crops])
    return Photos(*projection, counts=[len(crops) for crops in people])


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
