"""Shrinks and samples pictures. The results are Pillow's, in a third of its time."""

import ctypes
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceward.arrays import Pixels
from faceward.process.jit import kernel

Picture: TypeAlias = Image.Image | Pixels
"""A Pillow image, or what `rgbx` made of one, which saves time if it is used again."""

NARROW_UP_TO = 16
"""The largest factor whose squares have sums of 16 bits."""

# Pillow can share a picture's memory only if that is in one piece.
Image.core.set_use_block_allocator(1)  # type: ignore[attr-defined]


class _ArrowArray(ctypes.Structure):
    """The start of the struct of Arrow's C data interface, through which Pillow shares memory."""

    _fields_ = (
        ("lengths_and_counts", ctypes.c_int64 * 5),
        ("buffers", ctypes.POINTER(ctypes.c_void_p)),
        ("children", ctypes.POINTER(ctypes.c_void_p)),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def rgbx(image: Picture) -> Pixels:
    """The pixels as (height, width, 4), the fourth unused. An RGB picture's are not copied."""
    if isinstance(image, np.ndarray):
        return image
    if image.mode != "RGB" or image.readonly:
        image = image.convert("RGB")
    _, capsule = image.__arrow_c_array__()
    pixels = _ArrowArray.from_address(_capsule_pointer(capsule, b"arrow_array"))
    address = _ArrowArray.from_address(pixels.children[0]).buffers[1]
    return np.asarray(_Shared(address, image, capsule))


class _Shared:
    """Describes a picture's memory to NumPy, and keeps it allocated while an array uses it."""

    def __init__(self, address: int, image: Image.Image, capsule: object) -> None:
        self._owners = image, capsule
        self.__array_interface__ = {
            "version": 3,
            "shape": (image.height, image.width, 4),
            "typestr": "|u1",
            "data": (address, False),
        }


def shrink(pixels: Pixels, factor: int, box: tuple[int, int, int, int]) -> Pixels:
    """The mean of each square of `factor` RGBX pixels, in (left, top, right, bottom)."""
    return _shrink(pixels, factor, box, np.uint16 if factor <= NARROW_UP_TO else np.uint32)


@kernel
def _shrink(pixels: Pixels, factor: int, box: tuple[int, int, int, int], kind: Any) -> Pixels:
    """`kind` must hold the sum of a square."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    small = np.empty((-(-height // factor), -(-width // factor), 4), np.uint8)
    columns, sums = np.empty(4 * width, kind), np.empty(small[0].size, kind)
    # One addition of these serves two channels, or all four.
    words, word_sums = columns.view(np.uint64), sums.view(np.uint64)
    in_pixel, last = columns.itemsize // 2, 4 * (small.shape[1] - 1)
    for y in range(len(small)):
        rows = min(factor, height - y * factor)
        columns[:] = 0
        for row in range(top + y * factor, top + y * factor + rows):
            _add(columns, pixels[row].reshape(-1)[4 * left : 4 * right])
        for x in range(small.shape[1]):
            for word in range(in_pixel):
                total = np.uint64(0)
                for column in range(x * factor, min(width, (x + 1) * factor)):
                    total += words[np.uint64(in_pixel * column + word)]
                word_sums[np.uint64(in_pixel * x + word)] = total
        means = small[y].reshape(-1)
        _divide(sums[:last], rows * factor, means[:last])
        _divide(sums[last:], rows * (width - last // 4 * factor), means[last:])
    return small


@kernel
def _add(sums: NDArray[Any], levels: Pixels) -> None:
    for index in range(len(sums)):
        sums[index] += levels[index]


@kernel
def _divide(sums: NDArray[Any], count: int, means: Pixels) -> None:
    """Rounds as Pillow does: by a reciprocal of 24 bits."""
    reciprocal = np.uint32(np.float32(2**24) / np.float32(count))
    for index in range(len(sums)):
        means[index] = np.uint32((sums[index] + np.uint32(count // 2)) * reciprocal) >> 24


@kernel
def sample(pixels: Pixels, origin: complex, across: complex, down: complex, side: int) -> Pixels:
    """A square of RGB, bilinear and without smoothing; black beyond the picture.

    Its pixel (x, y) is the picture's point `origin + x * across + y * down`.
    """
    height, width, _ = pixels.shape
    words = pixels.reshape(-1).view(np.uint32)
    square = np.empty((side, side, 3), np.uint8)
    # Row by row in three passes, since the first and the last can then use vector instructions.
    places, shares = np.empty((4, side), np.int32), np.empty((3, side), np.float32)
    neighbours = np.empty((4, side), np.uint32)
    for y in range(side):
        start = origin + y * down
        for x in range(side):
            u, v = start.real + x * across.real, start.imag + x * across.imag
            shares[2, x] = (u >= -0.5) & (u < width - 0.5) & (v >= -0.5) & (v < height - 0.5)
            u, v = min(u if u > 0 else 0.0, width - 1.0), min(v if v > 0 else 0.0, height - 1.0)
            left, top = np.int32(u), np.int32(v)
            right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
            shares[0, x], shares[1, x] = u - left, v - top
            places[0, x], places[1, x] = top * width + left, top * width + right
            places[2, x], places[3, x] = bottom * width + left, bottom * width + right
        for corner in range(4):
            for x in range(side):
                neighbours[corner, x] = words[np.uint32(places[corner, x])]
        _blend(neighbours, shares, square[y].reshape(-1))
    return square


@kernel
def _blend(neighbours: NDArray[np.uint32], shares: NDArray[np.float32], row: Pixels) -> None:
    """`shares` is how far right and down each point lies, and whether it is in the picture."""
    for x in range(shares.shape[1]):
        for channel in range(3):
            upper = np.float32(np.uint8(neighbours[0, x] >> 8 * channel))
            lower = np.float32(np.uint8(neighbours[2, x] >> 8 * channel))
            upper += shares[0, x] * (np.float32(np.uint8(neighbours[1, x] >> 8 * channel)) - upper)
            lower += shares[0, x] * (np.float32(np.uint8(neighbours[3, x] >> 8 * channel)) - lower)
            row[3 * x + channel] = np.int32(shares[2, x] * (upper + shares[1, x] * (lower - upper)))


@kernel
def paste(pixels: Pixels, canvas: Pixels, left: int, top: int) -> None:
    """Copies RGBX pixels into an RGB canvas, which must have room for them."""
    for y in range(pixels.shape[0]):
        source, target = pixels[y].reshape(-1), canvas[top + y].reshape(-1)[3 * left :]
        for x in range(pixels.shape[1]):
            for channel in range(3):
                target[3 * x + channel] = source[4 * x + channel]


@kernel
def with_mirror_image(square: Pixels) -> Pixels:
    """A stack of the RGB square, and of the same with left and right swapped."""
    side = len(square)
    pair = np.empty((2, side, side, 3), np.uint8)
    for y in range(side):
        for x in range(side):
            for channel in range(3):
                pair[0, y, x, channel] = pair[1, y, side - 1 - x, channel] = square[y, x, channel]
    return pair
