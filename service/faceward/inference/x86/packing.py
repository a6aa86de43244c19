"""A layer's weights, in the order in which its kernel reads them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import aligned_zeros
from faceward.inference.layers import Convolution, Picture
from faceward.inference.x86.instructions import Instructions
from faceward.inference.x86.kernels import SHORT_LEVELS

RUN = 64
"""Without VNNI, the input channels whose products of bytes go into two 16-bit sums.

Faces stay in that range. Hard black-and-white patterns overflow a few sums of SFace's first layers,
which turns the embedding by a cosine of about 0.98.
"""


class Matrix(NamedTuple):
    """For `kernels.multiply`."""

    weights: NDArray[np.uint8]
    endings: NDArray[np.float32]
    runs: int
    parts: int  # in each run
    groups: int  # in each part


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[:] = array
    return copy


def matrix(layer: Convolution, cpu: Instructions) -> Matrix:
    pair = 2 * cpu.lanes
    if rounded := layer.rounded:
        levels, units = _in_parts(rounded.levels, cpu.lanes), rounded.units
        zero = np.broadcast_to(rounded.zero[:, None, None], layer.kernels.shape[1:])
        zeros = _in_parts(zero[None].astype(np.int16), cpu.lanes)
    else:
        levels, units = _as_shorts(layer, cpu.lanes)
        zeros = np.zeros_like(levels[:1])
    _, parts, values = levels.shape
    runs = max(parts * values // RUN, 1) if rounded and not cpu.vnni else 1
    while parts % runs:  # Every run has the same number of parts.
        runs += 1
    in_group = 4 // levels.itemsize
    # (pair of planes, run, group, output, input)
    shape = -1, pair, runs, parts * values // runs // in_group, in_group
    packed = _padded(levels, 0, pair).reshape(shape).transpose(0, 2, 3, 1, 4)
    # A sum starts at minus what zeros would add. It may wrap on the way, and still ends right.
    added = packed * zeros.reshape(runs, -1, 1, in_group)
    if rounded and not cpu.vnni:
        added = added.sum(axis=2, dtype=np.int16)
        starts = -(added[..., ::2] + added[..., 1::2])
    else:
        starts = -added.sum(axis=(2, 4), dtype=np.int32)
    pieces = (each.reshape(len(packed), runs, -1) for each in (starts, packed))
    weights = np.concatenate([np.ascontiguousarray(each).view(np.uint8) for each in pieces], axis=2)
    endings = _by_plane(_padded(_rows(layer, units, *_ending(layer)), 1, pair), cpu.lanes)
    return Matrix(aligned(weights), endings, runs, parts // runs, values // in_group)


def taps(layer: Convolution, cpu: Instructions) -> NDArray[np.float32]:
    """For the depthwise kernels."""
    own = layer.kernels.reshape(len(layer.bias), -1).T
    rows = (*own, 0, 0, 0, *_ending(layer)) if layer.padded else (layer.bias, layer.slope, *own)
    return _by_plane(_rows(layer, *rows), cpu.lanes)


def _as_shorts(layer: Convolution, lanes: int) -> tuple[NDArray[np.int16], NDArray[np.float32]]:
    """As finely as no sum can overflow 32 bits, whatever the input."""
    if isinstance(layer.source, Picture):  # A part is a line of three pixels.
        kernels = _padded(layer.kernels.transpose(0, 2, 3, 1).reshape(-1, 3, 9), 2, 2)
    else:
        kernels = _in_parts(layer.kernels, lanes)
    sizes = abs(kernels).reshape(len(kernels), -1)
    room = 2**31 // SHORT_LEVELS - sizes.shape[1]
    units = np.maximum(sizes.sum(1) / room, sizes.max(1, initial=1e-20) / 32767)
    return np.rint(kernels / units[:, None, None]).astype(np.int16), units


def _in_parts(kernels: NDArray[Any], lanes: int) -> NDArray[Any]:
    """(output, part, lane), where a part is one pixel of one plane."""
    outputs, _, height, width = kernels.shape
    planes = _padded(kernels, 1, lanes).reshape(outputs, -1, lanes, height * width)
    return planes.transpose(0, 1, 3, 2).reshape(outputs, -1, lanes)


def _ending(layer: Convolution) -> tuple[ArrayLike, ...]:
    return layer.bias, layer.slope, 0 if layer.zero is None else layer.zero + 0.5


def _rows(layer: Convolution, *rows: ArrayLike) -> NDArray[np.float32]:
    return np.array([np.broadcast_to(row, layer.bias.shape) for row in rows], np.float32)


def _by_plane(rows: NDArray[np.float32], lanes: int) -> NDArray[np.float32]:
    return aligned(_padded(rows, 1, lanes).reshape(len(rows), -1, lanes).transpose(1, 0, 2))


def _padded(array: NDArray[Any], axis: int, multiple: int) -> NDArray[Any]:
    missing = -array.shape[axis] % multiple
    widths = [(0, missing * (each == axis)) for each in range(array.ndim)]
    return np.pad(array, widths) if missing else array
