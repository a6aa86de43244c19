"""Rows and probes as small integers, with what bounds the error. docs/search.md has the proof."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors, aligned_zeros
from faceward.process.jit import kernel

Blocks: TypeAlias = NDArray[np.uint16]
"""Shape (blocks, HEADER + words, LANES): a row's code is one column of one block."""

# scan.py compiles these in: a change here needs one there too, to renew Numba's cache.
LANES = 64
SQUARE, SCALE, ERROR = range(3)  # |x|², s and |x − s·c|, each the upper half of a float32
HEADER = 3
GROUP = 32  # words whose products are summed in 16 bits

# A share of |x|² + |q|² that is more than all float32 rounding can add up to in 4,096 dimensions.
SLACK = 1e-3
# Outside these lengths float32 squares may overflow or vanish, so nothing is ruled out.
SHORTEST, LONGEST = 1e-15, 1e15
# The step, in standard deviations, that rounds a normal variable with the least error.
STEP_4_BITS, STEP_5_BITS = 0.335, 0.188
MOST_FOR_4_BITS = 256  # dimensions
INFINITY = 0x7F80


def bits_for(dimension: int) -> int:
    """Distances crowd together as dimensions grow, and it takes finer codes to tell them apart."""
    return 4 if dimension <= MOST_FOR_4_BITS else 5


def empty_blocks(rows: int, dimension: int) -> Blocks:
    fields = 16 // bits_for(dimension)
    words = 2 * math.ceil(dimension / fields / 2)  # `_rotate` needs an even width
    return aligned_zeros((rows // LANES, HEADER + words, LANES), np.uint16)


def erase(blocks: Blocks, places: NDArray[np.int64]) -> None:
    block, lane = np.divmod(places, LANES)
    blocks[block, :, lane] = 0
    blocks[block, SQUARE, lane] = INFINITY


@kernel
def _rotate(vector: Vector, centre: Vector, out: Vector, spare: Vector) -> float:
    """Spreads vector − centre evenly over `out`, keeping distances, and returns its length².

    Fixed, irregular sign changes and then Hadamard's butterflies leave coordinates that are close
    to normal whatever the space, so one set of levels fits them all.
    """
    half = len(out) // 2
    passes = int(math.log2(len(out))) // 2
    shrink = np.float32(0.5**passes)
    for i in range(len(vector)):
        flip = np.uint32(i * i * 0x9E3779B1) >> 31
        out[i] = (vector[i] - centre[i]) * (-shrink if flip else shrink)
    out[len(vector) :] = 0
    for _ in range(passes):
        _butterflies(out, spare[:half], spare[half:])
        _butterflies(spare, out[:half], out[half:])
    square = np.float32(0)
    for i in range(len(out)):
        square += out[i] * out[i]
    return float(square)


@kernel
def _butterflies(source: Vector, sums: Vector, differences: Vector) -> None:
    for i in range(len(sums)):
        sums[i] = source[2 * i] + source[2 * i + 1]
        differences[i] = source[2 * i] - source[2 * i + 1]


@kernel
def _upper_half(value: float) -> int:
    """Rounds toward zero."""
    return int(np.float32(value).view(np.uint32) >> 16)


@kernel
def encode_rows(
    rows: Vectors, places: NDArray[np.int64], centre: Vector, bits: int, blocks: Blocks
) -> None:
    """Writes the code of the row at each place. Field k of word w is coordinate k·words + w."""
    words, fields = blocks.shape[1] - HEADER, 16 // bits
    x, levels = np.empty(words * fields, np.float32), np.empty(words * fields, np.float32)
    packed = np.empty(words, np.int32)
    top, middle = np.float32(2**bits - 1), np.float32((2**bits - 1) / 2)
    step = STEP_4_BITS if bits == 4 else STEP_5_BITS
    for place in places:
        code = blocks[place // LANES, :, place % LANES]
        square = _rotate(rows[place], centre, x, levels)
        if not SHORTEST**2 < square < LONGEST**2:
            code[:] = 0
            code[ERROR] = INFINITY
            continue
        code[SQUARE] = _upper_half(square * (1 - SLACK))
        code[SCALE] = _upper_half(step * math.sqrt(square / len(x)))
        scale = np.uint32(code[SCALE] << 16).view(np.float32)
        inverse, error = np.float32(1) / scale, np.float32(0)
        for i in range(len(x)):
            levels[i] = min(max(np.rint(x[i] * inverse + middle), np.float32(0)), top)
            error += (x[i] - scale * (levels[i] - middle)) ** 2
        code[ERROR] = _upper_half(math.sqrt(error)) + 1
        packed[:] = 0
        for k in range(fields):
            field, weight = levels[k * words :], np.float32(1 << k * bits)
            for w in range(words):
                packed[w] += np.int32(field[w] * weight)
        for w in range(words):
            code[HEADER + w] = packed[w]


@kernel
def encode_probes(
    probes: Vectors, centre: Vector, bits: int, words: int, as_bytes: bool
) -> tuple[NDArray[np.int16], NDArray[np.float64]]:
    """Rounds each probe q to q̂ = step · integers, as finely as 16-bit sums allow.

    Returns the weights, shape (n, words, fields), and rows of (step, offset, |q̂|, |q − q̂|), where
    the offset turns a sum over levels into one over levels less their middle. With `as_bytes`,
    a probe's weights start with four bytes for each word instead.
    """
    fields, top = 16 // bits, 2**bits - 1
    weights = np.zeros((len(probes), words, fields), np.int16)
    terms = np.zeros((len(probes), 4))
    q, spare = np.empty(words * fields, np.float32), np.empty(words * fields, np.float32)
    for p in range(len(probes)):
        if not SHORTEST**2 < _rotate(probes[p], centre, q, spare) < LONGEST**2:
            terms[p, 3] = math.inf
            continue
        # A group's sum is at its most extreme when the weights of one sign all meet the top level.
        heaviest = 0.0
        for start in range(0, words, GROUP):
            size = balance = 0.0
            for k in range(fields):
                for w in range(start, min(start + GROUP, words)):
                    size += abs(q[k * words + w])
                    balance += q[k * words + w]
            heaviest = max(heaviest, (size + abs(balance)) / 2)
        step = heaviest / (32767 / top - GROUP * fields / 2)
        if as_bytes:
            step = max(step, np.abs(q).max() / 127)
        total = square = error = 0.0
        in_bytes = weights[p].reshape(-1).view(np.int8)
        for w in range(words):
            below = 0.0
            for k in range(fields):
                integer = np.rint(q[k * words + w] / step)
                if as_bytes:
                    in_bytes[4 * w + k] = int(integer)
                else:  # The scan shifts a word but does not mask it. This cancels what is left.
                    weights[p, w, k] = int(integer - below * (top + 1))
                below = integer
                total += integer
                square += (step * integer) ** 2
                error += (step * integer - q[k * words + w]) ** 2
        terms[p, 0], terms[p, 1] = step, -total * top / 2
        terms[p, 2], terms[p, 3] = math.sqrt(square), math.sqrt(error)
    return weights, terms
