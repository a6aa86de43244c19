"""A chain of convolutions, and its rounding to 8-bit integers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from faceward.inference.weights import Tensor

WEIGHT_LEVELS = 63
"""Seven bits: AVX2 adds two products of 8-bit numbers in 16 bits, and eight would saturate that."""


@dataclass(frozen=True, slots=True)
class Rounded:
    """Pointwise kernels for an input of bytes. Kernel k is `units[k] * levels[k]`."""

    levels: NDArray[np.int8]  # (outputs, inputs)
    units: Tensor
    zero: Tensor  # the byte that stands for 0, in each input channel


@dataclass(frozen=True, slots=True)
class Layer:
    """A padded convolution and a PReLU. Kernels of one channel are depthwise.

    Pointwise kernels as long as the whole input, read pixel by pixel, make a dense layer.
    """

    kernels: Tensor  # (outputs, inputs, side, side)
    bias: Tensor
    slope: Tensor
    stride: int = 1
    rounded: Rounded | None = None  # stands in for the kernels
    zero: Tensor | None = None  # if set, this is added to the output, which is rounded to bytes

    @property
    def depthwise(self) -> bool:
        return bool(self.kernels.shape[1] == 1)


def round_between(
    first: Layer, second: Layer, samples: Tensor, ends: Tensor
) -> tuple[Layer, Layer]:
    """Has a layer hand bytes to the pointwise layer after it.

    `samples` and `ends` are rows of typical and of extreme values of `first`, before its PReLU.
    """
    samples, ends = (np.where(x > 0, x, x * first.slope) for x in (samples, ends))
    low, high = ends.min(axis=0, initial=0), ends.max(axis=0, initial=0)
    unit = (high - low) / 254  # One level is spare, so that zero can fall on a level.
    zero = np.ceil(-low / unit)
    # PReLU commutes with a positive factor, so the kernels can take on the change of unit.
    rounded = first.rounded and replace(first.rounded, units=first.rounded.units / unit)
    kernels = first.kernels / unit.reshape(-1, 1, 1, 1)
    first = replace(first, kernels=kernels, bias=first.bias / unit, rounded=rounded, zero=zero)

    pixels = second.kernels.shape[1] // len(unit)
    unit, zero, mean = (np.tile(x, pixels) for x in (unit, zero, samples.mean(axis=0) / unit))
    exact = second.kernels[:, :, 0, 0] * unit
    units = abs(exact).max(axis=1) / WEIGHT_LEVELS
    levels = np.rint(exact / units[:, None])
    # The bias takes off the mean error that rounding the weights makes.
    bias = second.bias + dot(exact, mean) - units * dot(levels, mean)
    return first, replace(second, bias=bias, rounded=Rounded(levels.astype(np.int8), units, zero))


def dot(matrix: Tensor | NDArray[np.int8], vector: Tensor) -> Tensor:
    """Not through BLAS, whose order of summation may depend on its threads."""
    return np.asarray((matrix * vector).sum(axis=1))
