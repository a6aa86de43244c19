"""A network as a graph of layers, each of which names its inputs, and its rounding to bytes."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.inference.weights import Tensor

WEIGHT_LEVELS = 63
"""Seven bits: AVX2 adds two products of 8-bit numbers in 16 bits, and eight would saturate that."""

Layer: TypeAlias = "Picture | Convolution | MaxPool | Sum"


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """The network's input: RGB, from 0 to 255."""

    border: int = 0  # the level of the pixels around it


@dataclass(frozen=True, slots=True)
class Rounded:
    """Kernels for an input of bytes. Kernel k is `units[k] * levels[k]`."""

    levels: NDArray[np.int8]  # in the kernels' shape
    units: Tensor
    zero: Tensor  # the byte that stands for 0, in each input channel


@dataclass(frozen=True, slots=True, eq=False)
class Convolution:
    """With a PReLU. It is one of: 3×3 on the picture, 3×3 depthwise, pointwise, or unpadded.

    An unpadded one has kernels as large as its input, and so puts out one pixel.
    """

    source: Layer
    kernels: Tensor  # (outputs, inputs, height, width)
    bias: Tensor
    slope: Tensor | float = 1.0
    stride: int = 1
    padded: bool = True
    rounded: Rounded | None = None  # stands in for the kernels
    zero: Tensor | None = None  # if set, this is added to the output, which is rounded to bytes

    @property
    def depthwise(self) -> bool:
        return bool(self.kernels.shape[1] == 1)


@dataclass(frozen=True, slots=True, eq=False)
class MaxPool:
    """Of each square of 2×2 pixels."""

    source: Layer


@dataclass(frozen=True, slots=True, eq=False)
class Sum:
    """`source * sigmoid(gate) + other`. The gate is one pixel; `other` may be half as large."""

    source: Layer
    other: Layer
    gate: "Layer | None" = None


def on_bytes(second: Convolution, samples: Tensor, ends: Tensor) -> Convolution:
    """The layer with rounded kernels, and with a source that hands it bytes.

    `samples` and `ends` are rows of typical and of extreme values of the source, before its PReLU.
    """
    first = second.source
    assert isinstance(first, Convolution)
    samples, ends = (np.where(x > 0, x, x * first.slope) for x in (samples, ends))
    low, high = ends.min(axis=0, initial=0), ends.max(axis=0, initial=0)
    unit = (high - low) / 254  # One level is spare, so that zero can fall on a level.
    zero = np.ceil(-low / unit)
    # PReLU commutes with a positive factor, so the kernels can take on the change of unit.
    rounded = first.rounded and replace(first.rounded, units=first.rounded.units / unit)
    kernels = first.kernels / unit.reshape(-1, 1, 1, 1)
    first = replace(first, kernels=kernels, bias=first.bias / unit, rounded=rounded, zero=zero)

    pixels = second.kernels[0, 0].size
    exact = second.kernels.reshape(len(second.bias), -1) * unit.repeat(pixels)
    units = abs(exact).max(axis=1) / WEIGHT_LEVELS
    levels = np.rint(exact / units[:, None])
    # The bias takes off the mean error that rounding the weights makes.
    mean = (samples.mean(axis=0) / unit).repeat(pixels)
    bias = second.bias + dot(exact, mean) - units * dot(levels, mean)
    rounded = Rounded(levels.astype(np.int8).reshape(second.kernels.shape), units, zero)
    return replace(second, source=first, bias=bias, rounded=rounded)


def dot(matrix: Tensor, vector: Tensor) -> Tensor:
    """Not through BLAS, whose order of summation may depend on its threads."""
    return np.asarray((matrix * vector).sum(axis=1))
