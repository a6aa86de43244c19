"""The `vector` space: the caller's own embeddings."""

import math
from typing import NoReturn

import numpy as np

from faceward.arrays import Vector
from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.store import ModelStore
from faceward.scoring.vector_rule import VectorRule
from faceward.spaces.base import Options, StoredArrays
from faceward.spaces.space import ProbeEncoder, Space

_NO_PHOTOS = "This collection takes vectors, not photos."


class VectorSpace(Space):
    takes_photos = False

    def complete(self, options: Options) -> Options:
        if not options.dimension:
            raise invalid("A `vector` collection needs the dimension of your embeddings.")
        if options.detector:
            raise invalid("A `vector` collection sees no pictures, so it cannot use the detector.")
        return super().complete(options)

    def encoder(
        self, options: Options, models: ModelStore, arrays: StoredArrays | None = None
    ) -> "VectorEncoder":
        return VectorEncoder(self, options, models)


class VectorEncoder(ProbeEncoder):
    rule = VectorRule()

    @property
    def basis(self) -> NoReturn:
        raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, _NO_PHOTOS)

    @property
    def extractor(self) -> NoReturn:
        raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, _NO_PHOTOS)

    def checked(self, vector: Vector) -> Vector:
        if len(vector) != self.dimension:
            message = (
                f"The vector has {len(vector)} values; this collection's have {self.dimension}."
            )
            raise FacewardError(Reason.INVALID_VECTOR, message)
        wide = vector.astype(np.float64)  # so that no square overflows or vanishes
        length = math.sqrt(wide @ wide)
        if not 0 < length < math.inf:
            fault = "is all zeros" if length == 0 else "holds NaN or an infinite value"
            raise FacewardError(Reason.INVALID_VECTOR, f"The vector {fault}.")
        return (wide / length).astype(np.float32)


SPACE = VectorSpace("vector")
