"""Fits one generation of a fitted space: its basis, and the rule that keeps strangers out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.gallery.fitted_rule import FittedRule
from faceward.gallery.fitted_scoring import Scatter
from faceward.spaces.base import FittedBasis, Fitter, Options
from faceward.spaces.frame import Frame

MINIMUM_PEOPLE = 6
FOLDS = 10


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
    ids = sorted(people, key=lambda person_id: hashlib.sha256(person_id.encode()).digest())[:200]
    frame = Frame.around([crop for i in ids for crop in people[i]])
    sample = [sorted(map(frame.view, people[i]), key=np.ndarray.tobytes)[:8] for i in ids]
    outputs = []
    for fold in range(min(FOLDS, len(sample))):
        known = [crops for i, crops in enumerate(sample) if i % FOLDS != fold]
        basis, scatter = _learn(fitter, options, known)
        filters = np.array([scatter.make_filter(basis.project(c).vectors) for c in known])
        strangers = basis.project([crop for crops in sample[fold::FOLDS] for crop in crops])
        outputs.append(scatter.outputs(*strangers, filters).ravel())
    scores = np.arctanh(np.clip(np.concatenate(outputs), -0.999, 0.999))
    basis, scatter = _learn(fitter, options, sample)
    rule = FittedRule(scatter, float(scores.mean()), float(scores.std()), len(sample))
    return Generation(basis, rule)


def _learn(
    fitter: Fitter, options: Options, people: Sequence[Sequence[Pixels]]
) -> tuple[FittedBasis, Scatter]:
    basis = fitter.fit(people, options)
    return basis, Scatter.of(basis.project([crop for crops in people for crop in crops]).vectors)
