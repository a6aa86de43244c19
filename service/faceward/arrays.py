"""Names for the array shapes that cross package boundaries."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]
"""One point of a face space, shape (d,)."""

Vectors: TypeAlias = NDArray[np.float32]
"""One point a row, shape (n, d), C-contiguous."""

Pixels: TypeAlias = NDArray[np.uint8]
"""An upright picture: (height, width) if grey, (height, width, 3) if RGB."""
