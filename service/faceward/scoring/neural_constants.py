"""All that a scoring rule knows about one embedder, and its form as JSON."""

import functools
import json
from dataclasses import dataclass, fields
from importlib import resources
from typing import Any, Self

import numpy as np

from faceward import limits
from faceward.arrays import Vectors
from faceward.errors import invalid

_RANGES = {
    "tail_scale": (0.01, 2.0),
    "tail_slope": (0.001, 1.0),
    "usual_spread": (0.001, 1.0),
    "same_person": (0.0, 1.0),
    "other_person": (-1.0, 1.0),
}


@dataclass(frozen=True, eq=False)
class NeuralConstants:
    """Fitted for one network. They say nothing about any other."""

    tail_scale: float  # of the strangers' `Tail`
    tail_slope: float
    usual_spread: float  # the output that one stranger in twenty reaches
    same_person: float  # the enrollment guards' bars, as cosines between photos
    other_person: float
    flaw_directions: Vectors

    @property
    def dimension(self) -> int:
        return int(self.flaw_directions.shape[1])

    def to_json(self) -> str:
        directions = self.flaw_directions.astype(np.float64).round(4).tolist()
        return json.dumps({**vars(self), "flaw_directions": directions}) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Refuses, as an invalid argument, whatever a fit could not have given."""
        try:
            values = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise invalid("The model's constants are not valid JSON.") from error
        names = [field.name for field in fields(cls)]
        if not isinstance(values, dict) or set(values) != set(names):
            raise invalid(f"The model's constants must have exactly: {', '.join(names)}.")
        for name, (low, high) in _RANGES.items():
            if type(values[name]) not in (int, float) or not low <= values[name] <= high:
                raise invalid(f"The constant `{name}` must be a number from {low} to {high}.")
        return cls(**{**values, "flaw_directions": _directions(values["flaw_directions"])})


@functools.cache
def shipped_constants(space: str) -> NeuralConstants:
    """The constants of a built-in space. benchmarks/fit_constants.py writes them."""
    file = resources.files("faceward.scoring") / "shipped" / f"{space}.json"
    return NeuralConstants.from_json(file.read_text(encoding="utf-8"))


def _directions(rows: Any) -> Vectors:
    message = f"`flaw_directions` must be rows of 2 to {limits.DIMENSION} numbers from -1 to 1."
    try:
        directions = np.array(rows, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise invalid(message) from error
    shaped = directions.ndim == 2 and 2 <= directions.shape[1] <= limits.DIMENSION
    if not shaped or not (np.abs(directions) <= 1).all():
        raise invalid(message)
    return directions.astype(np.float32)
