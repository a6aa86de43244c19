"""The one grey size to which a fitted space brings crops of any size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceward.arrays import Pixels, Vector, Vectors

AREA = 64 * 64
"""Pixels in a frame. More would slow the fit and tell no more people apart."""


class CropShape(NamedTuple):
    height: int
    width: int

    @classmethod
    def around(cls, crops: Sequence[Pixels]) -> Self:
        """The frame with the crops' usual proportions. A framed crop gives its own frame again."""
        usual = float(np.median([crop.shape[1] / crop.shape[0] for crop in crops]))
        frames = (cls(height, round(AREA / height)) for height in range(45, 91))
        return min(frames, key=lambda frame: abs(math.log(frame.width / frame.height / usual)))

    def view(self, crop: Pixels) -> Pixels:
        if crop.shape == self:
            return crop
        grey = Image.fromarray(crop).convert("L")
        return np.asarray(grey.resize((self.width, self.height), Image.Resampling.BILINEAR))

    def views(self, crops: Sequence[Pixels]) -> Pixels:
        return np.array([self.view(crop) for crop in crops], np.uint8).reshape(-1, *self)

    def rows(self, crops: Sequence[Pixels]) -> Vectors:
        """A row a crop, with brightness from 0 to 1."""
        views = self.views(crops).reshape(-1, self.height * self.width)
        return np.divide(views, 255, dtype=np.float32)

    def picture(self, row: Vector) -> Pixels:
        return np.asarray(np.rint(np.clip(row, 0, 1) * 255), np.uint8).reshape(self)


def centred_rows(people: Sequence[Sequence[Pixels]]) -> tuple[CropShape, Vector, Vectors]:
    """The frame around everyone's crops, their mean row, and each row less that mean."""
    crops = [crop for person in people for crop in person]
    frame = CropShape.around(crops)
    rows = frame.rows(crops)
    mean = rows.mean(axis=0)
    return frame, mean, rows - mean


@dataclass(frozen=True, eq=False)
class ShapedBasis:
    """What the fitted bases share. Each adds fields that are arrays, and is stored as those."""

    frame: CropShape

    def view(self, crop: Pixels) -> Pixels:
        return self.frame.view(crop)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def load(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        learnt = {name: array for name, array in arrays.items() if name != "frame"}
        return cls(CropShape(*arrays["frame"].tolist()), **learnt)
