"""All that a scoring rule knows about one network, and its form as JSON."""

import functools
import json
from dataclasses import asdict, dataclass
from importlib import resources
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from faceward import limits
from faceward.errors import invalid
from faceward.scoring.flaws import FlawDetector, LikenessModel
from faceward.scoring.tail import Tail

_FORMAT = 1  # Added models keep their constants for good, so a change of meaning needs a new one.
_MOST_DIRECTIONS = 1_024


@dataclass(frozen=True, eq=False)
class NeuralConstants:
    """Fitted for one network by `faceward.training`. They say nothing about any other."""

    tail: Tail  # of the gaps between strangers
    usual_spread: float  # the output that one stranger in twenty reaches
    usual_agreement: float  # the median cosine between two photos of one person
    same_person: float  # the enrollment guards' bars, as cosines between photos
    other_person: float
    least_likeness: float  # that a photo needs to be enrolled
    likeness: LikenessModel
    flaws: FlawDetector

    @property
    def dimension(self) -> int:
        return len(self.flaws.clean_mean)

    def to_json(self) -> str:
        values = {"format": _FORMAT, **asdict(self)}
        return json.dumps(values, separators=(",", ":"), default=_rounded) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Refuses, as an invalid argument, what is malformed or out of range."""
        try:
            values = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise invalid("The model's constants are not valid JSON.") from error
        number = functools.partial(_number, values)
        if _find(values, "format") != _FORMAT:
            raise invalid("The model's constants were written by another version of Faceward.")
        return cls(
            Tail(number("tail.scale", 0.01, 2), number("tail.slope", 0.001, 2)),
            number("usual_spread", 0.001, 1),
            number("usual_agreement", 0, 1),
            number("same_person", 0, 1),
            number("other_person", -1, 1),
            number("least_likeness", -1, 1),
            LikenessModel(
                number("likeness.usual_length", 1e-9, 1e9),
                number("likeness.intercept", -100, 100),
                number("likeness.per_length", 0, 100),
                number("likeness.per_severity", -100, 0),
            ),
            _detector(values),
        )


@functools.cache
def shipped_constants(space: str) -> NeuralConstants:
    """The constants of a built-in space. benchmarks/accuracy/fit_constants.py writes them."""
    file = resources.files("faceward.scoring") / "shipped" / f"{space}.json"
    return NeuralConstants.from_json(file.read_text(encoding="utf-8"))


def _rounded(array: NDArray[np.float32]) -> Any:
    return array.astype(np.float64).round(4).tolist()


def _find(values: Any, path: str) -> Any:
    for key in path.split("."):
        if not isinstance(values, dict) or key not in values:
            raise invalid(f"The model's constants lack `{path}`.")
        values = values[key]
    return values


def _number(values: Any, path: str, low: float, high: float) -> float:
    value = _find(values, path)
    if type(value) not in (int, float) or not low <= value <= high:
        raise invalid(f"The constant `{path}` must be a number from {low:g} to {high:g}.")
    return float(value)


def _array(values: Any, path: str, largest: float) -> NDArray[np.float32]:
    found = _find(values, path)
    refusal = invalid(f"The constant `{path}` must hold numbers from {-largest} to {largest}.")
    try:
        array = np.array(found, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise refusal from error
    if not (np.abs(array) <= largest).all():
        raise refusal
    return array.astype(np.float32)


def _detector(values: Any) -> FlawDetector:
    mean = _array(values, "flaws.clean_mean", 1)
    directions, offsets = (_array(values, f"flaws.{key}", 100) for key in ("directions", "offsets"))
    if (
        (mean.ndim, offsets.ndim) != (1, 1)
        or directions.shape != (len(offsets), len(mean))
        or not 2 <= len(mean) <= limits.DIMENSION
        or len(offsets) > _MOST_DIRECTIONS
    ):
        raise invalid(
            f"The constant `flaws` must have a mean of 2 to {limits.DIMENSION} numbers, and 1 to "
            f"{_MOST_DIRECTIONS} directions of that length with one offset each."
        )
    return FlawDetector(mean, directions, offsets)
