"""The arrays that cross package boundaries, and memory that vector instructions read fast."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64  # bytes

Vector: TypeAlias = NDArray[np.float32]
"""One point of a face space, shape (d,)."""

Vectors: TypeAlias = NDArray[np.float32]
"""One point a row, shape (n, d), C-contiguous."""

Pixels: TypeAlias = NDArray[np.uint8]
"""An upright picture: (height, width) if grey, (height, width, 3) if RGB."""


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array of zeros that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.zeros(size + CACHE_LINE, np.uint8)
    return space[-space.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)
