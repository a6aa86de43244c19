"""The scan: rule rows out by their codes, and measure the few that remain."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from faceward.arrays import CACHE_LINE, Vectors
from faceward.inference.x86.writer import F32, I16, I32, I64, SIGNATURE
from faceward.process.jit import kernel
from faceward.search.codes import ERROR, GROUP, HEADER, LANES, SCALE, SLACK, SQUARE, Blocks

TILE_BYTES = 16_384  # of codes, which stay in the first-level cache while every probe passes
READ_AHEAD_BYTES = 16_384  # more than one core can have on its way from memory
EMPTY = -1  # the group of a slot that holds no row
HIGHEST_LIMIT = float(np.finfo(np.float32).max)  # Only an erased row's bound is above it.

SHORTS, INTS, FLOATS = (ir.VectorType(kind, LANES) for kind in (I16, I32, F32))

# Numba widens small integers to 64 bits, so the innermost loop is written as LLVM's portable
# vector operations. `b` is an llvmlite IRBuilder, and each value holds one lane a row.


def _spread(b: Any, value: Any) -> Any:
    first = b.insert_element(ir.VectorType(value.type, LANES)(None), value, I32(0))
    return b.shuffle_vector(first, first, INTS(None))


def _load(b: Any, block: Any, word: Any) -> Any:
    """Also asks for the codes that lie further on."""
    address = b.gep(block, [b.mul(word, I64(LANES))])
    for line in range(0, 2 * LANES, CACHE_LINE):
        _prefetch(b, b.add(b.ptrtoint(address, I64), I64(READ_AHEAD_BYTES + line)))
    return b.load(b.bitcast(address, SHORTS.as_pointer()), align=2)


def _prefetch(b: Any, address: Any) -> None:
    """For data that is read once, and should push nothing else out of the caches."""
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
    function = cgutils.get_or_insert_function(b.module, signature, "llvm.prefetch.p0")
    b.call(function, [b.inttoptr(address, cgutils.voidptr_t), I32(0), I32(0), I32(1)])


def _products(b: Any, block: Any, weights: Any, w: Any, bits: int) -> Iterator[Any]:
    """Of word w's levels and their weights."""
    word, fields = _load(b, block, b.add(w, I64(HEADER))), 16 // bits
    for k in range(fields):
        weight = b.load(b.gep(weights, [b.add(b.mul(w, I64(fields)), I64(k))]))
        yield b.mul(b.lshr(word, _spread(b, I16(k * bits))), _spread(b, weight))


def _add_products(b: Any, total: Any, block: Any, weights: Any, words: Any, bits: int) -> None:
    """total += Σ integer · level. Sums wrap on the way, but a group's result fits in 16 bits."""
    group = cgutils.alloca_once(b, SHORTS)
    with cgutils.for_range_slice(b, I64(0), words, I64(GROUP)) as (start, _):
        stop = b.add(start, I64(GROUP))
        stop = b.select(b.icmp_signed("<", stop, words), stop, words)
        b.store(SHORTS(None), group)
        with cgutils.for_range_slice(b, start, stop, I64(1)) as (w, _):
            products = functools.reduce(b.add, _products(b, block, weights, w, bits))
            b.store(b.add(b.load(group), products), group)
        b.store(b.fadd(b.load(total), b.sitofp(b.load(group), FLOATS)), total)


@intrinsic  # type: ignore[untyped-decorator]
def _fetch(_: Any, address: Any) -> Any:
    """Asks for a cache line without waiting for it."""
    return types.void(types.int64), lambda _context, b, _signature, values: _prefetch(b, *values)


@intrinsic  # type: ignore[untyped-decorator]
def _candidates(
    _: Any,
    block: Any,
    weights: Any,
    words: Any,
    bits: Any,
    step: Any,
    offset: Any,
    length: Any,
    limit: Any,
) -> Any:
    """A bit for each row of a block, set unless |x|² − 2·q̂·x̂ − 2·|q̂|·|x − x̂| > limit.

    `block` and `weights` are addresses, and `length` is |q̂|.
    """

    def build(_context: Any, b: Any, _signature: Any, arguments: Any) -> Any:
        block, weights, words, bits, step, offset, length, limit = arguments
        block, weights = (b.inttoptr(address, I16.as_pointer()) for address in (block, weights))
        total = cgutils.alloca_once_value(b, _spread(b, offset))
        for known in (4, 5):
            with b.if_then(b.icmp_signed("==", bits, I64(known))):
                _add_products(b, total, block, weights, words, known)
        square, scale, error = (
            b.bitcast(b.shl(b.zext(_load(b, block, I64(w)), INTS), _spread(b, I32(16))), FLOATS)
            for w in (SQUARE, SCALE, ERROR)
        )
        product = b.fmul(b.fmul(b.load(total), scale), _spread(b, step))
        most = b.fadd(product, b.fmul(error, _spread(b, length)))
        bound = b.fsub(square, b.fadd(most, most))
        return b.bitcast(b.fcmp_unordered("<=", bound, _spread(b, limit)), I64)

    return types.uint64(*[types.int64] * 4, *[types.float32] * 4), build


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, function: Any, arguments: Any) -> Any:
    """Runs the `x86` function at this address on a tuple of integers."""

    def build(_context: Any, b: Any, _signature: Any, values: Any) -> None:
        row = b.bitcast(cgutils.alloca_once_value(b, values[1]), SIGNATURE.args[0])
        b.call(b.inttoptr(values[0], ir.PointerType(SIGNATURE)), [row])

    return types.void(types.int64, arguments), build


@kernel
def scan(
    blocks: Blocks,
    bits: int,
    byte_kernel: int,
    rows: Vectors,
    groups: NDArray[np.int32],
    first_slot: int,
    probes: Vectors,
    weights: NDArray[np.int16],
    terms: NDArray[np.float64],
    exclude: NDArray[np.int64],
    ratio: float,
    at_least: float,
    found: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> None:
    """Improves each probe's nearest row, and its nearest row of another group, with these rows.

    `found` has the two slots and the first one's group, and `distances` the two distances. The
    second is exact only within `ratio` times the first, or within `at_least`. `exclude` is sorted.
    `byte_kernel` is the address of `byte_scan.candidates`, or 0 to take one probe at a time.
    """
    tile = max(1, TILE_BYTES // blocks.strides[0])
    bounds = terms.astype(np.float32)  # for each probe: step, offset, length and limit
    for p in range(len(probes)):
        bounds[p, 3] = _limit(terms[p], distances[p], ratio, at_least)
    masks, scratch = np.empty(len(probes) * tile, np.uint64), np.empty_like(blocks[:1])
    # The rows to measure, with their probes. They come from memory while the next tile is scanned.
    waiting, count = np.empty((len(masks) * LANES, 2), np.int32), 0
    for start in range(0, len(blocks) + tile, tile):  # The extra round measures the last rows.
        codes = blocks[start : start + tile]
        _mark(codes, bits, byte_kernel, weights, bounds, scratch, masks)
        for c in range(count):
            place, p, square = waiting[c, 0], waiting[c, 1], 0.0
            for i in range(rows.shape[1]):
                square += (np.float64(rows[place, i]) - np.float64(probes[p, i])) ** 2
            distance, slot = math.sqrt(square), first_slot + place
            if distance <= distances[p, 1] and groups[place] != EMPTY:
                at = np.searchsorted(exclude, slot)
                if at == len(exclude) or exclude[at] != slot:
                    _offer(found[p], distances[p], slot, groups[place], distance)
                    bounds[p, 3] = _limit(terms[p], distances[p], ratio, at_least)
        count = 0
        for index in range(len(probes) * len(codes)):
            mask = masks[index]
            while mask:
                p, block = divmod(index, len(codes))
                place = (start + block) * LANES + np.int64(trailing_zeros(mask))
                mask &= mask - np.uint64(1)
                waiting[count, 0], waiting[count, 1] = place, p
                count += 1
                for line in range(0, min(rows.strides[0], READ_AHEAD_BYTES), CACHE_LINE):
                    _fetch(rows.ctypes.data + place * rows.strides[0] + line)


@kernel
def _mark(
    blocks: Blocks,
    bits: int,
    byte_kernel: int,
    weights: NDArray[np.int16],
    bounds: NDArray[np.float32],
    scratch: Blocks,
    masks: NDArray[np.uint64],
) -> None:
    """Fills `masks`, by probe and then by block, with a bit for each row that must be measured."""
    words, codes = blocks.shape[1] - HEADER, np.int64(blocks.ctypes.data)
    first, stride = np.int64(weights.ctypes.data), weights.strides[0]
    if byte_kernel:
        others = (
            np.int64(scratch.ctypes.data),
            np.int64(bounds.ctypes.data),
            np.int64(masks.ctypes.data),
        )
        _call(byte_kernel, (codes, len(blocks), words, len(weights), first, stride, *others))
        return
    for p in range(len(weights)):
        step, offset, length, limit = bounds[p, 0], bounds[p, 1], bounds[p, 2], bounds[p, 3]
        for block in range(len(blocks)):
            at, own = codes + block * blocks.strides[0], first + p * stride
            mask = _candidates(at, own, words, bits, step, offset, length, limit)
            masks[p * len(blocks) + block] = mask


@kernel
def _limit(
    terms: NDArray[np.float64], distances: NDArray[np.float64], ratio: float, at_least: float
) -> float:
    """A row whose bound is above this cannot be nearer than the two so far."""
    reach = min(distances[1], max(ratio * distances[0], at_least))
    length, error = terms[2], terms[3]
    return min(float((reach + error) ** 2 - length**2 * (1 - SLACK)), HIGHEST_LIMIT)


@kernel
def _offer(
    found: NDArray[np.int64], distances: NDArray[np.float64], slot: int, group: int, distance: float
) -> None:
    """Slots come in rising order, so the lowest wins a tie."""
    if distance < distances[0] or found[0] < 0:
        if group != found[2]:
            found[1], distances[1] = found[0], distances[0]
        found[0], found[2], distances[0] = slot, group, distance
    elif group != found[2] and (distance < distances[1] or found[1] < 0):
        found[1], distances[1] = slot, distance
